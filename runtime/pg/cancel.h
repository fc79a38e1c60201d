/* Cancels what a server is doing for a connection that is being given up.
 *
 * A backend does not notice that its client has gone while it waits for a lock or a synchronous
 * standby, and keeps its locks. No timeout of the server's ends the wait for a standby. A commit
 * whose wait is cancelled reports success without being safe, so the answer must never be read. */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>

/* Blocks for a moment at most. False if the server has not taken the request by then. */
bool pg_cancel(PGconn *connection);
