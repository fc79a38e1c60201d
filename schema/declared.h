/* All the tables that the settings declare, and what the parts that serve them share. */
#pragma once

#include "runtime/kafka/settings.h"
#include "runtime/pg/pool.h"
#include "runtime/timer.h"
#include "schema/feed.h"
#include "schema/outbox.h"

struct declared {
    struct outbox_settings *outboxes;
    size_t outbox_count;
    struct feed_settings *feeds;
    size_t feed_count;
};

/* How often a lease is renewed, or looked at by a standby: often enough that a dead owner is
 * replaced within two seconds. */
static inline uint64_t lease_beat_ms(uint64_t lease_ms, bool owned)
{
    uint64_t most = owned ? 3500 : 1100;
    return lease_ms / 3 < most ? lease_ms / 3 : most;
}

/* All of it outlives the parts. */
struct surroundings {
    uv_loop_t *loop;
    struct log *log;
    const char *name; /* of this sidecar; no other has it */
    const struct pg_target *database;
    struct pg_pool *pool;
    const struct kafka_settings *kafka;
    struct outage *brokers;
    const struct declared *declared;
};

/* How a part reports to the process. */
struct part_events {
    /* The schema or a table's registration has gone: migrate again. */
    callback_fn *outdated;
    /* Its drain has ended, or it cannot go on. `error` is NULL if all went well. */
    void (*finished)(void *data, const struct error *error);
    /* It has been told to stop, and has let every lease go. */
    callback_fn *stopped;
};
