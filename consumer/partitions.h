/* All the partitions of a subscription, and what can be said of them together. It does no I/O. */
#pragma once

#include "consumer/partition.h"
#include "schema/feed.h"

/* Others read it, and only the functions below change it. A partition keeps its index until
 * partitions_reset() or partitions_clear(). */
struct partitions {
    struct partition_context context;
    const struct feed_settings *settings;
    struct partition **items;
    size_t count;
    int32_t *surveyed; /* How many each topic of the settings has, as the brokers last said. */
};

void partitions_init(struct partitions *partitions, const struct feed_settings *settings,
                     struct log *log);
void partitions_free(struct partitions *partitions);

/* Adds the partitions that the topic at that index has gained. False if it has lost some, which
 * takes a reset. */
bool partitions_resize(struct partitions *partitions, size_t topic, int32_t count, uint64_t now);
int32_t partitions_count_of(const struct partitions *partitions, const char *topic);
/* Halts them all. No write may be open, for either of these. */
void partitions_reset(struct partitions *partitions, const char *reason);
void partitions_clear(struct partitions *partitions);

/* Whether each has been tried, so that its stop, or lack of one, is news. */
bool partitions_are_tried(const struct partitions *partitions);
/* Whether each is caught up, or has been tried and is stopped. */
bool partitions_are_drained(const struct partitions *partitions);
bool partitions_have_stop(const struct partitions *partitions);
/* A JSON array of the stops, without secrets, for the caller to free. Clears `stops_changed`. */
char *partitions_take_stops(struct partitions *partitions);
/* The one that has gone longest without moving; NULL if there is none. */
const struct partition *partitions_idlest(const struct partitions *partitions, uint64_t now);
