/* A few connections, opened as they are needed, behind one queue. Loop thread only.
 *
 * Requests that wait for locks cannot use the pool up. A request waits the usual two seconds only
 * while that leaves a connection for the others. Otherwise it gives up within milliseconds, and the
 * pool sends it once more a little later, behind all new work. So requests may be answered out of
 * order, and the caller sees SQLSTATE 55P03 only for a lock that lasts. It should then back off.
 *
 * Nor can slow requests. One that is slow on the last connection is cut short, and sent again when
 * another is free as well.
 *
 * An `urgent` request takes any idle connection, or else one more that is kept for such requests.
 * It must not touch a table that the application can lock.
 *
 * The pool logs the database's outages. During one, requests wait for the next attempt to connect
 * and fail with it, so a caller may try again at once without spinning. */
#pragma once

#include "runtime/outage.h"
#include "runtime/pg/connection.h"

struct pg_pool;

struct pg_pool *pg_pool_new(uv_loop_t *loop, const struct pg_target *target, size_t size);
/* Takes the request. Its `done` is never called from inside this function. */
void pg_pool_send(struct pg_pool *pool, struct pg_request *request);
/* Another connection has died, so the idle ones probably have too. This closes them: each would
 * take a deadline to show it. */
void pg_pool_distrust(struct pg_pool *pool);
/* Many of the prepared statements will not be used again, so all are dropped. */
void pg_pool_forget_statements(struct pg_pool *pool);
/* Whether the last connection was direct, not through a pooler. */
bool pg_pool_is_direct(const struct pg_pool *pool);
/* How many connections it has lost. */
uint64_t pg_pool_losses(const struct pg_pool *pool);
/* Begins an outage that another connection has met. The pool's next answer ends it. */
void pg_pool_report(struct pg_pool *pool, const struct error *error);
const struct outage *pg_pool_outage(const struct pg_pool *pool);
/* For a process that is about to exit with requests open: cancels them, so that no backend is left
 * holding locks. It blocks for a moment. No request is sent or answered after it. */
void pg_pool_abandon(struct pg_pool *pool);
/* Drops open requests without calling them back. Not from inside a request's `done`. */
void pg_pool_free(struct pg_pool *pool);
