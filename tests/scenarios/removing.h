/* What the scenarios about `uninstall` and `migrate --prune` share. */
#pragma once

#include "scenarios/world.h"

/* The database's schema, less what pg_dump makes up anew each time. `flags` are further ones. */
const char *dump_schema(struct world *w, const char *flags);
/* The number of pgcrier's triggers on the table. */
int64_t triggers_on(struct world *w, const char *table);
/* Starts a transaction on a connection of its own, which the caller ends. */
PGconn *begin_with(struct world *w, const char *statements);
