/* A throwaway PostgreSQL cluster on loopback, and plain SQL against it. */
#pragma once

#include "support/system.h"

#include <libpq-fe.h>

struct postgres {
    const char *folder;
    int port;
    const char *url;
    struct process process;
};

/* Makes a cluster in `folder`; as a copy of `original`, if that is given, which is faster. */
struct postgres postgres_make(const char *folder, const struct postgres *original);
/* Makes a streaming standby. */
struct postgres postgres_make_standby(const char *folder, const struct postgres *primary);
/* Adds lines to postgresql.conf. */
void postgres_configure(const struct postgres *postgres, const char *lines);
void postgres_start(struct postgres *postgres);
void postgres_stop(struct postgres *postgres);
/* Stops it with nothing flushed, so that it has to recover. */
void postgres_crash(struct postgres *postgres);
/* Runs one of PostgreSQL's client programs against it. */
const char *postgres_tool(const struct postgres *postgres, const char *program,
                          const char *arguments);

PGconn *db_connect(const char *url);
/* Runs statements, which must succeed. Returns the first value of the last, NULL for none. */
const char *db_run(PGconn *db, const char *sql);
