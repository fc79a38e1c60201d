/* A schema, as a tree. An envelope describes its records with one, and an encoding writes both the
 * values and the schema's text from it. Pure logic. */
#pragma once

#include "runtime/buffer.h"

/* What every encoding can hold. */
enum node_kind {
    NODE_BOOL,
    NODE_INT,
    NODE_LONG,
    NODE_FLOAT,
    NODE_DOUBLE,
    NODE_STRING,
    NODE_BYTES,
    NODE_INSTANT, /* Microseconds since 1970, in UTC. */
    NODE_RECORD,
    NODE_ARRAY, /* Its one field describes the elements. */
};

/* How a column's value is made from PostgreSQL's text for it. */
enum reading {
    READ_TEXT,
    READ_JSON, /* The JSON itself, as a string. */
    READ_BOOL,
    READ_INTEGER,
    READ_REAL,
    READ_HEX,
    READ_BITS,
    READ_DECIMAL,      /* The unscaled integer at the node's scale, in two's complement. */
    READ_DECIMAL_TEXT, /* With Java's names for NaN and the infinities. */
    READ_SCALED,       /* A record of the scale and the unscaled integer. */
    READ_DAYS,
    READ_TIME,
    READ_TIMESTAMP,
    READ_ZONED_TIME,
    READ_ZONED_TIMESTAMP,
    READ_INTERVAL,
    READ_POINT,
};

/* One way to represent values. */
struct form {
    enum node_kind kind;
    enum reading reading;
    const char *logical; /* Avro's logical type, or NULL. */
    const char *connect; /* Kafka Connect's name for the type, or NULL. */
    bool in_milliseconds;
    bool has_infinity; /* It has Debezium's values for infinite times. */
    bool is_short;     /* An integer of 16 bits. */
};

enum presence {
    PRESENCE_ALWAYS,
    PRESENCE_OPTIONAL,
    PRESENCE_SPARSE,   /* Optional, and JSON leaves it out when it is null. */
    PRESENCE_NOT_NULL, /* A NOT NULL column. It is optional in the relaxed variant of a schema. */
};

struct node {
    const struct form *form;
    enum presence presence;
    struct slice name;
    struct slice label; /* ,"name": */
    char *identifier;   /* The name as Avro and Protobuf allow it. */
    uint32_t number;    /* In Protobuf. */
    int precision;      /* Of a decimal, a time or a bit string; -1 if none is declared. */
    int scale;
    bool is_money;
    char *parameters; /* Kafka Connect's, as a JSON object; may be NULL. */
    char *initial;    /* The default of a NOT NULL column, as Avro's JSON; may be NULL. */
    /* Of a record. Without a dot it is in the topic's namespace. */
    const char *type_name;
    struct node *fields;
    size_t count;
};

extern const struct form FORM_BOOL, FORM_INT, FORM_LONG, FORM_DOUBLE, FORM_STRING, FORM_BYTES,
    FORM_INSTANT, FORM_UUID, FORM_RECORD, FORM_ARRAY;

/* A field of an envelope. */
struct field_spec {
    const char *name;
    const struct form *form;
    enum presence presence;
};

/* The field is valid until the next one is added to that parent. */
struct node *node_add(struct node *parent, struct slice name, const struct form *form,
                      enum presence presence);
void node_add_all(struct node *parent, const struct field_spec *specs, size_t count);
/* Gives a record of columns identifiers that differ, and numbers that depend only on their names.
 * So a column keeps its number when others come and go, and in every table that has it. */
void node_number_columns(struct node *record);
void node_free(struct node *node);

/* Adds the text with _ for each character that an identifier cannot have. */
void node_add_identifier(struct buffer *out, struct slice text);
/* Adds the namespace of a topic's schemas. */
void node_add_namespace(struct buffer *out, const char *topic);

static inline bool node_is_optional(const struct node *node, bool relaxed)
{
    return node->presence != PRESENCE_ALWAYS && (relaxed || node->presence != PRESENCE_NOT_NULL);
}
