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
