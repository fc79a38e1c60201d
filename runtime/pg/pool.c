#include "runtime/pg/pool.h"

#include "runtime/backoff.h"
#include "runtime/timer.h"

#include <utlist.h>

#define MAX_RECONNECT_DELAY_MS 2000

struct slot {
    struct pg_pool *pool;
    struct pg_connection *connection;
    bool connected;
};

struct pg_pool {
    uv_loop_t *loop;
    struct pg_target target;
    struct slot *slots;
    size_t size;
    struct pg_request *queue;
    struct outage outage;
    uint64_t failures; /* since a request was last answered */
    uint64_t losses;
    uint64_t connect_at;
    struct timer *timer;
    bool direct;
};

static void serve(void *data);

static void on_idle(struct pg_connection *connection, void *data)
{
    struct slot *slot = data;
    struct pg_pool *pool = slot->pool;
    if (slot->connected) {
        pool->failures = 0;
        outage_end(&pool->outage);
    }
    slot->connected = true;
    pool->direct = pg_connection_is_direct(connection);
    serve(pool);
}

static void empty_slot(struct slot *slot)
{
    pg_connection_close(slot->connection);
    *slot = (struct slot){.pool = slot->pool};
}

void pg_pool_distrust(struct pg_pool *pool)
{
    for (struct slot *slot = pool->slots; slot < pool->slots + pool->size; slot++)
        if (slot->connected && pg_connection_is_idle(slot->connection))
            empty_slot(slot);
}

static void fail_queue(struct pg_pool *pool, const struct error *error)
{
    struct pg_request *request = pool->queue;
    pool->queue = NULL;
    while (request) {
        struct pg_request *next = request->next;
        request->error = *error;
        pg_request_finish(request);
        request = next;
    }
}

static void on_lost(struct pg_connection *connection, const struct error *error, void *data)
{
    (void)connection;
    struct slot *slot = data;
    struct pg_pool *pool = slot->pool;
    bool was_connected = slot->connected;
    pool->losses += was_connected;
    empty_slot(slot);
    if (was_connected)
        pg_pool_distrust(pool);
    bool others = false;
    for (size_t i = 0; i < pool->size; i++)
        others = others || pool->slots[i].connected;
    if (!was_connected && others) {
        log_write(pool->target.log, LOG_LEVEL_DEBUG, pool->outage.subject,
                  "going on with fewer connections: %s", error->message);
        pool->connect_at = timer_now() + MAX_RECONNECT_DELAY_MS;
    } else {
        outage_begin(&pool->outage, error);
        pool->connect_at = timer_now() + backoff_brief(++pool->failures, MAX_RECONNECT_DELAY_MS);
        if (!was_connected)
            fail_queue(pool, error);
    }
    timer_at(pool->timer, pool->connect_at);
}

static void serve(void *data)
{
    static const struct pg_events EVENTS = {.idle = on_idle, .lost = on_lost};
    struct pg_pool *pool = data;
    struct slot *empty = NULL;
    bool connecting = false;
    for (size_t i = 0; i < pool->size && pool->queue; i++) {
        struct slot *slot = &pool->slots[i];
        if (!slot->connection) {
            empty = empty ? empty : slot;
        } else if (!slot->connected) {
            connecting = true;
        } else if (pg_connection_is_idle(slot->connection)) {
            struct pg_request *request = pool->queue;
            DL_DELETE(pool->queue, request);
            pg_connection_send(slot->connection, request);
        }
    }
    if (!pool->queue || !empty || connecting)
        return;
    if (timer_now() < pool->connect_at)
        timer_at(pool->timer, pool->connect_at);
    else
        empty->connection = pg_connection_open(pool->loop, &pool->target, &EVENTS, empty);
}

struct pg_pool *pg_pool_new(uv_loop_t *loop, const struct pg_target *target, size_t size)
{
    struct pg_pool *pool = memory_zeroed(1, sizeof *pool);
    *pool = (struct pg_pool){.loop = loop,
                             .target = *target,
                             .slots = memory_zeroed(size, sizeof(struct slot)),
                             .size = size,
                             .outage = {.log = target->log, .subject = "database"},
                             .timer = timer_new(loop, serve, pool)};
    for (size_t i = 0; i < size; i++)
        pool->slots[i].pool = pool;
    return pool;
}

void pg_pool_send(struct pg_pool *pool, struct pg_request *request)
{
    if (request->urgent)
        DL_PREPEND(pool->queue, request);
    else
        DL_APPEND(pool->queue, request);
    serve(pool);
}

bool pg_pool_is_direct(const struct pg_pool *pool)
{
    return pool->direct;
}

uint64_t pg_pool_losses(const struct pg_pool *pool)
{
    return pool->losses;
}

void pg_pool_report(struct pg_pool *pool, const struct error *error)
{
    outage_begin(&pool->outage, error);
}

const struct outage *pg_pool_outage(const struct pg_pool *pool)
{
    return &pool->outage;
}

void pg_pool_free(struct pg_pool *pool)
{
    for (size_t i = 0; i < pool->size; i++)
        empty_slot(&pool->slots[i]);
    while (pool->queue) {
        struct pg_request *request = pool->queue;
        DL_DELETE(pool->queue, request);
        pg_request_free(request);
    }
    timer_free(pool->timer);
    free(pool->slots);
    free(pool);
}
