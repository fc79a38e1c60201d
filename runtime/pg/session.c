#include "runtime/pg/session.h"

#include "runtime/timer.h"

struct pg_session {
    uv_loop_t *loop;
    struct pg_connection *connection;
    bool notified;
    struct error error; /* why there is no connection */
};

static void wake(void *session)
{
    uv_stop(((struct pg_session *)session)->loop);
}

static void on_idle(struct pg_connection *connection, void *data)
{
    (void)connection;
    wake(data);
}

static void on_notified(const char *payload, void *data)
{
    (void)payload;
    ((struct pg_session *)data)->notified = true;
    wake(data);
}

bool pg_session_await_notification(struct pg_session *session, uint64_t timeout_ms)
{
    uint64_t deadline = timer_now() + timeout_ms;
    struct timer *timer = timer_new(session->loop, wake, session);
    timer_at(timer, deadline);
    while (!session->notified && timer_now() < deadline)
        uv_run(session->loop, UV_RUN_DEFAULT);
    timer_free(timer);
    return session->notified;
}

void pg_session_interrupt(struct pg_session *session, const struct error *error)
{
    if (!session->connection)
        return;
    session->error = *error;
    pg_connection_close(session->connection);
    session->connection = NULL;
    uv_stop(session->loop);
}

static void on_lost(struct pg_connection *connection, const struct error *error, void *data)
{
    (void)connection;
    pg_session_interrupt(data, error);
}

static bool wait_until_idle(struct pg_session *session, struct error *error)
{
    while (session->connection && !pg_connection_is_idle(session->connection))
        uv_run(session->loop, UV_RUN_DEFAULT);
    if (!session->connection)
        *error = session->error;
    return session->connection != NULL;
}

struct pg_session *pg_session_open(uv_loop_t *loop, const struct pg_target *target,
                                   struct error *error)
{
    static const struct pg_events EVENTS = {
        .idle = on_idle, .lost = on_lost, .notified = on_notified};
    struct pg_session *session = memory_zeroed(1, sizeof *session);
    session->loop = loop;
    session->connection = pg_connection_open(loop, target, &EVENTS, session);
    if (wait_until_idle(session, error))
        return session;
    free(session);
    return NULL;
}

/* The connection frees what it is sent, so the statements travel in a request of their own. */
static void hand_back(struct pg_request *sent)
{
    struct pg_request *request = sent->data;
    request->statements = sent->statements;
    request->count = sent->count;
    request->error = sent->error;
    *sent = (struct pg_request){0};
}

bool pg_session_run(struct pg_session *session, struct pg_request *request, struct error *error)
{
    if (!wait_until_idle(session, error))
        return false;
    struct pg_request *sent = memory_copy(request, sizeof *request);
    sent->done = hand_back;
    sent->data = request;
    *request = (struct pg_request){0};
    pg_connection_send(session->connection, sent);
    if (!wait_until_idle(session, error))
        return false;
    if (request->error.class != ERROR_NONE)
        *error = request->error;
    return request->error.class == ERROR_NONE;
}

PGresult *pg_session_query(struct pg_session *session, struct error *error, const char *sql,
                           size_t count, const char *const *parameters)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql, PG_PLAIN);
    for (size_t i = 0; i < count; i++)
        pg_bind_text(request, parameters[i]);
    PGresult *result = pg_session_run(session, request, error) ? pg_result_take(request, 0) : NULL;
    pg_request_free(request);
    return result;
}

bool pg_session_execute(struct pg_session *session, struct error *error, const char *sql)
{
    PGresult *result = pg_session_query(session, error, sql, 0, NULL);
    bool ran = result != NULL;
    PQclear(result);
    return ran;
}

struct pg_connection *pg_session_connection(const struct pg_session *session)
{
    return session->connection;
}

void pg_session_close(struct pg_session *session)
{
    if (session)
        pg_connection_close(session->connection);
    free(session);
}
