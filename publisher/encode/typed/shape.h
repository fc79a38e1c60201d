/* The columns of a row, and the schemas of its record. A table has a new shape after each change of
 * its columns. Pure logic. */
#pragma once

#include "publisher/encode/typed/columns.h"
#include "publisher/encode/typed/writer.h"

/* What a record needs from a schema registry. */
struct record_schemas {
    const struct encoding_type *encoding;
    const struct node *key; /* NULL if the key has no schema. */
    const struct node *value;
    bool relaxed;
    uint64_t fingerprint; /* Of the shape. */
};

struct shape {
    struct slice types;   /* A JSON object of the columns' types. */
    struct slice details; /* A JSON object of the key and the constraints; may be empty. */
    struct typed_column *columns;
    size_t column_count;
    size_t *key_columns; /* Indexes into `columns`. */
    size_t key_count;
    bool malformed;

    /* These are for the envelope to fill in. */
    struct node value;
    struct node key;
    struct record_schemas schemas[2]; /* As declared, and relaxed. */
};

/* The shapes that an outbox has met. Any thread may use them. */
struct shapes;

/* `complete` is called once for each new shape that is not malformed. */
struct shapes *shapes_new(void (*complete)(struct shape *shape, const void *data),
                          const void *data);
/* The shape lives, unchanged, until they are all freed. */
const struct shape *shapes_find(struct shapes *shapes, struct slice types, struct slice details);
void shapes_free(struct shapes *shapes);

bool shape_is(const struct shape *shape, struct slice types, struct slice details);
/* The index of the column of that quoted name, which is likely to be `hint`; else `column_count`.
 */
size_t shape_column(const struct shape *shape, struct slice quoted, size_t hint);
