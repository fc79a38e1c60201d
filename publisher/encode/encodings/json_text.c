/* encoding: json. */
#include "publisher/encode/typed/writer.h"

#include "runtime/text.h"

#include <math.h>

static void add_label(struct writer *writer, const struct node *node)
{
    size_t first = writer->level->index == 0;
    if (writer_is_in(writer, NODE_RECORD))
        buffer_add(writer->out, node->label.data + first, node->label.size - first);
    else if (!first)
        buffer_add_char(writer->out, ',');
}

void writer_begin_json(struct writer *writer)
{
    add_label(writer, writer_next(writer));
    writer->level->index++;
}

/* A whole number gets a fraction, so that a reader without a schema takes it for a float too. */
static void add_real(struct buffer *out, const struct datum *datum)
{
    if (!isfinite(datum->real)) {
        buffer_add_text(out, isnan(datum->real) ? "\"NaN\""
                             : datum->real > 0  ? "\"Infinity\""
                                                : "\"-Infinity\"");
        return;
    }
    struct slice text = datum->text;
    buffer_add(out, text.data, text.size);
    if (!memchr(text.data, '.', text.size) && !memchr(text.data, 'e', text.size) &&
        !memchr(text.data, 'E', text.size))
        buffer_add_text(out, ".0");
}

static void put(struct writer *writer, const struct node *node, const struct datum *datum)
{
    struct buffer *out = writer->out;
    if (!datum && node->presence == PRESENCE_SPARSE)
        return;
    add_label(writer, node);
    if (!datum) {
        buffer_add_text(out, "null");
        return;
    }
    switch (node->form->kind) {
    case NODE_BOOL:
        buffer_add_text(out, datum->integer ? "true" : "false");
        break;
    case NODE_INT:
    case NODE_LONG:
        buffer_add_integer(out, datum->integer);
        break;
    case NODE_FLOAT:
    case NODE_DOUBLE:
        add_real(out, datum);
        break;
    case NODE_BYTES:
        buffer_add_char(out, '"');
        text_add_base64(out, datum->text);
        buffer_add_char(out, '"');
        break;
    default:
        text_add_json(out, datum->text);
    }
}

static size_t open_level(struct writer *writer, const struct node *node, size_t count)
{
    (void)count;
    add_label(writer, node);
    buffer_add_char(writer->out, node->form->kind == NODE_ARRAY ? '[' : '{');
    return 0;
}

static void close_level(struct writer *writer, const struct level *closed)
{
    buffer_add_char(writer->out, closed->node->form->kind == NODE_ARRAY ? ']' : '}');
}

const struct encoding_type ENCODING_TYPE_JSON = {"JSON", "application/json", put, open_level,
                                                 close_level};
