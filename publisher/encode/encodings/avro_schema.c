/* A tree as an Avro schema. Kafka Connect's types are annotated as Confluent's converter does. */
#include "publisher/encode/encodings/binary.h"

#include "runtime/list.h"

struct printer {
    struct buffer *out;
    char *space;
    bool relaxed;
    struct list defined; /* The full names of the records so far. */
};

static const char *const TYPE_NAMES[] = {
    [NODE_BOOL] = "boolean", [NODE_INT] = "int",       [NODE_LONG] = "long",
    [NODE_FLOAT] = "float",  [NODE_DOUBLE] = "double", [NODE_STRING] = "string",
    [NODE_BYTES] = "bytes",  [NODE_INSTANT] = "long"};

static void add_node(struct printer *printer, const struct node *node);

static void add_primitive(struct buffer *out, const struct node *node, const char *initial)
{
    const struct form *form = node->form;
    if (!form->logical && !form->connect && !form->is_short && !initial) {
        buffer_format(out, "\"%s\"", TYPE_NAMES[form->kind]);
        return;
    }
    buffer_format(out, "{\"type\":\"%s\"", TYPE_NAMES[form->kind]);
    /* 64 is what Confluent's converter says of a decimal whose precision it does not know. */
    if (form->reading == READ_DECIMAL)
        buffer_format(out, ",\"scale\":%d,\"precision\":%d", node->scale,
                      node->precision > 0 ? node->precision : 64);
    if (form->connect)
        buffer_add_text(out, ",\"connect.version\":1");
    if (node->parameters)
        buffer_format(out, ",\"connect.parameters\":%s", node->parameters);
    if (initial)
        buffer_format(out, ",\"connect.default\":%s", initial);
    if (form->connect)
        buffer_format(out, ",\"connect.name\":\"%s\"", form->connect);
    if (form->is_short)
        buffer_add_text(out, ",\"connect.type\":\"int16\"");
    if (form->logical)
        buffer_format(out, ",\"logicalType\":\"%s\"", form->logical);
    buffer_add_char(out, '}');
}

static void add_fields(struct printer *printer, const struct node *record)
{
    for (size_t i = 0; i < record->count; i++) {
        const struct node *field = &record->fields[i];
        buffer_format(printer->out, "%s{\"name\":\"%s\",\"type\":", i ? "," : "",
                      field->identifier);
        add_node(printer, field);
        const char *initial = node_is_optional(field, printer->relaxed) ? "null" : field->initial;
        if (initial)
            buffer_format(printer->out, ",\"default\":%s", initial);
        buffer_add_char(printer->out, '}');
    }
}

static void add_record(struct printer *printer, const struct node *node)
{
    char *name = strchr(node->type_name, '.')
                     ? memory_text(node->type_name)
                     : memory_format("%s.%s", printer->space, node->type_name);
    const char *dot = strrchr(name, '.');
    if (list_has(&printer->defined, name)) {
        buffer_format(printer->out, "\"%s\"", name);
    } else {
        list_add(&printer->defined, name);
        buffer_format(printer->out,
                      "{\"type\":\"record\",\"name\":\"%s\",\"namespace\":\"%.*s\",\"fields\":[",
                      dot + 1, (int)(dot - name), name);
        add_fields(printer, node);
        buffer_format(printer->out, "],\"connect.name\":\"%s\"}", name);
    }
    free(name);
}

static void add_node(struct printer *printer, const struct node *node)
{
    bool optional = node_is_optional(node, printer->relaxed);
    buffer_add_text(printer->out, optional ? "[\"null\"," : "");
    if (node->form->kind == NODE_RECORD) {
        add_record(printer, node);
    } else if (node->form->kind == NODE_ARRAY) {
        buffer_add_text(printer->out, "{\"type\":\"array\",\"items\":");
        add_node(printer, node->fields);
        buffer_add_char(printer->out, '}');
    } else {
        add_primitive(printer->out, node, optional ? NULL : node->initial);
    }
    buffer_add_text(printer->out, optional ? "]" : "");
}

void avro_add_schema(struct buffer *out, const struct node *root, const char *topic, bool relaxed)
{
    struct buffer space = {0};
    node_add_namespace(&space, topic);
    struct printer printer = {out, buffer_take(&space), relaxed};
    add_node(&printer, root);
    free(printer.space);
    list_free(&printer.defined);
}
