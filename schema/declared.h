/* All the tables that the settings declare, and what the parts that serve them share. */
#pragma once

#include "runtime/kafka/settings.h"
#include "runtime/memory.h"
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

/* A declaration's index counts the outboxes first, and then the feeds. */
static inline size_t declared_count(const struct declared *declared)
{
    return declared->outbox_count + declared->feed_count;
}

/* NULL if the declaration is an outbox. */
static inline const struct feed_settings *declared_feed(const struct declared *declared,
                                                        size_t index)
{
    return index < declared->outbox_count ? NULL : &declared->feeds[index - declared->outbox_count];
}

static inline const struct table_name *declared_table(const struct declared *declared, size_t index)
{
    const struct feed_settings *feed = declared_feed(declared, index);
    return feed ? &feed->table : &declared->outboxes[index].queue;
}

/* A declaration keeps its share through every reload that leaves it as it is. */
static inline struct share *declared_share(const struct declared *declared, size_t index)
{
    const struct feed_settings *feed = declared_feed(declared, index);
    return feed ? feed->share : declared->outboxes[index].share;
}

/* Frees the arrays, and drops each declaration's share. */
static inline void declared_free(struct declared *declared)
{
    for (size_t i = 0; i < declared_count(declared); i++)
        share_drop(declared_share(declared, i));
    free(declared->outboxes);
    free(declared->feeds);
    *declared = (struct declared){0};
}

static inline bool declared_uses_sink(const struct declared *declared, enum sink_kind kind)
{
    for (size_t i = 0; i < declared->outbox_count; i++)
        if (declared->outboxes[i].sink == (int)kind)
            return true;
    return false;
}

static inline bool declared_uses_kafka(const struct declared *declared)
{
    return declared->feed_count || declared_uses_sink(declared, SINK_KAFKA);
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
    /* A reload replaces its arrays, so a part copies the declarations that it keeps. */
    const struct declared *declared;
    /* For each declared outbox and feed, whether it has been migrated. A part leaves it alone until
     * then, and the process reports why. Each only ever turns true. */
    const bool *outboxes_admitted;
    const bool *feeds_admitted;
};

/* How a part reports to the process. */
struct part_events {
    /* The schema or a table's registration has gone: migrate again. */
    callback_fn *outdated;
    /* Its drain has ended, or it cannot go on. `error` is NULL if all went well. */
    void (*finished)(void *data, const struct error *error);
    /* It has been told to stop, and has let every lease go. */
    callback_fn *stopped;
    /* It has let go of a declaration that a reload has changed or removed. */
    callback_fn *retired;
};
