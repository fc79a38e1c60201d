/* Which node stands for a column of each PostgreSQL type. Pure logic. */
#pragma once

#include "publisher/encode/typed/node.h"

enum dialect {
    DIALECT_PLAIN, /* What an encoding has no type for is PostgreSQL's text. */
    DIALECT_AVRO,  /* With Avro's logical types. */
    DIALECT_DEBEZIUM,
    DIALECT_COUNT
};

struct typed_column {
    char *quoted;  /* Its name in a stored state, as JSON. */
    char *name;    /* Its name in records. */
    char *type;    /* As format_type() spells it. */
    bool not_null; /* This and the rest are known only for format debezium. */
    char *initial; /* The expression of its default, if it is NOT NULL and has one. */
    char *labels;  /* Of an enum, between commas. */
};

/* Adds the column as a field of the record. `decimals` is an enum decimals, for Debezium's. */
struct node *columns_add(struct node *record, const struct typed_column *column,
                         enum dialect dialect, int decimals);
