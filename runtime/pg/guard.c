#include "runtime/pg/guard.h"

#include "runtime/sql.h"
#include "runtime/state.h"

#define AGAIN_MS 2000

enum guard_state { GUARD_OFF, GUARD_STARTING, GUARD_RUNNING };

static const struct state_rule GUARD[] = {
    [GUARD_OFF] = {"no guard", STATE_TO(GUARD_STARTING)},
    [GUARD_STARTING] = {"starting a guard", STATE_TO(GUARD_RUNNING) | STATE_TO(GUARD_OFF)},
    [GUARD_RUNNING] = {"guarded", STATE_TO(GUARD_OFF)},
};

struct pg_guard {
    uv_loop_t *loop;
    struct pg_target target;
    enum guard_state state;
    struct pg_connection *connection;
    uint64_t start_at;
    callback_fn *settled;
    void *data;
};

static void set_state(struct pg_guard *guard, enum guard_state state, const char *reason)
{
    guard->state = state_move(GUARD, guard->state, state, guard->target.log, "database", reason);
    if (state != GUARD_STARTING)
        guard->settled(guard->data);
}

static void on_lost(struct pg_connection *connection, const struct error *error, void *data)
{
    struct pg_guard *guard = data;
    pg_connection_close(connection);
    guard->connection = NULL;
    guard->start_at = timer_now() + AGAIN_MS;
    set_state(guard, GUARD_OFF, error->message);
}

/* A loop that commits must be alone in its request. */
static void on_prepared(struct pg_request *answer)
{
    struct pg_guard *guard = answer->data;
    if (answer->error.class != ERROR_NONE)
        return;
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->vital = true;
    pg_request_add(request, sql_guard, PG_PLAIN);
    pg_connection_send(guard->connection, request);
    set_state(guard, GUARD_RUNNING, "its loop has been sent");
}

/* The loop must end promptly with the process, because its lock says that the process lives. */
static void on_idle(struct pg_connection *connection, void *data)
{
    if (!pg_connection_is_direct(connection)) {
        on_lost(connection, &(struct error){.message = "it has met a pooler"}, data);
        return;
    }
    struct pg_request *request = pg_request_new(on_prepared, data);
    request->vital = true;
    request->timeout_ms = AGAIN_MS;
    pg_request_add(request, "SET client_connection_check_interval = '200ms'", PG_PLAIN);
    pg_connection_send(connection, request);
}

void pg_guard_cover(struct pg_guard *guard, const struct pg_connection *connection)
{
    static const struct pg_events EVENTS = {.idle = on_idle, .lost = on_lost};
    if (guard->state != GUARD_OFF || !pg_connection_is_local(connection) ||
        !pg_connection_is_direct(connection) || !guard->target.greeting ||
        timer_now() < guard->start_at)
        return;
    guard->connection = pg_connection_open(guard->loop, &guard->target, &EVENTS, guard);
    set_state(guard, GUARD_STARTING, "a session goes through a Unix socket");
}

bool pg_guard_is_starting(const struct pg_guard *guard)
{
    return guard->state == GUARD_STARTING;
}

struct pg_guard *pg_guard_new(uv_loop_t *loop, const struct pg_target *target, callback_fn *settled,
                              void *data)
{
    struct pg_guard *guard = memory_zeroed(1, sizeof *guard);
    *guard = (struct pg_guard){.loop = loop, .target = *target, .settled = settled, .data = data};
    guard->target.timeout_ms = 0;
    return guard;
}

void pg_guard_free(struct pg_guard *guard)
{
    pg_connection_close(guard->connection);
    free(guard);
}
