/* A tree as a .proto file. It is proto2, in which every field can tell a null from a zero. */
#include "publisher/encode/encodings/binary.h"

#include "runtime/list.h"

#include <ctype.h>

#define TIMESTAMP "google.protobuf.Timestamp"

static const char *const TYPE_NAMES[] = {
    [NODE_BOOL] = "bool",   [NODE_INT] = "int32",      [NODE_LONG] = "int64",
    [NODE_FLOAT] = "float", [NODE_DOUBLE] = "double",  [NODE_STRING] = "string",
    [NODE_BYTES] = "bytes", [NODE_INSTANT] = TIMESTAMP};

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* For the caller to free. */
static char *type_name(const struct node *node)
{
    bool is_array = node->form->kind == NODE_ARRAY;
    const struct node *item = is_array ? node->fields : node;
    const char *name =
        item->form->kind == NODE_RECORD ? last_part(item->type_name) : TYPE_NAMES[item->form->kind];
    if (!is_array)
        return memory_text(name);
    name = last_part(name);
    return memory_format("%c%sList", toupper((unsigned char)*name), name + 1);
}

/* `messages` maps each message's name to the lines of its fields. */
static void collect(struct pairs *messages, const struct node *node)
{
    char *name = type_name(node);
    struct buffer lines = {0};
    bool is_new = node->form->kind >= NODE_RECORD && !pairs_get(messages, name);
    for (size_t i = 0; is_new && i < node->count; i++) {
        const struct node *field = &node->fields[i];
        char *type = type_name(field);
        buffer_format(&lines, "  %s %s %s = %u;\n",
                      node->form->kind == NODE_ARRAY ? "repeated" : "optional", type,
                      field->identifier, field->number);
        free(type);
    }
    if (is_new)
        pairs_set(messages, name, buffer_text(&lines));
    for (size_t i = 0; is_new && i < node->count; i++)
        collect(messages, &node->fields[i]);
    buffer_free(&lines);
    free(name);
}

static void add_messages(struct buffer *out, const struct pairs *messages)
{
    bool has_instant = false;
    for (size_t i = 0; i < messages->count; i++)
        has_instant = has_instant || strstr(messages->items[i].value, TIMESTAMP);
    buffer_add_text(out, has_instant ? "\nimport \"google/protobuf/timestamp.proto\";\n" : "");
    for (size_t i = 0; i < messages->count; i++)
        buffer_format(out, "\nmessage %s {\n%s}\n", messages->items[i].name,
                      messages->items[i].value);
}

void protobuf_add_schema(struct buffer *out, const struct node *root, const char *topic,
                         bool relaxed)
{
    (void)relaxed;
    struct pairs messages = {0};
    collect(&messages, root);
    buffer_add_text(out, "syntax = \"proto2\";\npackage ");
    node_add_namespace(out, topic);
    buffer_add_text(out, ";\n");
    add_messages(out, &messages);
    pairs_free(&messages);
}

/* Whether the lines declare a field with the name of this one: "  optional TYPE NAME = N;". */
static bool declares(struct buffer *lines, struct slice line)
{
    const char *equals = memmem(line.data, line.size, " = ", 3);
    const char *name = equals ? memrchr(line.data, ' ', (size_t)(equals - line.data)) : NULL;
    return !name || memmem(buffer_text(lines), lines->size, name, (size_t)(equals + 3 - name));
}

/* Adds the fields that `messages` lacks. A registry keeps a file with one field on each line. */
static void absorb(struct pairs *messages, const char *file)
{
    char *name = NULL;
    struct buffer lines = {0};
    while (*file) {
        struct slice line = {file, strcspn(file, "\n")};
        file += line.size + (file[line.size] != '\0');
        if (strncmp(line.data, "message ", strlen("message ")) == 0) {
            const char *start = line.data + strlen("message ");
            free(name);
            name = memory_copy(start, strcspn(start, " {\n"));
            lines.size = 0;
            const char *known = pairs_get(messages, name);
            buffer_add_text(&lines, known ? known : "");
        } else if (name && !declares(&lines, line)) {
            buffer_format(&lines, "%.*s\n", (int)line.size, line.data);
        } else if (name && *line.data == '}') {
            pairs_set(messages, name, buffer_text(&lines));
        }
    }
    free(name);
    buffer_free(&lines);
}

/* Some registries take a field or a message that has gone for an incompatible change. So the field
 * of a dropped column stays in the schema, and is never set. */
void protobuf_add_merged(struct buffer *out, const char *schema, const char *latest)
{
    struct pairs messages = {0};
    absorb(&messages, schema);
    absorb(&messages, latest);
    buffer_add(out, schema, (size_t)(strstr(schema, "\n\n") + 1 - schema));
    add_messages(out, &messages);
    pairs_free(&messages);
}
