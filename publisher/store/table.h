/* An outbox table as it was last opened, for the files of this folder. Its progress is kept in
 * receipts, or in the rows themselves. Loop thread only. */
#pragma once

#include "publisher/encode/encoder.h"
#include "publisher/store/database.h"
#include "schema/statements.h"

/* What the next tending of the receipts is told. */
struct tending {
    int64_t top;         /* The highest id that a receipt is known to name. */
    int64_t own_changes; /* The rows that this store has deleted or scrubbed since the last. */
    bool has_purged;
    int64_t purged_through;
};

struct table {
    struct store store;
    struct database *database;
    const struct outbox_settings *settings;
    size_t max_record;
    uint64_t purge_batch_size;

    /* Opening sets these, */
    unsigned oid;
    int64_t columns; /* A hash. */
    bool outranks;   /* The table's owner must not borrow the sidecar's rights. */
    struct mapping mapping;
    struct statements statements;
    struct encoder encoder;
    /* and taking the lease and the first read set these. */
    int64_t epoch;
    int64_t files; /* It changes when the table is emptied. */
    struct tending tending;

    struct store_place *places; /* The last that were located. */
};

struct pg_request *table_request(struct store *store, struct store_call *call,
                                 database_take_fn *take, const char *doing);
/* Adds what must come before a statement that writes to the table. */
void table_add_guard(const struct table *table, struct pg_request *request);
/* Binds the outbox, the owner and the epoch. */
void table_bind_lease(const struct table *table, struct pg_request *request);
/* Binds the outbox and its mapping. */
void table_bind_mapping(const struct table *table, struct pg_request *request);
void table_add_prune(const struct table *table, struct pg_request *request, int64_t first,
                     int64_t last);
/* Frees what opening has made. */
void table_close(struct table *table);
