/* A table as it should be. */
#pragma once

#include "schema/catalog.h"
#include "schema/outbox.h"

enum column_need {
    COLUMN_ESSENTIAL, /* a table without it is not of this layout, and is left alone */
    COLUMN_REQUIRED,  /* added if it is missing */
    COLUMN_OPTIONAL,  /* added if possible; a RayTree table works without it */
};

#define TIMESTAMPTZ "timestamp with time zone"

/* As a column's default: it numbers the rows, without being their key. */
extern const char MODEL_COUNTER[];

/* A column, to be added to a model. */
struct column {
    const char *name;
    const char *type; /* as the server spells it */
    const char *default_sql;
    bool not_null;
    enum column_need need;
};

struct model_column {
    char *name;
    char *type;
    char *default_sql; /* may be NULL */
    bool not_null;
    bool identity;
    bool rewrites; /* its default differs for each row, so old rows go without */
    enum column_need need;
};

struct model_index {
    char *columns;     /* quoted, between ", " */
    char *predicate;   /* may be NULL */
    char *name_suffix; /* set if only its name can tell what its predicate is */
    bool unique;
};

struct model {
    const struct table_name *name;
    const char *purpose;    /* for messages */
    bool ours;              /* we may create it, and tune its vacuuming */
    bool is_queue;          /* an outbox, whose first column is its primary key */
    bool grows;             /* further columns are expected */
    const char *key;        /* the primary key's columns, unless a column says that it is the key */
    bool has_positions;     /* It needs POSITION_COLUMN. */
    const char *created_at; /* SQL that orders the rows which are older than that column; or NULL */
    struct list used;       /* further columns that the settings name */
    struct model_column *columns;
    size_t column_count;
    struct model_index *indexes;
    size_t index_count;
};

/* What every outbox of its layout has. `table` is the one that is there, or a zeroed one. */
void model_of_layout(struct model *model, const struct outbox_settings *outbox,
                     const struct catalog_table *table);
/* `types` gives the server's spelling of each type in entity.state. */
void model_of_outbox(struct model *model, const struct outbox_settings *outbox,
                     const struct catalog_table *table, const struct pairs *types);
void model_of_source(struct model *model, const struct outbox_settings *outbox,
                     const struct pairs *types);
void model_free(struct model *model);

void model_add(struct model *model, struct column column);
void model_add_all(struct model *model, const struct column *columns, size_t count);
/* Takes both. `predicate` may be NULL. */
void model_add_index(struct model *model, char *columns, char *predicate);
const struct model_column *model_column(const struct model *model, const char *name);
/* "state_" and the name, for the caller to free. */
char *model_state_column(const char *written);
