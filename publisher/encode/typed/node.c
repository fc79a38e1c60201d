#include "publisher/encode/typed/node.h"

#include "runtime/text.h"

#include <ctype.h>
#include <inttypes.h>

/* Protobuf reserves the numbers just below the first, and a tag past the last takes a fifth byte.
 */
#define FIRST_COLUMN_NUMBER 20000
#define LAST_COLUMN_NUMBER ((1 << 25) - 1)

const struct form FORM_BOOL = {NODE_BOOL, READ_BOOL};
const struct form FORM_INT = {NODE_INT, READ_INTEGER};
const struct form FORM_LONG = {NODE_LONG, READ_INTEGER};
const struct form FORM_DOUBLE = {NODE_DOUBLE, READ_REAL};
const struct form FORM_STRING = {NODE_STRING, READ_TEXT};
const struct form FORM_BYTES = {NODE_BYTES, READ_HEX};
const struct form FORM_INSTANT = {NODE_INSTANT, READ_TIMESTAMP, "timestamp-micros"};
const struct form FORM_UUID = {NODE_STRING, READ_TEXT, "uuid"};
const struct form FORM_RECORD = {NODE_RECORD};
const struct form FORM_ARRAY = {NODE_ARRAY};

void node_add_identifier(struct buffer *out, struct slice text)
{
    if (text.size == 0 || isdigit((unsigned char)*text.data))
        buffer_add_char(out, '_');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if ((c & 0xc0) != 0x80)
            buffer_add(out, c < 0x80 && isalnum(c) ? &text.data[i] : "_", 1);
    }
}

void node_add_namespace(struct buffer *out, const char *topic)
{
    for (;; topic++) {
        size_t size = strcspn(topic, ".");
        node_add_identifier(out, (struct slice){topic, size});
        topic += size;
        if (!*topic)
            return;
        buffer_add_char(out, '.');
    }
}

struct node *node_add(struct node *parent, struct slice name, const struct form *form,
                      enum presence presence)
{
    struct buffer label = {0};
    buffer_add_char(&label, ',');
    text_add_json(&label, name);
    buffer_add_char(&label, ':');
    struct buffer identifier = {0};
    node_add_identifier(&identifier, name);
    struct node *node = APPEND(parent->fields, parent->count);
    *node = (struct node){.form = form,
                          .presence = presence,
                          .name = {memory_copy(name.data, name.size), name.size},
                          .label = {memory_copy(label.data, label.size), label.size},
                          .identifier = memory_copy(identifier.data, identifier.size),
                          .number = (uint32_t)parent->count,
                          .precision = -1};
    buffer_free(&label);
    buffer_free(&identifier);
    return node;
}

void node_add_all(struct node *parent, const struct field_spec *specs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        node_add(parent, slice_of(specs[i].name), specs[i].form, specs[i].presence);
}

static bool shares_identifier(const struct node *record, const struct node *field)
{
    for (const struct node *other = record->fields; other < record->fields + record->count; other++)
        if (other != field && strcmp(other->identifier, field->identifier) == 0)
            return true;
    return false;
}

static bool number_is_taken(const struct node *record, const struct node *field)
{
    for (const struct node *other = record->fields; other < field; other++)
        if (other->number == field->number)
            return true;
    return false;
}

void node_number_columns(struct node *record)
{
    /* From the last, so that a column that is added leaves the earlier ones their identifiers. */
    for (size_t i = record->count; i-- > 0;) {
        struct node *field = &record->fields[i];
        if (slice_is(field->name, field->identifier) || !shares_identifier(record, field))
            continue;
        char *distinct =
            memory_format("%s_%08" PRIx32, field->identifier, (uint32_t)text_hash(0, field->name));
        free(field->identifier);
        field->identifier = distinct;
    }
    for (size_t i = 0; i < record->count; i++) {
        struct node *field = &record->fields[i];
        uint64_t seed = 0;
        do
            field->number = (uint32_t)(FIRST_COLUMN_NUMBER +
                                       text_hash(seed++, field->name) %
                                           (LAST_COLUMN_NUMBER - FIRST_COLUMN_NUMBER + 1));
        while (number_is_taken(record, field));
    }
}

void node_free(struct node *node)
{
    for (size_t i = 0; i < node->count; i++)
        node_free(&node->fields[i]);
    free(node->fields);
    free((char *)node->name.data);
    free((char *)node->label.data);
    free(node->identifier);
    free(node->parameters);
    free(node->initial);
}
