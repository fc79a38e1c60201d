/* Real Debezium on a standalone Kafka Connect, with its outbox event router or without. */
#pragma once

#include "support/postgres.h"

struct debezium {
    const char *folder;
    const struct postgres *postgres; /* with wal_level = logical */
    const char *brokers;
    const char *table;     /* in schema public; it also names the slot and the publication */
    const char *connector; /* further lines of the connector's properties */
    const char *worker;    /* and of the worker's */
    const char *jvm;
    /* Optional: it sends the change events of these tables, between commas, as JSON without
     * schemas. `table` then names only the slot and the publication. */
    const char *captured;
};

/* Starts it, and returns once it streams. */
struct process debezium_start(const struct debezium *debezium);
