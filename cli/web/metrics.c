/* /metrics, in Prometheus's text format. A figure that is not known just now is NaN, never 0. */
#include "cli/feeds/metrics.h"
#include "cli/web/exposition.h"
#include "cli/web/monitor.h"
#include "migrate/capture.h"

#include <math.h>

#define STAT(field) offsetof(struct outbox_stats, field)

static const struct metric OUTBOX_METRICS[] = {
    {"oldest_pending_seconds", FROM_SAMPLE, "Age of the oldest row that is not delivered.",
     .column = "oldest_pending_seconds"},
    {"rows", FROM_SAMPLE, "Rows that are not delivered, by state. A long backlog is estimated.",
     .column = "pending", .label = "state=\"pending\""},
    {"rows", FROM_SAMPLE, .column = "processing", .label = "state=\"processing\""},
    {"rows", FROM_SAMPLE, .column = "failed", .label = "state=\"failed\""},
    {"rows", FROM_SAMPLE, .column = "quarantined", .label = "state=\"quarantined\""},
    {"stalled", FROM_SAMPLE, "Whether pgcrier status gives a cause why its events are not moving.",
     .column = "stalled"},
    {"capture_gap", FROM_SAMPLE,
     "Whether its capture is broken, or has missed changes that have yet to be repaired.",
     .column = "gap", .of_captures = true},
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

static void add_outbox_metric(struct buffer *out, const struct monitor *monitor,
                              const struct metric *metric)
{
    const struct declared *declared = monitor->surroundings->declared;
    if (metric->help)
        exposition_begin(out, metric);
    for (size_t i = 0; i < declared->outbox_count; i++) {
        if (metric->of_captures && !capture_source(&declared->outboxes[i]))
            continue;
        const char *table = declared->outboxes[i].queue.display;
        const void *stats = publisher_stats(monitor->publisher, i);
        if (metric->source == FROM_HISTOGRAM)
            exposition_add_histogram(out, metric->name, table,
                                     (const void *)((const char *)stats + metric->offset));
        else
            exposition_add_series(out, metric->name, "", table, metric->label,
                                  metric->source == FROM_SAMPLE
                                      ? monitor_figure(monitor, i, metric->column)
                                      : exposition_stat(stats, metric));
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
        {"broker_up", "Whether the servers of every sink answer.", monitor_sinks_are_up(monitor)},
        {"listen_up", "Whether the LISTEN connection hears notifications.", health.hears},
        {"database_reconnects_total", "Pooled connections that were lost.",
         (double)pg_pool_losses(monitor->surroundings->pool)},
        {"listen_reconnects_total", "Attempts to make the LISTEN connection again.",
         (double)health.listen_reconnects},
        {"log_lines_dropped_total",
         "Log lines that were dropped, because standard error was not being read.",
         (double)log_dropped(monitor->surroundings->log)},
        {"reloads_total", "Reloads of the settings that have taken effect or been refused.",
         (double)monitor->reloads.count},
        {"last_reload_successful", "0 if the last reload was refused, and otherwise 1.",
         !monitor->reloads.refused},
        {"restart_needed", "Whether a reload has left a change that only a restart applies.",
         monitor->reloads.needs_restart},
        {"sample_age_seconds", "Age of the figures that come from the database.",
         monitor->sampled_at ? (double)(timer_now() - monitor->sampled_at) / 1000 : NAN},
        {"window_bytes", "Memory that rows between read and settle take.",
         (double)health.window_used},
        {"resident_bytes", "Resident memory of the process.", (double)resident},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        exposition_add_family(out, metrics[i].name,
                              strstr(metrics[i].name, "_total") ? "counter" : "gauge",
                              metrics[i].help);
        exposition_add_series(out, metrics[i].name, "", NULL, NULL, metrics[i].value);
    }
}

void metrics_answer(void *data, struct http_response *response)
{
    const struct monitor *monitor = data;
    response->type = "text/plain; version=0.0.4; charset=utf-8";
    add_process_metrics(&response->body, monitor);
    for (size_t i = 0; i < COUNT_OF(OUTBOX_METRICS); i++)
        add_outbox_metric(&response->body, monitor, &OUTBOX_METRICS[i]);
    feeds_add_metrics(&response->body, monitor);
}
