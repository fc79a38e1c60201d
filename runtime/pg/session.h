/* A connection for code that may block: commands, and migration on its thread. It has the same
 * pinned settings and deadlines as any other, because it is one, on a loop that it turns itself. */
#pragma once

#include "runtime/pg/connection.h"

struct pg_session;

/* NULL on failure. The caller's `loop` turns only inside these functions, so its other handles, a
 * second session for one, are served while this one waits. */
struct pg_session *pg_session_open(uv_loop_t *loop, const struct pg_target *target,
                                   struct error *error);
/* Runs a request made with no callback. The request stays the caller's, to read and to free. */
bool pg_session_run(struct pg_session *session, struct pg_request *request, struct error *error);
/* Runs one statement with text parameters. Returns its result, to PQclear(), or NULL. */
PGresult *pg_session_query(struct pg_session *session, struct error *error, const char *sql,
                           size_t count, const char *const *parameters);
/* The same, for a statement whose result does not matter. */
bool pg_session_execute(struct pg_session *session, struct error *error, const char *sql);
/* Whether a notification has arrived, or does within that time. */
bool pg_session_await_notification(struct pg_session *session, uint64_t timeout_ms);
/* From a callback of the loop: makes the request that is being waited for fail with `error`. */
void pg_session_interrupt(struct pg_session *session, const struct error *error);
/* NULL once it has failed. For sending without waiting. */
struct pg_connection *pg_session_connection(const struct pg_session *session);
void pg_session_close(struct pg_session *session);

/* The `count` and `parameters` of pg_session_query(). */
#define PG_PARAMETERS(...)                                                                         \
    COUNT_OF(((const char *const[]){__VA_ARGS__})), (const char *const[])                          \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }
