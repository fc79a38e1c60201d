#include "publisher/encode/envelope.h"

#include "publisher/encode/encoding.h"
#include "runtime/json.h"
#include "runtime/text.h"

static void rename_column(const struct encoder *encoder, struct typed_column *column)
{
    struct buffer quoted = {0};
    struct buffer name = {0};
    entity_add_name(encoder, &quoted, slice_of(column->name));
    json_add_unquoted(&name, buffer_slice(&quoted));
    free(column->name);
    column->name = buffer_take(&name);
    buffer_free(&quoted);
}

static void complete_shape(struct shape *shape, const void *data)
{
    const struct encoder *encoder = data;
    for (size_t i = 0; i < shape->column_count; i++)
        rename_column(encoder, &shape->columns[i]);
    shape->value.form = shape->key.form = &FORM_RECORD;
    encoder->format->describe(encoder, shape);
    for (size_t i = 0; i < COUNT_OF(shape->schemas); i++)
        shape->schemas[i] =
            (struct record_schemas){encoder->encoding, shape->key.count ? &shape->key : NULL,
                                    &shape->value, i > 0, shape->schemas[0].fingerprint};
}

void envelope_equip(struct encoder *encoder, const struct format_type *format)
{
    const struct outbox_settings *outbox = encoder->outbox;
    encoder->format = format;
    encoder->encoding = encoding_of(outbox);
    encoder->is_typed = outbox_is_typed(outbox);
    encoder->shapes = shapes_new(complete_shape, encoder);
    encoder->untyped = shapes_find(encoder->shapes, slice_of("{}"), slice_of(""));
}

void envelope_describe_row(struct node *node, const char *type_name, const struct encoder *encoder,
                           const struct shape *shape)
{
    const struct outbox_settings *outbox = encoder->outbox;
    enum dialect dialect = outbox->format == FORMAT_DEBEZIUM   ? DIALECT_DEBEZIUM
                           : outbox->encoding == ENCODING_AVRO ? DIALECT_AVRO
                                                               : DIALECT_PLAIN;
    node->type_name = type_name;
    for (size_t i = 0; i < shape->column_count; i++)
        columns_add(node, &shape->columns[i], dialect, outbox->debezium.decimals);
    node_number_columns(node);
}

static bool find_shape(const struct row *row, struct draft *draft)
{
    const struct encoder *encoder = row->encoder;
    if (!encoder->is_typed) {
        draft->shape = encoder->untyped;
        return true;
    }
    struct slice types = row_value(row, ROLE_WHOLE_STATE).data ? row_value(row, ROLE_TYPES)
                         : encoder->mapping->types             ? slice_of(encoder->mapping->types)
                                                               : encoder->untyped->types;
    struct slice details = row_value(row, ROLE_SHAPE);
    if (!draft->shape || !shape_is(draft->shape, types, details))
        draft->shape = shapes_find(encoder->shapes, types, details);
    return !draft->shape->malformed ||
           flaw_set(&draft->flaw, "bad_row",
                    "the types of its state are not known, and this format or encoding needs them");
}

static struct slice spell_time(struct draft *draft, const struct entity *entity)
{
    draft->scratch.size = 0;
    buffer_add(&draft->scratch, entity->time, sizeof entity->time);
    buffer_add_char(&draft->scratch, 'Z');
    return buffer_slice(&draft->scratch);
}

bool envelope_begin(struct entity *entity, const struct row *row, struct draft *draft)
{
    if (!entity_read(entity, row, draft) || !find_shape(row, draft))
        return false;
    draft->deletes =
        entity->change == CHANGE_DELETED && outbox_may_send_tombstones(row->encoder->outbox);
    if (draft->deletes) {
        draft_header(draft, "entity_id", entity->id);
        draft_header(draft, "timestamp", spell_time(draft, entity));
    }
    draft->own_headers = draft->headers.size;
    return true;
}

static void add_missing_header(struct draft *draft, const char *name, struct slice value)
{
    struct slice headers = buffer_slice(&draft->headers);
    headers = (struct slice){headers.data + draft->own_headers, headers.size - draft->own_headers};
    for (struct slice other, unused; record_next_header(&headers, &other, &unused);)
        if (slice_is(other, name))
            return;
    draft_header(draft, name, value);
}

/* A typed value cannot be turned back into the stored state, so a repair goes by these headers. */
static void add_repair_headers(const struct entity *entity, const struct row *row,
                               struct draft *draft)
{
    add_missing_header(draft, "entity_type", entity->type);
    add_missing_header(draft, "entity_id", entity->id);
    struct slice digest = row_value(row, ROLE_DIGEST);
    if (entity->change == CHANGE_DELETED || !digest.data)
        return;
    draft->scratch.size = 0;
    buffer_add_integer(&draft->scratch, pg_decode_integer(digest));
    draft_header(draft, "state_digest", buffer_slice(&draft->scratch));
}

bool envelope_write(const struct entity *entity, const struct row *row, struct draft *draft,
                    envelope_body_fn *body)
{
    const struct encoder *encoder = row->encoder;
    struct writer *writer = &draft->writer;
    writer->needs_relaxing = false;
    do {
        writer->relaxed = writer->needs_relaxing;
        writer->needs_relaxing = false;
        draft->text.size = 0;
        writer_start(writer, encoder->encoding, &draft->shape->value, &draft->text);
        if (!body(entity, row, draft))
            return false;
    } while (writer->needs_relaxing);
    if (writer->refusal)
        return flaw_set(&draft->flaw, "bad_row", "a field of its envelope is null");
    draft->value = buffer_slice(&draft->text);
    draft->schemas = encoder->encoding->add_schema ? &draft->shape->schemas[writer->relaxed] : NULL;
    if (encoder->is_typed && encoder->outbox->entity.capture.name)
        add_repair_headers(entity, row, draft);
    return true;
}

struct slice *envelope_split_state(const struct row *row, struct draft *draft, enum role role)
{
    const struct shape *shape = draft->shape;
    size_t size = shape->column_count * sizeof(struct slice);
    struct slice *values = memset(buffer_room(&draft->values, size), 0, size);
    struct json_members members = {.rest = row_value(row, role)};
    /* The state_ columns come in the order of their types, but under their names in records. */
    bool by_place = !members.rest.data;
    if (by_place) {
        draft->state.size = 0;
        entity_add_columns(row, &draft->state);
        members.rest = buffer_slice(&draft->state);
    }
    size_t index = 0;
    for (struct slice name, value; json_next_member(&members, &name, &value); index++) {
        index = by_place ? index : shape_column(shape, name, index);
        if (index >= shape->column_count) {
            flaw_set(&draft->flaw, "bad_row", "its state has a member whose type is not known");
            return NULL;
        }
        values[index] = value;
    }
    if (members.malformed) {
        flaw_set(&draft->flaw, "bad_row", "state is not a JSON object");
        return NULL;
    }
    draft->state_text =
        role == ROLE_WHOLE_STATE ? row_value(row, ROLE_STATE_TEXT) : (struct slice){0};
    return values;
}

/* A state cannot tell JSON's null from NULL, nor keep the space around a json value. */
static bool write_exact_json(struct draft *draft, const struct typed_column *column)
{
    struct json_members members = {.rest = draft->state_text};
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        draft->scratch.size = 0;
        if (slice_is(name, column->quoted) && *value.data == '"' &&
            json_add_unquoted(&draft->scratch, value)) {
            writer_text(&draft->writer, buffer_slice(&draft->scratch));
            return true;
        }
    }
    return false;
}

bool envelope_write_values(struct draft *draft, const struct slice *values)
{
    struct writer *writer = &draft->writer;
    const struct shape *shape = draft->shape;
    writer_open(writer);
    for (size_t i = 0; i < shape->column_count; i++) {
        if (!draft->state_text.data || writer_next(writer)->form->reading != READ_JSON ||
            !write_exact_json(draft, &shape->columns[i]))
            values_write(writer, values[i], &draft->space);
        if (writer->refusal)
            return flaw_set(&draft->flaw, "bad_value",
                            "column %.80s, of type %.40s, has %s, which cannot be written as %s",
                            shape->columns[i].quoted, shape->columns[i].type, writer->refusal,
                            writer->type->name);
    }
    writer_close(writer);
    return true;
}

bool envelope_write_state(const struct row *row, struct draft *draft, enum role role)
{
    if (role != ROLE_WHOLE_STATE && !row_value(row, role).data) {
        writer_null(&draft->writer);
        return true;
    }
    if (!row->encoder->is_typed) {
        writer_begin_json(&draft->writer);
        return entity_add_state(row, draft, role);
    }
    const struct slice *values = envelope_split_state(row, draft, role);
    return values && envelope_write_values(draft, values);
}

void envelope_write_uuid(struct draft *draft, const char *uuid)
{
    draft->scratch.size = 0;
    text_add_uuid(&draft->scratch, uuid);
    writer_text(&draft->writer, buffer_slice(&draft->scratch));
}

void envelope_write_time(struct draft *draft, const struct entity *entity)
{
    writer_put(&draft->writer,
               &(struct datum){.integer = entity->microseconds, .text = spell_time(draft, entity)});
}
