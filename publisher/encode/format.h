/* What a format is given, and what it makes: one row's value and headers. Pure logic. */
#pragma once

#include "publisher/encode/encoded.h"
#include "publisher/encode/typed/shape.h"
#include "publisher/encode/typed/values.h"
#include "runtime/pg/result.h"
#include "runtime/record.h"
#include "schema/mapping.h"

/* A state value's name, ready to write: ,"name": */
struct state_member {
    char *prefix;
    size_t prefix_size;
    const struct field *field;
};

/* What is worked out once for an outbox. */
struct encoder {
    const struct outbox_settings *outbox;
    const struct mapping *mapping;
    const struct format_type *format;
    int compression;
    size_t max_record;
    struct state_member *members;
    size_t member_count;
    char *source; /* of a CloudEvent */

    /* For the entity formats. */
    const struct encoding_type *encoding;
    bool is_typed; /* The state is written value by value, and not as the JSON that it is. */
    struct shapes *shapes;
    const struct shape *untyped; /* It has the envelope, and no columns. */
};

struct row {
    const struct encoder *encoder;
    const PGresult *result;
    int index;
    struct slice sequence; /* the id, as text */
    struct slice event_id; /* as text */
};

struct draft {
    struct buffer headers;
    struct buffer text; /* for a format that writes the value itself */
    struct slice value; /* into the row or `text`; no value makes a tombstone */
    struct buffer scratch;
    struct flaw flaw;

    /* A format that uses these sets them for every row. They are as in a record. */
    struct slice key; /* Without one, the row's is used. */
    const struct record_schemas *schemas;
    bool deletes;

    /* For envelope.c. */
    const struct shape *shape;
    struct writer writer;
    struct workspace space;
    size_t own_headers; /* Where they start, after those for the tombstone. */
    struct buffer key_text, escaped_key, state, values;
    struct slice state_text;
};

/* A record as a topic has it, with its value expanded. */
struct published {
    struct slice value;
    struct slice (*header)(const void *source, const char *name);
    const void *source;
};

/* What a record says of an entity. The slices point into the record; free `id`. */
struct entity_event {
    struct buffer id;
    struct slice type;
    bool is_deleted;
    struct slice state;
    struct slice state_text;
};

struct format_type {
    /* Adds headers and sets the value, or else sets the flaw and returns false. */
    bool (*write)(const struct row *row, struct draft *draft);
    /* For the entity formats: the reverse, which is false for a record of another format. */
    bool (*read)(const struct published *record, struct entity_event *event);
    bool has_state_text; /* Its records carry the values that JSON cannot hold exactly. */
    /* Optional: adds a state column's name as it appears in events. */
    void (*name)(struct buffer *out, struct slice column);
    /* For the entity formats: fills in the schemas of the shape's value and, if it has one, key. */
    void (*describe)(const struct encoder *encoder, struct shape *shape);
};

extern const struct format_type FORMAT_TYPE_EVENTS;
extern const struct format_type FORMAT_TYPE_JSON;
extern const struct format_type FORMAT_TYPE_RAYTREE;
extern const struct format_type FORMAT_TYPE_RAYTREE_MSGPACK;
extern const struct format_type FORMAT_TYPE_CLOUDEVENTS;
extern const struct format_type FORMAT_TYPE_DEBEZIUM;

/* Sets the format of an encoder whose outbox is set. It must stay where it is from then on. */
void format_choose(struct encoder *encoder);
void draft_free(struct draft *draft);

static inline struct slice row_value(const struct row *row, enum role role)
{
    int column = row->encoder->mapping->columns[role];
    return column ? pg_value(row->result, row->index, column) : (struct slice){0};
}

static inline int64_t row_id(const struct row *row)
{
    return pg_decode_integer(pg_value(row->result, row->index, COLUMN_ID));
}

static inline void draft_header(struct draft *draft, const char *name, struct slice value)
{
    record_add_header(&draft->headers, slice_of(name), value);
}
