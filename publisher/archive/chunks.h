/* Sizes the chunks of a job that locks the application's rows, so that writers never wait long and
 * the job still gets through where they hold many. It blocks. */
#pragma once

#include "runtime/pg/session.h"

struct chunks {
    struct pg_session *session;
    struct log *log;
    const char *table; /* For the log. */
    uint64_t most;
    uint64_t size; /* Start with 0. */
};

/* Sizes the next chunk after one that took that long, or that did not get its locks. */
void chunks_adapt(struct chunks *chunks, bool got_locks, uint64_t took_ms);
/* Runs a statement, whose $1 is the chunk's size and whose $2 is `argument` unless that is NULL,
 * until it gets its locks. Returns its result, to PQclear(), or NULL. */
PGresult *chunks_run(struct chunks *chunks, const char *sql, const char *argument,
                     struct error *error);
