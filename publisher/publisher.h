/* The outbox side of the process. Loop thread only. */
#pragma once

#include "publisher/sink/sink.h"
#include "publisher/stats.h"
#include "publisher/wake/listener.h"
#include "schema/declared.h"

struct publisher_settings {
    uint64_t window_size;
    uint64_t batch_size;
    uint64_t purge_batch_size;
    const char *transactional_prefix;
    struct listener_settings listen;
};

struct publisher;

/* Starts connecting to the sinks. NULL if one refuses its settings. */
struct publisher *publisher_new(const struct surroundings *surroundings,
                                const struct publisher_settings *settings,
                                const struct part_events *events, void *data, struct error *error);
/* Once the tables are migrated. With `drain` it finishes when all that is committed by now has
 * gone. */
void publisher_start(struct publisher *publisher, bool drain);
/* An outbox has been admitted. */
void publisher_wake(struct publisher *publisher);
/* Whether the sinks take those settings. Call publisher_follow() in the end, also if they do not.
 */
bool publisher_prepare(struct publisher *publisher, const struct declared *declared,
                       struct error *error);
/* Catches up with the declared outboxes, for which it must have just been prepared if they have
 * changed. One that has gone or changed is stopped as by publisher_stop(), and then its successor
 * starts. The others are left alone. Only while it runs, and not in a drain. */
void publisher_follow(struct publisher *publisher, uint64_t grace_ms);
/* Whether an outbox still runs by settings that have been replaced. */
bool publisher_is_retiring(const struct publisher *publisher);
/* Sends what has been committed by now, as far as `grace_ms` allows, and hands its leases over. */
void publisher_stop(struct publisher *publisher, uint64_t grace_ms);
/* After `stopped`, and after freeing the pool. */
void publisher_free(struct publisher *publisher);

struct publisher_health {
    enum sink_reach sinks[SINK_KINDS];
    bool listens, hears;
    uint64_t listen_reconnects;
    size_t window_used;
};

struct publisher_health publisher_health(const struct publisher *publisher);
/* Of the outbox at that index in the settings. */
const struct outbox_stats *publisher_stats(const struct publisher *publisher, size_t index);
