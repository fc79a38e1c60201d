/* One inbox's source or one mirror, in a running sidecar. Loop thread only.
 *
 * While its reporter holds the lease, it runs a reader and a writer over its partitions.
 *
 *     standing by ──► working ──► halting ──► resting ──► working
 *                                    └──► standing by, or leaving ──► left
 *
 * After any doubt it halts: it waits for its open requests, drops what it holds, rests, and starts
 * again from the offsets in the database. The lease only saves work, as offsets fence the writes.
 */
#pragma once

#include "consumer/stats.h"
#include "schema/declared.h"

struct subscription_events {
    callback_fn *outdated; /* The schema, a table or its registration has gone. */
    callback_fn *advanced; /* It may have drained, or left. */
};

struct subscription;

/* `settings` must outlive it. It does nothing until it has been started and admitted. */
struct subscription *subscription_new(const struct surroundings *surroundings,
                                      const struct feed_settings *settings, uint64_t consumed,
                                      uint64_t purge_batch_size,
                                      const struct subscription_events *events, void *data);
void subscription_start(struct subscription *subscription);
void subscription_admit(struct subscription *subscription);
/* Gives each partition a fresh end to reach. */
void subscription_drain(struct subscription *subscription);
/* Whether all up to those ends has been taken in, but for partitions that are stopped. */
bool subscription_is_drained(const struct subscription *subscription);
bool subscription_has_stop(const struct subscription *subscription);
void subscription_leave(struct subscription *subscription);
bool subscription_has_left(const struct subscription *subscription);
const struct feed_stats *subscription_stats(const struct subscription *subscription);
/* Once it has left, which may be from inside `advanced`; or after the pool has been freed. */
void subscription_free(struct subscription *subscription);
