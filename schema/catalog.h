/* A table as the live catalog has it. Reading it takes no lock that a writer could wait for. */
#pragma once

#include "runtime/pg/request.h"
#include "runtime/pg/session.h"
#include "schema/name.h"

struct catalog_column {
    char *name;
    char *type; /* as the server spells it */
    unsigned base_type;
    bool not_null;
    bool generated;
    bool always_identity;
    char *default_sql;
    char *sequence; /* as SQL; NULL if it draws from none */
    bool sequence_in_order;
    bool sequence_readable;
};

struct catalog_index {
    char *table; /* as SQL */
    bool on_partition;
    char *sql_name;
    char *name;
    struct list key; /* its columns; "" for an expression */
    char *columns;   /* the same, quoted, between ", "; NULL unless it is a B-tree */
    char *predicate; /* as the server spells it; NULL if it is not partial */
    bool valid;
    bool unique;
    bool primary;
};

struct catalog_trigger {
    char *name;
    char *body; /* of its function */
    bool enabled;
};

struct catalog_table {
    unsigned oid;
    char kind; /* pg_class.relkind; 0 if there is no such table */
    bool unlogged;
    bool row_security;
    bool may_select, may_update, may_delete;
    char *role;
    char *options;
    struct catalog_column *columns;
    size_t column_count;
    struct catalog_index *indexes; /* its own, and then each partition's in turn */
    size_t index_count;
    struct list partitions; /* the leaves, as SQL */
    struct catalog_trigger *triggers;
    size_t trigger_count;
    struct list
        taken_names; /* Those that a new index cannot have. Only a migration looks for them. */
};

#define CATALOG_STATEMENTS 4

/* Adds CATALOG_STATEMENTS statements, and reads their results from index `first` on. */
void catalog_ask(struct pg_request *request, const struct table_name *name);
void catalog_read(struct catalog_table *table, const struct pg_request *request, size_t first);
/* Both, for code that may block. */
bool catalog_inspect(struct catalog_table *table, struct pg_session *session,
                     const struct table_name *name, struct error *error);
void catalog_free(struct catalog_table *table);

/* NULL if there is none. */
const struct catalog_column *catalog_column(const struct catalog_table *table, const char *name);
const struct catalog_trigger *catalog_trigger(const struct catalog_table *table, const char *name);
/* Whether a valid B-tree over all rows starts with that column. */
bool catalog_has_index_on(const struct catalog_table *table, const char *column);
/* Whether an interrupted build has left the index. An invalid index of a partitioned table only
 * lacks parts. */
bool catalog_index_is_unfinished(const struct catalog_table *table,
                                 const struct catalog_index *index);
/* Whether a valid unique index over all rows has that column alone. */
bool catalog_is_unique(const struct catalog_table *table, const char *column);
/* Fails unless it is a table whose rows survive a crash. */
bool catalog_check_durable(const struct catalog_table *table, const struct table_name *name,
                           struct error *error);
