/* A PostgreSQL connection on the loop. It runs one request at a time, each under a deadline. Loop
 * thread only. Callbacks come from the loop, never from inside these functions. */
#pragma once

#include "runtime/pg/request.h"
#include "runtime/pg/target.h"

#include <uv.h>

struct pg_connection;

struct pg_events {
    /* It can take a request: once connected, and again after each request's `done`. */
    void (*idle)(struct pg_connection *connection, void *data);
    /* It failed, or never came up. An open request gets the same error just after this. The owner
     * must close the connection. */
    void (*lost)(struct pg_connection *connection, const struct error *error, void *data);
    /* Optional. */
    void (*notified)(const char *payload, void *data);
    /* Optional. The server has answered the request, and this takes it over: nothing else calls its
     * `done` or frees it. */
    void (*answered)(struct pg_request *request, void *data);
};

struct pg_connection *pg_connection_open(uv_loop_t *loop, const struct pg_target *target,
                                         const struct pg_events *events, void *data);
bool pg_connection_is_idle(const struct pg_connection *connection);
/* Has its next request drop the prepared statements first. */
void pg_connection_forget_statements(struct pg_connection *connection);
/* Whether the server's session is ours alone, with no pooler in between. */
bool pg_connection_is_direct(const struct pg_connection *connection);
/* Whether it goes through a Unix socket. */
bool pg_connection_is_local(const struct pg_connection *connection);
/* The version of TLS in use; NULL if none is. */
const char *pg_connection_tls(const struct pg_connection *connection);
/* Only when idle. A request with no statements is a heartbeat that runs no query. */
void pg_connection_send(struct pg_connection *connection, struct pg_request *request);
/* For a process that is about to exit without turning the loop again: cancels the open request, if
 * any, and blocks for a moment. False if the server does not answer. Close the connection next. */
bool pg_connection_cancel(struct pg_connection *connection);
/* At any time, also from a callback. An open request is dropped and cancelled, and no more events
 * come. */
void pg_connection_close(struct pg_connection *connection);
