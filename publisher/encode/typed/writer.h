/* Writes one value in some encoding, field by field, in the order of its schema. Pure logic. */
#pragma once

#include "publisher/encode/typed/node.h"

/* An envelope, a row, the six dimensions of an array, and a record in it. */
#define WRITER_DEPTH 10

/* A value. Which members count depends on its node's kind. */
struct datum {
    int64_t integer;
    double real;
    struct slice text; /* Also of a number or an instant, for the encodings that spell them. */
};

struct level {
    const struct node *node; /* NULL outside the root. */
    size_t index;            /* Of the next field or element. */
    size_t start;            /* For the encoding. */
};

struct writer {
    const struct encoding_type *type;
    struct buffer *out;
    const struct node *root;
    bool relaxed;        /* NOT NULL columns are written as optional. */
    bool needs_relaxing; /* One of them was null, so what has been written is of no use. */
    const char *refusal; /* What the encoding could not hold. */
    struct level *level;
    struct level levels[WRITER_DEPTH];
};

struct encoding_type {
    const char *name;
    const char *content_type;
    /* Each is called at the level that holds the node. No datum is a null. */
    void (*put)(struct writer *writer, const struct node *node, const struct datum *datum);
    size_t (*open)(struct writer *writer, const struct node *node, size_t count);
    void (*close)(struct writer *writer, const struct level *closed);

    /* The rest is for encodings whose schemas are kept in a registry. */

    const char *registry_type;
    struct slice frame; /* What a value starts with. Bytes 1 to 4 are left for the schema's id. */
    void (*add_schema)(struct buffer *out, const struct node *root, const char *topic,
                       bool relaxed);
    /* Optional: adds `schema` with what it has to keep of the subject's latest one. */
    void (*add_merged)(struct buffer *out, const char *schema, const char *latest);
    /* Optional: adds a framed value as it would have been written under the relaxed schema. */
    void (*add_relaxed)(struct buffer *out, const struct node *root, struct slice value);
};

extern const struct encoding_type ENCODING_TYPE_JSON, ENCODING_TYPE_AVRO, ENCODING_TYPE_PROTOBUF,
    ENCODING_TYPE_MSGPACK;

/* Starts a value at the end of `out`. */
static inline void writer_start(struct writer *writer, const struct encoding_type *type,
                                const struct node *root, struct buffer *out)
{
    writer->type = type;
    writer->out = out;
    writer->root = root;
    writer->refusal = NULL;
    writer->level = writer->levels;
    writer->levels[0] = (struct level){0};
    if (type->frame.size)
        buffer_add(out, type->frame.data, type->frame.size);
}

static inline bool writer_is_in(const struct writer *writer, enum node_kind kind)
{
    return writer->level->node && writer->level->node->form->kind == kind;
}

/* The node that is to be written next. */
static inline const struct node *writer_next(const struct writer *writer)
{
    const struct level *level = writer->level;
    if (!level->node)
        return writer->root;
    return &level->node->fields[writer_is_in(writer, NODE_ARRAY) ? 0 : level->index];
}

static inline void writer_put(struct writer *writer, const struct datum *datum)
{
    writer->type->put(writer, writer_next(writer), datum);
    writer->level->index++;
}

static inline void writer_null(struct writer *writer)
{
    writer_put(writer, NULL);
}

/* No text is a null. */
static inline void writer_text(struct writer *writer, struct slice text)
{
    writer_put(writer, text.data ? &(struct datum){.text = text} : NULL);
}

static inline void writer_integer(struct writer *writer, int64_t integer)
{
    writer_put(writer, &(struct datum){.integer = integer});
}

/* Opens an array of that many elements, or a record of that many fields. */
static inline void writer_open_node(struct writer *writer, const struct node *node, size_t count)
{
    size_t start = writer->type->open(writer, node, count);
    *++writer->level = (struct level){node, 0, start};
}

static inline void writer_open(struct writer *writer)
{
    const struct node *record = writer_next(writer);
    writer_open_node(writer, record, record->count);
}

static inline void writer_close(struct writer *writer)
{
    const struct level *closed = writer->level--;
    writer->type->close(writer, closed);
    writer->level->index++;
}

/* For JSON alone: begins the next field, whose text the caller then adds itself. */
void writer_begin_json(struct writer *writer);
