#include "cli/feeds/metrics.h"

#include "cli/web/exposition.h"

static const struct metric FEED_METRICS[] = {
    {"feed_lag", FROM_SAMPLE, "Offsets that an inbox or a mirror has yet to take in.",
     .column = "lag"},
    {"feed_stalled", FROM_SAMPLE, "Whether something keeps it from taking them in.",
     .column = "stalled"},
    {"feed_stopped_partitions", FROM_SAMPLE, "Its partitions that wait for a person.",
     .column = "stopped_partitions"},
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

static void add_feed_metric(struct buffer *out, const struct monitor *monitor,
                            const struct metric *metric)
{
    const struct declared *declared = monitor->surroundings->declared;
    if (metric->help && declared->feed_count)
        exposition_begin(out, metric);
    for (size_t i = 0; i < declared->feed_count; i++) {
        const struct feed_settings *feed = &declared->feeds[i];
        if (metric->label && feed->kind != FEED_INBOX)
            continue;
        struct buffer labels = {0};
        exposition_add_label(&labels, "source", feed->source);
        if (metric->label)
            buffer_format(&labels, ",%s", metric->label);
        exposition_add_series(out, metric->name, "", feed->table.display, buffer_text(&labels),
                              metric->source == FROM_SAMPLE
                                  ? monitor_feed_figure(monitor, i, metric->column)
                                  : exposition_stat(consumer_stats(monitor->consumer, i), metric));
        buffer_free(&labels);
    }
}

void feeds_add_metrics(struct buffer *out, const struct monitor *monitor)
{
    for (size_t i = 0; i < COUNT_OF(FEED_METRICS); i++)
        add_feed_metric(out, monitor, &FEED_METRICS[i]);
}
