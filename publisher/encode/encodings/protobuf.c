/* encoding: protobuf, in Confluent's framing. A null is a field that is left out, and an array is a
 * message of one repeated field, so that an empty one differs from a null. The C libraries need
 * generated code for each schema, so the wire format is written here. */
#include "publisher/encode/encodings/binary.h"

enum wire { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_SIZED = 2, WIRE_32_BITS = 5 };

/* The range of google.protobuf.Timestamp. */
#define YEAR_1 INT64_C(-62135596800)
#define YEAR_10000 INT64_C(253402300800)

static void add_tag(struct buffer *out, uint32_t number, enum wire wire)
{
    binary_add_varint(out, (uint64_t)number << 3 | wire);
}

/* Returns where the message's fields start. One byte is left for its size. */
static size_t begin_message(struct buffer *out, uint32_t number)
{
    add_tag(out, number, WIRE_SIZED);
    buffer_add_char(out, 0);
    return out->size;
}

static void end_message(struct buffer *out, size_t start)
{
    char size[MAX_VARINT];
    size_t more = binary_put_varint(size, out->size - start) - 1;
    if (more) {
        buffer_room(out, more);
        memmove(out->data + start + more, out->data + start, out->size - start);
        out->size += more;
    }
    memcpy(out->data + start - 1, size, more + 1);
}

static void put_instant(struct writer *writer, uint32_t number, int64_t microseconds)
{
    int64_t fraction = microseconds % 1000000;
    int64_t seconds = microseconds / 1000000 - (fraction < 0);
    if (seconds < YEAR_1 || seconds >= YEAR_10000)
        writer->refusal = "a time outside the years 1 to 9999";
    size_t start = begin_message(writer->out, number);
    add_tag(writer->out, 1, WIRE_VARINT);
    binary_add_varint(writer->out, (uint64_t)seconds);
    add_tag(writer->out, 2, WIRE_VARINT);
    binary_add_varint(writer->out, (uint64_t)(fraction < 0 ? fraction + 1000000 : fraction) * 1000);
    end_message(writer->out, start);
}

static void put(struct writer *writer, const struct node *node, const struct datum *datum)
{
    struct buffer *out = writer->out;
    if (!datum) {
        if (writer_is_in(writer, NODE_ARRAY))
            writer->refusal = "a null in an array";
        return;
    }
    switch (node->form->kind) {
    case NODE_FLOAT:
        add_tag(out, node->number, WIRE_32_BITS);
        binary_add_float(out, (float)datum->real);
        break;
    case NODE_DOUBLE:
        add_tag(out, node->number, WIRE_64_BITS);
        binary_add_double(out, datum->real);
        break;
    case NODE_STRING:
    case NODE_BYTES:
        add_tag(out, node->number, WIRE_SIZED);
        binary_add_varint(out, datum->text.size);
        buffer_add(out, datum->text.data, datum->text.size);
        break;
    case NODE_INSTANT:
        put_instant(writer, node->number, datum->integer);
        break;
    default:
        add_tag(out, node->number, WIRE_VARINT);
        binary_add_varint(out, (uint64_t)datum->integer);
    }
}

static size_t open_level(struct writer *writer, const struct node *node, size_t count)
{
    (void)count;
    return writer->level->node ? begin_message(writer->out, node->number) : 0;
}

static void close_level(struct writer *writer, const struct level *closed)
{
    if (writer->level->node)
        end_message(writer->out, closed->start);
}

/* The frame's last byte says that the value is the schema's first message. */
const struct encoding_type ENCODING_TYPE_PROTOBUF = {"Protobuf",
                                                     "application/protobuf",
                                                     put,
                                                     open_level,
                                                     close_level,
                                                     .registry_type = "PROTOBUF",
                                                     .frame = {"\0\0\0\0\0\0", 6},
                                                     .add_schema = protobuf_add_schema,
                                                     .add_merged = protobuf_add_merged};
