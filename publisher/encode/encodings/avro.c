/* encoding: avro, in Confluent's framing. Every union is ["null", T]. Debian's libavro has no
 * logical types, and builds a tree for each value, so the few rules of the format are written here.
 */
#include "publisher/encode/encodings/binary.h"

#define FRAME_SIZE 5
#define BRANCH_NULL '\0'
#define BRANCH_VALUE '\2'

static void add_long(struct buffer *out, int64_t value)
{
    binary_add_varint(out, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

static void put(struct writer *writer, const struct node *node, const struct datum *datum)
{
    struct buffer *out = writer->out;
    if (node_is_optional(node, writer->relaxed))
        buffer_add_char(out, datum ? BRANCH_VALUE : BRANCH_NULL);
    else if (!datum && node->presence == PRESENCE_NOT_NULL)
        writer->needs_relaxing = true;
    else if (!datum)
        writer->refusal = "a null there";
    if (!datum)
        return;
    switch (node->form->kind) {
    case NODE_BOOL:
        buffer_add_char(out, (char)(datum->integer != 0));
        break;
    case NODE_FLOAT:
        binary_add_float(out, (float)datum->real);
        break;
    case NODE_DOUBLE:
        binary_add_double(out, datum->real);
        break;
    case NODE_STRING:
    case NODE_BYTES:
        add_long(out, (int64_t)datum->text.size);
        buffer_add(out, datum->text.data, datum->text.size);
        break;
    default:
        add_long(out, datum->integer);
    }
}

static size_t open_level(struct writer *writer, const struct node *node, size_t count)
{
    if (node_is_optional(node, writer->relaxed))
        buffer_add_char(writer->out, BRANCH_VALUE);
    if (node->form->kind == NODE_ARRAY && count)
        add_long(writer->out, (int64_t)count);
    return 0;
}

static void close_level(struct writer *writer, const struct level *closed)
{
    if (closed->node->form->kind == NODE_ARRAY)
        add_long(writer->out, 0);
}

static void copy(struct buffer *out, const char **at, size_t size)
{
    memcpy(buffer_room(out, size), *at, size);
    out->size += size;
    *at += size;
}

/* Copies a long, and returns it if it is not negative. */
static size_t copy_long(struct buffer *out, const char **at)
{
    uint64_t value = 0;
    for (unsigned shift = 0, more = 0x80; more; shift += 7) {
        value |= (uint64_t)(**at & 0x7f) << shift;
        more = (unsigned char)**at & 0x80;
        copy(out, at, 1);
    }
    return (size_t)(value >> 1);
}

/* The bytes are ones that put() has written, so they are trusted. */
static void relax(struct buffer *out, const struct node *node, const char **at)
{
    if (node->presence == PRESENCE_NOT_NULL)
        buffer_add_char(out, BRANCH_VALUE);
    else if (node->presence != PRESENCE_ALWAYS && copy_long(out, at) == 0)
        return;
    switch (node->form->kind) {
    case NODE_FLOAT:
        copy(out, at, sizeof(float));
        break;
    case NODE_DOUBLE:
        copy(out, at, sizeof(double));
        break;
    case NODE_STRING:
    case NODE_BYTES:
        copy(out, at, copy_long(out, at));
        break;
    case NODE_RECORD:
        for (size_t i = 0; i < node->count; i++)
            relax(out, &node->fields[i], at);
        break;
    case NODE_ARRAY:
        for (size_t count; (count = copy_long(out, at));)
            while (count--)
                relax(out, node->fields, at);
        break;
    default:
        copy_long(out, at);
    }
}

static void add_relaxed(struct buffer *out, const struct node *root, struct slice value)
{
    copy(out, &value.data, FRAME_SIZE);
    relax(out, root, &value.data);
}

const struct encoding_type ENCODING_TYPE_AVRO = {"Avro",
                                                 "application/avro",
                                                 put,
                                                 open_level,
                                                 close_level,
                                                 .registry_type = "AVRO",
                                                 .frame = {"\0\0\0\0\0", FRAME_SIZE},
                                                 .add_schema = avro_add_schema,
                                                 .add_relaxed = add_relaxed};
