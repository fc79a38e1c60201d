#include "consumer/feed.h"

struct consumer *consumer_new(const struct surroundings *surroundings, uint64_t purge_batch_size,
                              const struct part_events *events, void *data)
{
    const struct declared *declared = surroundings->declared;
    struct consumer *consumer = memory_zeroed(1, sizeof *consumer);
    *consumer = (struct consumer){.events = events,
                                  .data = data,
                                  .purge_batch_size = purge_batch_size,
                                  .feeds = memory_zeroed(declared->feed_count, sizeof(struct feed)),
                                  .feed_count = declared->feed_count};
    for (size_t i = 0; i < consumer->feed_count; i++)
        feed_init(&consumer->feeds[i], consumer, surroundings, &declared->feeds[i]);
    return consumer;
}

static void poke_all(struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->feed_count; i++)
        feed_poke(&consumer->feeds[i]);
    consumer_review(consumer);
}

void consumer_start(struct consumer *consumer)
{
    consumer->phase = CONSUMER_RUNNING;
    poke_all(consumer);
}

/* Starting again gives each partition a fresh end to reach. */
void consumer_drain(struct consumer *consumer)
{
    if (consumer->phase != CONSUMER_RUNNING)
        return;
    consumer->phase = CONSUMER_DRAINING;
    for (size_t i = 0; i < consumer->feed_count; i++) {
        consumer->feeds[i].restart = true;
        consumer->feeds[i].stats.lag = -1;
    }
    poke_all(consumer);
}

void consumer_stop(struct consumer *consumer)
{
    consumer->phase = CONSUMER_STOPPING;
    poke_all(consumer);
}

static bool is_drained(const struct feed *feed, const char **stuck)
{
    if (!feed->stats.owned)
        return feed->stats.lag == 0;
    bool drained = feed->described && !feed->restart && !fetch_held(feed);
    for (size_t i = 0; i < feed->partition_count; i++) {
        const struct partition *partition = feed->partitions[i];
        drained = drained && (partition->running ? partition->at_end : partition->trouble != NULL);
        *stuck = !partition->running && partition->trouble ? feed->settings->name : *stuck;
    }
    return drained;
}

void consumer_review(struct consumer *consumer)
{
    bool stopping = consumer->phase == CONSUMER_STOPPING;
    const char *stuck = NULL;
    if (!stopping && consumer->phase != CONSUMER_DRAINING)
        return;
    for (size_t i = 0; i < consumer->feed_count; i++)
        if (stopping ? !consumer->feeds[i].left : !is_drained(&consumer->feeds[i], &stuck))
            return;
    consumer->phase = stopping ? CONSUMER_IDLE : CONSUMER_RUNNING;
    struct error error;
    error_set(&error, ERROR_FATAL, "a record that needs a person stops %s", stuck ? stuck : "");
    if (stopping)
        consumer->events->stopped(consumer->data);
    else
        consumer->events->finished(consumer->data, stuck ? &error : NULL);
}

void consumer_free(struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->feed_count; i++)
        feed_free(&consumer->feeds[i]);
    free(consumer->feeds);
    free(consumer);
}

const struct feed_stats *consumer_stats(const struct consumer *consumer, size_t index)
{
    return &consumer->feeds[index].stats;
}
