/* encoding: msgpack. A record is a map by the names of its fields. */
#include "publisher/encode/typed/writer.h"

#include <msgpack.h>

static int add_bytes(void *out, const char *bytes, size_t size)
{
    buffer_add(out, bytes, size);
    return 0;
}

static void pack_text(msgpack_packer *packer, struct slice text)
{
    msgpack_pack_str(packer, text.size);
    msgpack_pack_str_body(packer, text.data, text.size);
}

static msgpack_packer begin(struct writer *writer, const struct node *node)
{
    msgpack_packer packer = {writer->out, add_bytes};
    if (writer_is_in(writer, NODE_RECORD))
        pack_text(&packer, node->name);
    return packer;
}

static void pack_instant(msgpack_packer *packer, int64_t microseconds)
{
    int64_t fraction = microseconds % 1000000;
    msgpack_timestamp instant = {microseconds / 1000000 - (fraction < 0),
                                 (uint32_t)(fraction < 0 ? fraction + 1000000 : fraction) * 1000};
    msgpack_pack_timestamp(packer, &instant);
}

static void put(struct writer *writer, const struct node *node, const struct datum *datum)
{
    msgpack_packer packer = begin(writer, node);
    if (!datum) {
        msgpack_pack_nil(&packer);
        return;
    }
    switch (node->form->kind) {
    case NODE_BOOL:
        (datum->integer ? msgpack_pack_true : msgpack_pack_false)(&packer);
        break;
    case NODE_INT:
    case NODE_LONG:
        msgpack_pack_int64(&packer, datum->integer);
        break;
    case NODE_FLOAT:
        msgpack_pack_float(&packer, (float)datum->real);
        break;
    case NODE_DOUBLE:
        msgpack_pack_double(&packer, datum->real);
        break;
    case NODE_BYTES:
        msgpack_pack_bin(&packer, datum->text.size);
        msgpack_pack_bin_body(&packer, datum->text.data, datum->text.size);
        break;
    case NODE_INSTANT:
        pack_instant(&packer, datum->integer);
        break;
    default:
        pack_text(&packer, datum->text);
    }
}

static size_t open_level(struct writer *writer, const struct node *node, size_t count)
{
    msgpack_packer packer = begin(writer, node);
    (node->form->kind == NODE_ARRAY ? msgpack_pack_array : msgpack_pack_map)(&packer, count);
    return 0;
}

static void close_level(struct writer *writer, const struct level *closed)
{
    (void)writer;
    (void)closed;
}

const struct encoding_type ENCODING_TYPE_MSGPACK = {"MessagePack", "application/vnd.msgpack", put,
                                                    open_level, close_level};
