/* The long-lived LISTEN connection, and beside it the one that holds the doorbells. Loop thread
 * only.
 *
 * It connects, listens, and trusts itself only once a notification sent through the pool has
 * arrived. Both connections have a heartbeat with a deadline; if either fails, both are dropped and
 * it reconnects with backoff. Polling covers the gap. */
#pragma once

#include "publisher/wake/doorbell.h"
#include "runtime/backoff.h"
#include "runtime/pg/pool.h"
#include "runtime/timer.h"

struct listener_settings {
    const char *url; /* NULL: the database's */
    bool enabled;
    bool reconnects;
    struct backoff backoff;
    uint64_t max_attempts; /* 0: no limit */
};

struct listener_events {
    void (*rung)(void *data, unsigned outbox_oid);
    callback_fn *lease_released;
    callback_fn *changed; /* it has begun or ceased to hear */
};

struct listener;

/* `doorbells` is a list that must outlive the listener. */
struct listener *listener_new(uv_loop_t *loop, const struct listener_settings *settings,
                              const struct pg_target *database, struct pg_pool *pool,
                              struct doorbell *doorbells, const struct listener_events *events,
                              void *data);
/* Free the pool first, or at the same time. */
void listener_free(struct listener *listener);

/* Call it after changing a doorbell. */
void listener_update(struct listener *listener);
/* These take NULL for no listener. */
bool listener_hears(const struct listener *listener);
/* Whether it has a session that shows that this process lives. */
bool listener_is_watched(const struct listener *listener);
/* Whether the server allows PREPARE TRANSACTION, which a ringing doorbell would make fail. */
bool listener_endangers_prepare(const struct listener *listener);
uint64_t listener_reconnects(const struct listener *listener);
