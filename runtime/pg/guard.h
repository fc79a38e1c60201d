/* Ends the sessions of a frozen process that the server cannot end by itself. Loop thread only.
 *
 * A backend that is sending a large result to a client that does not read holds its table locks,
 * and no statement timeout interrupts it. Over TCP, tcp_user_timeout ends it. A Unix socket has
 * nothing of the kind, so there one more session runs a loop in the server, which needs nothing
 * from the client. It knows the process's sessions by the advisory lock that the target's greeting
 * takes. */
#pragma once

#include "runtime/pg/connection.h"
#include "runtime/timer.h"

struct pg_guard;

/* `settled` is called when it is no longer starting. */
struct pg_guard *pg_guard_new(uv_loop_t *loop, const struct pg_target *target, callback_fn *settled,
                              void *data);
/* Starts it, if this connection of the process needs a guard and none is running. */
void pg_guard_cover(struct pg_guard *guard, const struct pg_connection *connection);
/* A request that is sent meanwhile would not be guarded. */
bool pg_guard_is_starting(const struct pg_guard *guard);
void pg_guard_free(struct pg_guard *guard);
