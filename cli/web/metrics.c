/* /metrics, in Prometheus's text format. A figure that is not known just now is NaN, never 0. */
#include "cli/web/monitor.h"

#include <math.h>

enum source { FROM_SAMPLE, FROM_COUNTER, FROM_FLAG, FROM_HISTOGRAM };

#define STAT(field) offsetof(struct outbox_stats, field)

/* Rows of the same name follow each other, and only the first has help. */
static const struct metric {
    const char *name;
    enum source source;
    const char *help;
    size_t offset;
    const char *column;
    const char *label;
} OUTBOX_METRICS[] = {
    {"oldest_pending_seconds", FROM_SAMPLE, "Age of the oldest row that is not delivered.",
     .column = "oldest_pending_seconds"},
    {"rows", FROM_SAMPLE, "Rows that are not delivered, by state. A long backlog is estimated.",
     .column = "pending", .label = "state=\"pending\""},
    {"rows", FROM_SAMPLE, .column = "processing", .label = "state=\"processing\""},
    {"rows", FROM_SAMPLE, .column = "failed", .label = "state=\"failed\""},
    {"rows", FROM_SAMPLE, .column = "quarantined", .label = "state=\"quarantined\""},
    {"paused", FROM_SAMPLE, "Whether the outbox is paused.", .column = "paused"},
    {"lease_held", FROM_FLAG, "Whether this sidecar holds the lease.", STAT(owned)},
    {"published_total", FROM_COUNTER, "Rows delivered and settled.", STAT(published)},
    {"published_bytes_total", FROM_COUNTER, "Bytes of their keys and values.",
     STAT(published_bytes)},
    {"failed_total", FROM_COUNTER, "Attempts that failed through a row's own fault.", STAT(failed)},
    {"lost_claims_total", FROM_COUNTER, "Claims that a new epoch had to recover.",
     STAT(lost_claims)},
    {"purged_total", FROM_COUNTER, "Rows deleted by retention.", STAT(purged)},
    {"schedules_fired_total", FROM_COUNTER, "Events inserted by schedules.", STAT(fired)},
    {"batch_rows", FROM_HISTOGRAM, "Rows in a claim.", STAT(batch_rows)},
    {"delay_seconds", FROM_HISTOGRAM, "From a row's own time to its acknowledgement.", STAT(delay)},
};

static const struct metric FEED_METRICS[] = {
    {"feed_lag", FROM_SAMPLE, "Offsets that an inbox or a mirror has yet to take in.",
     .column = "lag"},
    {"feed_stalled", FROM_SAMPLE, "Whether something keeps it from taking them in.",
     .column = "stalled"},
    {"feed_lease_held", FROM_FLAG, "Whether this sidecar consumes for it.",
     offsetof(struct feed_stats, owned)},
    {"feed_consumed_total", FROM_COUNTER, "Records taken in.",
     offsetof(struct feed_stats, consumed)},
    {"inbox_messages", FROM_SAMPLE,
     "An inbox's unprocessed messages from all sources, by state, up to 2000.", .column = "pending",
     .label = "state=\"pending\""},
    {"inbox_messages", FROM_SAMPLE, .column = "processing", .label = "state=\"processing\""},
    {"inbox_messages", FROM_SAMPLE, .column = "dead", .label = "state=\"dead\""},
};

static const char *const TYPES[] = {"gauge", "counter", "gauge", "histogram"};

static double stat_of(const void *stats, const struct metric *metric)
{
    const void *field = (const char *)stats + metric->offset;
    return metric->source == FROM_FLAG ? *(const bool *)field : (double)*(const uint64_t *)field;
}

static void add_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_format(out, "# HELP pgcrier_%s %s\n# TYPE pgcrier_%s %s\n", name, help, name, type);
}

static void add_label(struct buffer *out, const char *name, const char *value)
{
    buffer_format(out, "%s=\"", name);
    for (; *value; value++) {
        buffer_add_text(out, strchr("\\\"\n", *value) ? "\\" : "");
        buffer_add_char(out, *value == '\n' ? 'n' : *value);
    }
    buffer_add_char(out, '"');
}

static void add_series(struct buffer *out, const char *name, const char *suffix, const char *table,
                       const char *label, double value)
{
    buffer_format(out, "pgcrier_%s%s", name, suffix);
    if (table) {
        buffer_add_char(out, '{');
        add_label(out, "table", table);
        buffer_format(out, "%s%s}", label ? "," : "", label ? label : "");
    }
    buffer_format(out, isnan(value) ? " NaN\n" : " %.15g\n", value);
}

static void add_histogram(struct buffer *out, const char *name, const char *table,
                          const struct histogram *histogram)
{
    uint64_t count = 0;
    for (size_t i = 0; i == 0 || isfinite(histogram->bounds[i - 1]); i++) {
        char label[32];
        snprintf(label, sizeof label, isfinite(histogram->bounds[i]) ? "le=\"%g\"" : "le=\"+Inf\"",
                 histogram->bounds[i]);
        count += histogram->counts[i];
        add_series(out, name, "_bucket", table, label, (double)count);
    }
    add_series(out, name, "_sum", table, NULL, histogram->sum);
    add_series(out, name, "_count", table, NULL, (double)count);
}

static void add_outbox_metric(struct buffer *out, const struct monitor *monitor,
                              const struct metric *metric)
{
    const struct declared *declared = monitor->surroundings->declared;
    if (metric->help)
        add_family(out, metric->name, TYPES[metric->source], metric->help);
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const char *table = declared->outboxes[i].queue.display;
        const void *stats = publisher_stats(monitor->publisher, i);
        if (metric->source == FROM_HISTOGRAM)
            add_histogram(out, metric->name, table,
                          (const void *)((const char *)stats + metric->offset));
        else
            add_series(out, metric->name, "", table, metric->label,
                       metric->source == FROM_SAMPLE ? monitor_figure(monitor, i, metric->column)
                                                     : stat_of(stats, metric));
    }
}

static void add_feed_metric(struct buffer *out, const struct monitor *monitor,
                            const struct metric *metric)
{
    const struct declared *declared = monitor->surroundings->declared;
    if (metric->help && declared->feed_count)
        add_family(out, metric->name, TYPES[metric->source], metric->help);
    for (size_t i = 0; i < declared->feed_count; i++) {
        const struct feed_settings *feed = &declared->feeds[i];
        if (metric->label && feed->kind != FEED_INBOX)
            continue;
        struct buffer labels = {0};
        add_label(&labels, "source", feed->source);
        if (metric->label)
            buffer_format(&labels, ",%s", metric->label);
        add_series(out, metric->name, "", feed->table.display, buffer_text(&labels),
                   metric->source == FROM_SAMPLE
                       ? monitor_feed_figure(monitor, i, metric->column)
                       : stat_of(consumer_stats(monitor->consumer, i), metric));
        buffer_free(&labels);
    }
}

static void add_process_metrics(struct buffer *out, const struct monitor *monitor)
{
    struct publisher_health health = monitor_health(monitor);
    size_t resident = 0;
    uv_resident_set_memory(&resident);
    const struct {
        const char *name;
        const char *help;
        double value;
    } metrics[] = {
        {"database_up", "Whether the database answers, and is migrated.",
         monitor_database_is_up(monitor)},
        {"broker_up", "Whether a broker answers.", health.kafka_ready},
        {"listen_up", "Whether the LISTEN connection hears notifications.", health.hears},
        {"database_reconnects_total", "Pooled connections that were lost.",
         (double)pg_pool_losses(monitor->surroundings->pool)},
        {"listen_reconnects_total", "Attempts to make the LISTEN connection again.",
         (double)health.listen_reconnects},
        {"sample_age_seconds", "Age of the figures that come from the database.",
         monitor->sampled_at ? (double)(timer_now() - monitor->sampled_at) / 1000 : NAN},
        {"window_bytes", "Memory that rows between read and settle take.",
         (double)health.window_used},
        {"resident_bytes", "Resident memory of the process.", (double)resident},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        add_family(out, metrics[i].name, strstr(metrics[i].name, "_total") ? "counter" : "gauge",
                   metrics[i].help);
        add_series(out, metrics[i].name, "", NULL, NULL, metrics[i].value);
    }
}

void metrics_answer(void *data, struct http_response *response)
{
    const struct monitor *monitor = data;
    response->type = "text/plain; version=0.0.4; charset=utf-8";
    add_process_metrics(&response->body, monitor);
    for (size_t i = 0; i < COUNT_OF(OUTBOX_METRICS); i++)
        add_outbox_metric(&response->body, monitor, &OUTBOX_METRICS[i]);
    for (size_t i = 0; i < COUNT_OF(FEED_METRICS); i++)
        add_feed_metric(&response->body, monitor, &FEED_METRICS[i]);
}
