/* One request's round trip in libpq's pipeline mode. It never waits: the caller moves the bytes.
 *
 * A session of our own has its settings pinned once and keeps prepared statements. Behind a pooler
 * nothing may be left on the session, so each transaction pins its settings for itself. */
#pragma once

#include "runtime/pg/prepared.h"
#include "runtime/pg/request.h"

enum pg_session_kind {
    PG_SESSION_UNKNOWN, /* just connected: statements go as they are */
    PG_SESSION_OWN,
    PG_SESSION_POOLED,
};

struct pg_exchange {
    PGconn *connection;
    enum pg_session_kind session;
    uint64_t timeout_ms;   /* the target's */
    uint64_t lock_wait_ms; /* the same */
    struct pg_prepared_set prepared;
    bool forgets; /* The next request first drops every prepared statement. */
    struct pg_request *request;
    struct pg_step *steps; /* what each expected result is for */
    size_t step_count;
    size_t step;
};

/* Adds the statement that pins the settings of the session, or of the transaction only. */
void pg_exchange_add_pin(const struct pg_exchange *exchange, struct pg_request *request,
                         uint64_t timeout_ms, bool local);
/* Queues the request in libpq. False if the connection has failed. */
bool pg_exchange_send(struct pg_exchange *exchange, struct pg_request *request);
/* Takes the results that have arrived. True once the request is answered in full. */
bool pg_exchange_receive(struct pg_exchange *exchange);
void pg_exchange_free(struct pg_exchange *exchange);
