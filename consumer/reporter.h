/* A subscription's lease, and the report for `status` that is stored each time that is renewed.
 * Loop thread only. */
#pragma once

#include "consumer/reader.h"
#include "consumer/stats.h"

struct reporter_events {
    /* A beat has failed. `outage` is the one that the next beat ends. */
    void (*failed)(void *data, struct outage *outage, const struct error *error);
    callback_fn *lost; /* Another sidecar holds the lease. */
};

/* How the rest of the subscription is. */
struct condition {
    const char *trouble;         /* NULL if no fault is known. */
    bool lacks_topics;           /* They cannot be read, which explains a lack of partitions. */
    const struct reader *reader; /* NULL if it has none. */
};

struct reporter;

/* All of these must outlive it. It keeps `stats` up to date, but for `consumed`, and sets the timer
 * whenever it has more to do. */
struct reporter *reporter_new(const struct surroundings *surroundings,
                              struct partitions *partitions, struct feed_stats *stats,
                              struct timer *timer, const struct reporter_events *events,
                              void *data);
bool reporter_has_lease(const struct reporter *reporter);
/* Whether to beat now, because it is time or because the report has changed. */
bool reporter_is_due(struct reporter *reporter, struct condition condition);
/* Takes or renews the lease, and stores the report. */
void reporter_beat(struct reporter *reporter, struct condition condition);
/* Makes the next beat due at once. */
void reporter_hurry(struct reporter *reporter);
/* Releases the lease. Call it until it returns true. */
bool reporter_leave(struct reporter *reporter, struct condition condition);
/* Once it has left, or after the pool has been freed. */
void reporter_free(struct reporter *reporter);
