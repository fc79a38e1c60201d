#include "runtime/pg/pool.h"

#include "runtime/backoff.h"
#include "runtime/pg/guard.h"
#include "runtime/timer.h"

#include <utlist.h>

#define MAX_RECONNECT_DELAY_MS 2000
#define LOCK_NOT_AVAILABLE "55P03"
#define QUERY_CANCELED "57014"
/* How long a request waits for a lock on the last free connection, and how long any new request
 * does while locks are known to be in the way. */
#define LAST_CONNECTION_WAIT_MS 100
#define CONTENDED_WAIT_MS 5
#define CONTENDED_FOR_MS 10000
/* The same for the time that a statement takes, and while other requests are known to be slow. */
#define LAST_CONNECTION_STATEMENT_MS 1000
#define CROWDED_STATEMENT_MS 250
#define RESEND_DELAY_MS 50
#define MAX_YIELD_MS 2000
#define MAX_COMPANY 64

enum slot_state {
    SLOT_EMPTY,
    SLOT_CONNECTING,
    SLOT_IDLE,
    SLOT_PATIENT,   /* Its request may wait for a lock for the usual time. */
    SLOT_IMPATIENT, /* Its request gives up early. */
};

struct slot {
    struct pg_pool *pool;
    struct pg_connection *connection;
    enum slot_state state;
    bool may_be_slow; /* Its request's statements may take the usual time. */
};

enum queue {
    QUEUE_URGENT,
    QUEUE_NEW,
    QUEUE_RESEND,   /* They gave up on a lock. */
    QUEUE_SLOW,     /* They took too long for the last connection. */
    QUEUE_SOCIABLE, /* They wait for the end of the loop's turn. */
    QUEUE_COUNT
};

struct pg_pool {
    uv_loop_t *loop;
    struct pg_target target;
    struct slot *slots; /* `size` of them, and then the one for urgent requests */
    size_t size;
    struct pg_request *queues[QUEUE_COUNT];
    uint64_t contended_until;
    struct outage outage;
    uint64_t failures; /* since a request was last answered */
    uint64_t losses;
    uint64_t connect_at;
    struct timer *timer;
    struct timer *gathering;
    bool direct;
    struct pg_guard *guard;
};

static void serve(void *data);

static bool is_connected(const struct slot *slot)
{
    return slot->state >= SLOT_IDLE;
}

static void on_idle(struct pg_connection *connection, void *data)
{
    struct slot *slot = data;
    struct pg_pool *pool = slot->pool;
    slot->state = SLOT_IDLE;
    pool->direct = pg_connection_is_direct(connection);
    pg_guard_cover(pool->guard, connection);
    serve(pool);
}

/* Each is sent again by itself, so that it gets only its own errors. */
static void part_company(struct pg_pool *pool, struct pg_request *request)
{
    for (struct pg_request *next; request; request = next) {
        next = request->companion;
        request->companion = NULL;
        request->company = 0;
        pg_request_reset(request);
        DL_APPEND(pool->queues[QUEUE_NEW], request);
    }
}

/* A request that has given up has changed nothing, so it is safe to send it again. */
static void on_answered(struct pg_request *request, void *data)
{
    struct slot *slot = data;
    struct pg_pool *pool = slot->pool;
    pool->failures = 0;
    outage_end(&pool->outage);
    if (request->companion && request->error.class != ERROR_NONE) {
        part_company(pool, request);
        return;
    }
    bool locked_out = error_is(&request->error, LOCK_NOT_AVAILABLE);
    if (locked_out)
        pool->contended_until = timer_now() + CONTENDED_FOR_MS;
    if (locked_out && slot->state == SLOT_IMPATIENT && !request->resend_at) {
        pg_request_reset(request);
        request->resend_at = timer_now() + RESEND_DELAY_MS;
        DL_APPEND(pool->queues[QUEUE_RESEND], request);
        return;
    }
    if (request->statement_ms && error_is(&request->error, QUERY_CANCELED)) {
        pg_request_reset(request);
        DL_APPEND(pool->queues[QUEUE_SLOW], request);
        return;
    }
    /* Its `done` may send the next request, which should find this connection free. */
    slot->state = SLOT_IDLE;
    pg_request_finish(request);
}

static void empty_slot(struct slot *slot)
{
    pg_connection_close(slot->connection);
    *slot = (struct slot){.pool = slot->pool};
}

void pg_pool_distrust(struct pg_pool *pool)
{
    for (size_t i = 0; i <= pool->size; i++)
        if (pool->slots[i].state == SLOT_IDLE)
            empty_slot(&pool->slots[i]);
}

/* Empties the queues, and returns what they held as one list. */
static struct pg_request *take_queued(struct pg_pool *pool)
{
    struct pg_request *all = NULL;
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++) {
        DL_CONCAT(all, pool->queues[queue]);
        pool->queues[queue] = NULL;
    }
    return all;
}

static void fail_queued(struct pg_pool *pool, const struct error *error)
{
    for (struct pg_request *request = take_queued(pool), *next; request; request = next) {
        next = request->next;
        request->error = *error;
        pg_request_finish(request);
    }
}

static void on_lost(struct pg_connection *connection, const struct error *error, void *data)
{
    (void)connection;
    struct slot *slot = data;
    struct pg_pool *pool = slot->pool;
    bool was_connected = is_connected(slot);
    pool->losses += was_connected;
    empty_slot(slot);
    if (was_connected)
        pg_pool_distrust(pool);
    bool others = false;
    for (size_t i = 0; i <= pool->size; i++)
        others = others || is_connected(&pool->slots[i]);
    if (!was_connected && others) {
        log_write(pool->target.log, LOG_LEVEL_DEBUG, pool->outage.subject,
                  "going on with fewer connections: %s", error->message);
        pool->connect_at = timer_now() + MAX_RECONNECT_DELAY_MS;
    } else {
        outage_begin(&pool->outage, error);
        pool->connect_at = timer_now() + backoff_brief(++pool->failures, MAX_RECONNECT_DELAY_MS);
        if (!was_connected)
            fail_queued(pool, error);
    }
    timer_by(pool->timer, pool->connect_at);
}

/* The first slot in that state among the first `count`; NULL if there is none. */
static struct slot *find_slot(const struct pg_pool *pool, enum slot_state state, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pool->slots[i].state == state)
            return &pool->slots[i];
    return NULL;
}

struct usage {
    size_t usable; /* A server that has refused a connection may leave the pool below its size. */
    size_t patient;
    size_t may_be_slow;
};

static struct usage measure_usage(const struct pg_pool *pool, uint64_t now)
{
    struct usage usage = {0};
    for (const struct slot *slot = pool->slots; slot < pool->slots + pool->size; slot++) {
        usage.usable += is_connected(slot) || now >= pool->connect_at;
        usage.patient += slot->state == SLOT_PATIENT;
        usage.may_be_slow += slot->state > SLOT_IDLE && slot->may_be_slow;
    }
    return usage;
}

/* How long the request may wait for a lock; 0 for the usual time. */
static uint64_t choose_lock_wait(const struct pg_pool *pool, const struct pg_request *request,
                                 struct usage usage, uint64_t now)
{
    if (now >= pool->contended_until)
        return usage.patient + 1 < usage.usable ? 0 : LAST_CONNECTION_WAIT_MS;
    if (!request->resend_at || usage.patient > 0)
        return CONTENDED_WAIT_MS;
    if (usage.usable > 1)
        return 0;
    return pool->queues[QUEUE_RESEND] ? CONTENDED_WAIT_MS : LAST_CONNECTION_WAIT_MS;
}

/* Whether one more slow request would leave a connection for the others, or there is only one. */
static bool has_room_for_slow(struct usage usage)
{
    return usage.may_be_slow + 1 < usage.usable || usage.usable <= 1;
}

static void send_on(struct slot *slot, struct pg_request *request, enum queue queue,
                    struct usage usage, uint64_t now)
{
    struct pg_pool *pool = slot->pool;
    request->statement_ms = 0;
    if (queue != QUEUE_URGENT)
        request->lock_wait_ms = choose_lock_wait(pool, request, usage, now);
    if (queue != QUEUE_URGENT && !has_room_for_slow(usage))
        request->statement_ms =
            pool->queues[QUEUE_SLOW] ? CROWDED_STATEMENT_MS : LAST_CONNECTION_STATEMENT_MS;
    /* It holds locks on several tables, so it must be gone before it could be part of a deadlock.
     */
    if (request->companion) {
        request->lock_wait_ms = CONTENDED_WAIT_MS;
        request->statement_ms = CROWDED_STATEMENT_MS;
    }
    slot->state = request->lock_wait_ms ? SLOT_IMPATIENT : SLOT_PATIENT;
    slot->may_be_slow = !request->statement_ms;
    pg_connection_send(slot->connection, request);
}

static void connect_one(struct pg_pool *pool, size_t count)
{
    static const struct pg_events EVENTS = {
        .idle = on_idle, .lost = on_lost, .answered = on_answered};
    struct slot *slot = find_slot(pool, SLOT_EMPTY, count);
    if (!slot || find_slot(pool, SLOT_CONNECTING, pool->size + 1))
        return;
    if (timer_now() < pool->connect_at) {
        timer_by(pool->timer, pool->connect_at);
        return;
    }
    slot->state = SLOT_CONNECTING;
    slot->connection = pg_connection_open(pool->loop, &pool->target, &EVENTS, slot);
}

static void serve_queue(struct pg_pool *pool, enum queue queue)
{
    struct slot *reserved = &pool->slots[pool->size];
    size_t count = pool->size + (queue == QUEUE_URGENT);
    for (struct pg_request *request; (request = pool->queues[queue]);) {
        uint64_t now = timer_now();
        struct usage usage = measure_usage(pool, now);
        if (queue == QUEUE_SLOW && !has_room_for_slow(usage))
            return;
        if (now < request->resend_at) {
            timer_by(pool->timer, request->resend_at);
            return;
        }
        struct slot *slot = request->urgent && reserved->state == SLOT_IDLE
                                ? reserved
                                : find_slot(pool, SLOT_IDLE, count);
        if (!slot) {
            connect_one(pool, count);
            return;
        }
        DL_DELETE(pool->queues[queue], request);
        send_on(slot, request, queue, usage, now);
    }
}

static void serve(void *data)
{
    struct pg_pool *pool = data;
    const struct pg_request *resend = pool->queues[QUEUE_RESEND];
    serve_queue(pool, QUEUE_URGENT);
    if (pg_guard_is_starting(pool->guard))
        return;
    serve_queue(pool, QUEUE_SLOW);
    /* New work goes first, but a queue that is never empty must not starve the rest. */
    if (resend && resend->resend_at + MAX_YIELD_MS < timer_now())
        serve_queue(pool, QUEUE_RESEND);
    serve_queue(pool, QUEUE_NEW);
    serve_queue(pool, QUEUE_RESEND);
}

static void gather(void *data)
{
    struct pg_pool *pool = data;
    struct pg_request **waiting = &pool->queues[QUEUE_SOCIABLE];
    for (struct pg_request *first; (first = *waiting);) {
        unsigned count = 0;
        for (struct pg_request *last = NULL, *next; (next = *waiting) && count < MAX_COMPANY;
             last = next, count++) {
            DL_DELETE(*waiting, next);
            if (last)
                last->companion = next;
        }
        for (struct pg_request *each = first; each; each = each->companion)
            each->company = count - 1;
        DL_APPEND(pool->queues[QUEUE_NEW], first);
    }
    serve(pool);
}

struct pg_pool *pg_pool_new(uv_loop_t *loop, const struct pg_target *target, size_t size)
{
    struct pg_pool *pool = memory_zeroed(1, sizeof *pool);
    *pool = (struct pg_pool){.loop = loop,
                             .target = *target,
                             .slots = memory_zeroed(size + 1, sizeof(struct slot)),
                             .size = size,
                             .outage = {.log = target->log, .subject = "database"},
                             .guard = pg_guard_new(loop, target, serve, pool),
                             .timer = timer_new(loop, serve, pool),
                             .gathering = timer_new(loop, gather, pool)};
    for (size_t i = 0; i <= size; i++)
        pool->slots[i].pool = pool;
    return pool;
}

void pg_pool_send(struct pg_pool *pool, struct pg_request *request)
{
    if (request->sociable && !request->timeout_ms) {
        DL_APPEND(pool->queues[QUEUE_SOCIABLE], request);
        timer_by(pool->gathering, 0);
        return;
    }
    DL_APPEND(pool->queues[request->urgent ? QUEUE_URGENT : QUEUE_NEW], request);
    serve(pool);
}

void pg_pool_forget_statements(struct pg_pool *pool)
{
    for (size_t i = 0; i <= pool->size; i++)
        if (is_connected(&pool->slots[i]))
            pg_connection_forget_statements(pool->slots[i].connection);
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

void pg_pool_abandon(struct pg_pool *pool)
{
    bool answers = true;
    for (size_t i = 0; i <= pool->size; i++) {
        if (answers && is_connected(&pool->slots[i]))
            answers = pg_connection_cancel(pool->slots[i].connection);
        empty_slot(&pool->slots[i]);
    }
    pool->connect_at = TIMER_NEVER;
}

void pg_pool_free(struct pg_pool *pool)
{
    pg_guard_free(pool->guard);
    for (size_t i = 0; i <= pool->size; i++)
        empty_slot(&pool->slots[i]);
    for (struct pg_request *request = take_queued(pool), *next; request; request = next) {
        next = request->next;
        pg_request_free(request);
    }
    timer_free(pool->timer);
    timer_free(pool->gathering);
    free(pool->slots);
    free(pool);
}
