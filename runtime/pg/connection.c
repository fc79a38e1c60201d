#include "runtime/pg/connection.h"

#include "runtime/job.h"
#include "runtime/pg/cancel.h"
#include "runtime/pg/exchange.h"
#include "runtime/pg/result.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define OLDEST_SERVER 140000
#define GREETING_TIMEOUT_MS 10000
/* Before 15.19 libpq can leave decrypted bytes inside OpenSSL, where no poll sees them. */
#define TLS_RECHECK_MS 20

enum state { CONNECTING, GREETING, OPEN, LOST };

struct pg_connection {
    uv_loop_t *loop;
    struct pg_target target;
    const struct pg_events *events;
    void *data;
    enum state state;
    bool closed;
    bool local;
    bool
        unanswered; /* It was lost with a request open, which the server may still be working on. */
    struct pg_exchange exchange;
    struct error error;
    struct timer *watchdog;
    uint64_t heard_at;
    /* libpq closes its socket whenever it likes, which libuv cannot bear: it polls a duplicate. */
    int socket;
    uv_poll_t poll;
    int polled;
};

static void pump(struct pg_connection *connection);

static void on_poll_closed(uv_handle_t *handle)
{
    free(handle->data);
}

/* A pooler passes a cancel on only while the client is still connected. */
static void cancel_and_finish(void *connection)
{
    pg_cancel(connection);
    PQfinish(connection);
}

static void on_finished(void *connection)
{
    (void)connection;
}

static void ignore_notice(void *data, const PGresult *notice)
{
    (void)data;
    (void)notice;
}

bool pg_connection_cancel(struct pg_connection *connection)
{
    return connection->state != OPEN || !connection->exchange.request ||
           pg_cancel(connection->exchange.connection);
}

void pg_connection_close(struct pg_connection *connection)
{
    if (!connection)
        return;
    connection->closed = true;
    if (connection->state == CONNECTING)
        return;
    PGconn *made = connection->exchange.connection;
    if ((connection->unanswered || (connection->state == OPEN && connection->exchange.request)) &&
        PQstatus(made) == CONNECTION_OK) {
        connection->exchange.connection = NULL;
        PQsetNoticeReceiver(made, ignore_notice, NULL);
        job_start(connection->loop, cancel_and_finish, on_finished, made);
    }
    pg_request_free(connection->exchange.request);
    pg_exchange_free(&connection->exchange);
    timer_free(connection->watchdog);
    if (connection->socket < 0) {
        free(connection);
        return;
    }
    uv_close((uv_handle_t *)&connection->poll, on_poll_closed);
    close(connection->socket);
}

static void lose(struct pg_connection *connection)
{
    struct pg_request *request = connection->exchange.request;
    connection->exchange.request = NULL;
    if (request && request->error.class == ERROR_CONNECTION)
        connection->error = request->error;
    if (connection->error.class == ERROR_NONE)
        pg_error_from_connection(&connection->error, connection->exchange.connection);
    struct error error = connection->error;
    error.class = error.class == ERROR_FATAL ? ERROR_FATAL : ERROR_CONNECTION;
    bool ours = connection->state != OPEN;
    connection->state = LOST;
    connection->events->lost(connection, &error, connection->data);
    if (request && !ours) {
        request->error = error;
        pg_request_finish(request);
    } else {
        pg_request_free(request);
    }
}

static void on_poll(uv_poll_t *handle, int status, int events)
{
    struct pg_connection *connection = handle->data;
    (void)events;
    if (status < 0)
        connection->polled = 0; /* libuv has stopped the handle; libpq finds the real error */
    connection->heard_at = timer_now();
    pump(connection);
}

static bool flush(struct pg_connection *connection)
{
    int left = PQflush(connection->exchange.connection);
    if (left < 0 || PQstatus(connection->exchange.connection) != CONNECTION_OK)
        return false;
    int wanted = UV_READABLE | (left ? UV_WRITABLE : 0);
    if (wanted != connection->polled)
        uv_poll_start(&connection->poll, connection->polled = wanted, on_poll);
    return true;
}

static uint64_t patience(const struct pg_connection *connection)
{
    if (connection->state == GREETING)
        return GREETING_TIMEOUT_MS;
    uint64_t own = connection->exchange.request->timeout_ms;
    return own ? own : connection->target.timeout_ms;
}

static void set_watchdog(struct pg_connection *connection)
{
    if (PQsslInUse(connection->exchange.connection))
        timer_after(connection->watchdog, TLS_RECHECK_MS);
    else if (patience(connection))
        timer_at(connection->watchdog, connection->heard_at + patience(connection));
}

static void on_watchdog(void *data)
{
    struct pg_connection *connection = data;
    pump(connection);
    if (connection->closed || !connection->exchange.request)
        return;
    uint64_t limit = patience(connection);
    if (!limit || timer_now() < connection->heard_at + limit) {
        set_watchdog(connection);
        return;
    }
    error_set(&connection->error, ERROR_CONNECTION, "no answer from the server for %" PRIu64 " ms",
              limit);
    connection->unanswered = true;
    lose(connection);
}

void pg_connection_send(struct pg_connection *connection, struct pg_request *request)
{
    connection->heard_at = timer_now();
    if (pg_exchange_send(&connection->exchange, request) && flush(connection)) {
        set_watchdog(connection);
        return;
    }
    pg_error_from_connection(&connection->error, connection->exchange.connection);
    timer_after(connection->watchdog, 0);
}

void pg_connection_forget_statements(struct pg_connection *connection)
{
    connection->exchange.forgets = true;
}

static void complete(struct pg_connection *connection)
{
    struct pg_request *request = connection->exchange.request;
    bool vital = request->vital || connection->state == GREETING;
    if (request->error.class == ERROR_CONNECTION || (vital && request->error.class)) {
        connection->error = request->error;
        lose(connection);
        return;
    }
    connection->exchange.request = NULL;
    timer_at(connection->watchdog, TIMER_NEVER);
    if (connection->state == OPEN && connection->events->answered)
        connection->events->answered(request, connection->data);
    else
        pg_request_finish(request);
    if (!connection->closed && pg_connection_is_idle(connection))
        connection->events->idle(connection, connection->data);
}

static void deliver_notifications(struct pg_connection *connection)
{
    PGnotify *notification;
    while (!connection->closed && (notification = PQnotifies(connection->exchange.connection))) {
        if (connection->events->notified)
            connection->events->notified(notification->extra, connection->data);
        PQfreemem(notification);
    }
}

static void pump(struct pg_connection *connection)
{
    struct pg_exchange *exchange = &connection->exchange;
    bool healthy = PQconsumeInput(exchange->connection);
    bool answered = exchange->request && pg_exchange_receive(exchange);
    deliver_notifications(connection);
    if (connection->closed)
        return;
    if (!healthy || connection->error.class != ERROR_NONE || !flush(connection))
        lose(connection);
    else if (answered)
        complete(connection);
}

/* The server's last words to an idle session arrive as a notice. */
static void on_notice(void *data, const PGresult *notice)
{
    struct pg_connection *connection = data;
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    if (severity && strcmp(severity, "FATAL") == 0) {
        pg_error_from_result(&connection->error, notice);
        connection->error.class = ERROR_CONNECTION;
    }
}

static void on_pinned(struct pg_request *request)
{
    struct pg_connection *connection = request->data;
    connection->exchange.session = PG_SESSION_OWN;
    connection->state = OPEN;
}

/* A pooler makes up the process id that it tells its clients. */
static void on_identified(struct pg_request *answer)
{
    struct pg_connection *connection = answer->data;
    if (pg_integer(pg_result(answer, 0), 0, "pid") !=
        PQbackendPID(connection->exchange.connection)) {
        connection->exchange.session = PG_SESSION_POOLED;
        connection->state = OPEN;
        return;
    }
    struct pg_request *request = pg_request_new(on_pinned, connection);
    pg_exchange_add_pin(&connection->exchange, request, connection->target.timeout_ms, false);
    if (connection->target.greeting)
        pg_request_add(request, connection->target.greeting, PG_PLAIN);
    pg_connection_send(connection, request);
}

static void connect_blocking(void *data)
{
    struct pg_connection *connection = data;
    PGconn *made = pg_target_connect(&connection->target, &connection->error);
    connection->exchange.connection = made;
    if (made && PQserverVersion(made) < OLDEST_SERVER)
        error_set(&connection->error, ERROR_FATAL,
                  "PostgreSQL %s is too old; 14 or later is needed",
                  PQparameterStatus(made, "server_version"));
}

static void on_connected(void *data)
{
    struct pg_connection *connection = data;
    PGconn *made = connection->exchange.connection;
    connection->state = GREETING;
    if (connection->closed) {
        pg_connection_close(connection);
        return;
    }
    if (connection->error.class == ERROR_NONE) {
        connection->socket = fcntl(PQsocket(made), F_DUPFD_CLOEXEC, 0);
        if (connection->socket < 0)
            error_set(&connection->error, ERROR_CONNECTION, "out of file descriptors");
    }
    if (connection->error.class != ERROR_NONE) {
        lose(connection);
        return;
    }
    if (uv_poll_init(connection->loop, &connection->poll, connection->socket) != 0)
        abort();
    connection->poll.data = connection;
    struct sockaddr_storage address = {0};
    getsockname(connection->socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    connection->local = address.ss_family == AF_UNIX;
    connection->watchdog = timer_new(connection->loop, on_watchdog, connection);
    PQsetNoticeReceiver(made, on_notice, connection);
    struct pg_request *request = pg_request_new(on_identified, connection);
    pg_request_add(request, "SELECT pg_catalog.pg_backend_pid() AS pid", PG_PLAIN);
    pg_connection_send(connection, request);
}

struct pg_connection *pg_connection_open(uv_loop_t *loop, const struct pg_target *target,
                                         const struct pg_events *events, void *data)
{
    struct pg_connection *connection = memory_zeroed(1, sizeof *connection);
    *connection = (struct pg_connection){.loop = loop,
                                         .target = *target,
                                         .events = events,
                                         .data = data,
                                         .exchange.timeout_ms = target->timeout_ms,
                                         .exchange.lock_wait_ms = target->lock_wait_ms,
                                         .socket = -1};
    job_start(loop, connect_blocking, on_connected, connection);
    return connection;
}

bool pg_connection_is_idle(const struct pg_connection *connection)
{
    return connection->state == OPEN && !connection->exchange.request;
}

bool pg_connection_is_direct(const struct pg_connection *connection)
{
    return connection && connection->state == OPEN &&
           connection->exchange.session == PG_SESSION_OWN;
}

bool pg_connection_is_local(const struct pg_connection *connection)
{
    return connection->local;
}

const char *pg_connection_tls(const struct pg_connection *connection)
{
    return PQsslAttribute(connection->exchange.connection, "protocol");
}
