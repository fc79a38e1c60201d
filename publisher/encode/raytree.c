/* format: raytree, the records of the .NET library of that name. */
#include "publisher/encode/envelope.h"

#include "runtime/text.h"

#include <ctype.h>

static const struct field_spec JSON_FIELDS[] = {{"id", &FORM_LONG},
                                                {"entityType", &FORM_STRING},
                                                {"entityId", &FORM_STRING},
                                                {"changeType", &FORM_INT},
                                                {"timestamp", &FORM_INSTANT},
                                                {"version", &FORM_LONG},
                                                {"correlationId", &FORM_UUID},
                                                {"published", &FORM_BOOL}};
static const struct field_spec MSGPACK_FIELDS[] = {{"Id", &FORM_LONG},
                                                   {"EntityType", &FORM_STRING},
                                                   {"EntityId", &FORM_STRING},
                                                   {"ChangeType", &FORM_INT},
                                                   {"Timestamp", &FORM_INSTANT},
                                                   {"Version", &FORM_LONG},
                                                   {"CorrelationId", &FORM_UUID},
                                                   {"Published", &FORM_BOOL}};

/* RayTree puts _ before each capital of a property: u_r_l_path is URLPath. */
static void add_property_name(struct buffer *out, struct slice column)
{
    bool capital = true;
    for (size_t i = 0; i < column.size; i++) {
        bool separator = column.data[i] == '_' && i > 0 && i + 1 < column.size;
        if (!separator)
            buffer_add_char(out, capital ? (char)toupper((unsigned char)column.data[i])
                                         : column.data[i]);
        capital = separator;
    }
}

/* For JSON, .NET lowers the leading run of capitals, but for the last if a word starts there:
 * URLPath is urlPath. */
static void add_camel_case(struct buffer *out, struct slice column)
{
    size_t start = out->size;
    add_property_name(out, column);
    for (size_t i = start; i < out->size && isupper((unsigned char)out->data[i]); i++) {
        if (i > start && i + 1 < out->size && !isupper((unsigned char)out->data[i + 1]))
            break;
        out->data[i] = (char)tolower((unsigned char)out->data[i]);
    }
}

static void add_headers(const struct entity *entity, struct draft *draft)
{
    /* A .NET Guid keeps its first three groups little-endian. */
    static const int GUID_ORDER[UUID_SIZE] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char guid[UUID_SIZE];
    for (size_t i = 0; i < UUID_SIZE; i++)
        guid[i] = entity->correlation_id[GUID_ORDER[i]];
    draft_header(draft, "entity_type", entity->type);
    draft_header(draft, "entity_id", entity->id);
    draft_header(draft, "change_type", slice_of(CHANGE_RAYTREE_NAMES[entity->change]));
    draft_header(draft, "correlation_id", (struct slice){guid, sizeof guid});
    draft->scratch.size = 0;
    buffer_add_integer(&draft->scratch, entity->version);
    draft_header(draft, "version", buffer_slice(&draft->scratch));
    draft->scratch.size = 0;
    buffer_add(&draft->scratch, entity->time, sizeof entity->time);
    buffer_add_text(&draft->scratch, "0Z");
    draft_header(draft, "timestamp", buffer_slice(&draft->scratch));
}

static void describe_states(const struct encoder *encoder, struct shape *shape, const char *state,
                            const char *old_state)
{
    envelope_describe_row(node_add(&shape->value, slice_of(state), &FORM_RECORD, PRESENCE_ALWAYS),
                          "State", encoder, shape);
    if (encoder->mapping->columns[ROLE_OLD_STATE] && old_state)
        envelope_describe_row(
            node_add(&shape->value, slice_of(old_state), &FORM_RECORD, PRESENCE_SPARSE), "State",
            encoder, shape);
}

static void describe_json(const struct encoder *encoder, struct shape *shape)
{
    describe_states(encoder, shape, "state", "oldState");
    node_add_all(&shape->value, JSON_FIELDS, COUNT_OF(JSON_FIELDS));
}

static void describe_msgpack(const struct encoder *encoder, struct shape *shape)
{
    node_add_all(&shape->value, MSGPACK_FIELDS, COUNT_OF(MSGPACK_FIELDS));
    describe_states(encoder, shape, "State", encoder->outbox->entity.old_state ? "OldState" : NULL);
}

static bool write_states(const struct row *row, struct draft *draft)
{
    bool has_old_state = draft->shape->value.count > COUNT_OF(JSON_FIELDS) + 1;
    return envelope_write_state(row, draft, ROLE_WHOLE_STATE) &&
           (!has_old_state || envelope_write_state(row, draft, ROLE_OLD_STATE));
}

/* The state comes first in JSON, and last in MessagePack. */
static bool write_fields(const struct entity *entity, const struct row *row, struct draft *draft)
{
    struct writer *writer = &draft->writer;
    bool state_is_first = !row->encoder->is_typed;
    writer_open(writer);
    if (state_is_first && !write_states(row, draft))
        return false;
    writer_integer(writer, row_id(row));
    writer_text(writer, entity->type);
    writer_text(writer, entity->id);
    writer_integer(writer, entity->change);
    envelope_write_time(draft, entity);
    writer_integer(writer, entity->version);
    envelope_write_uuid(draft, entity->correlation_id);
    writer_integer(writer, false);
    if (!state_is_first && !write_states(row, draft))
        return false;
    writer_close(writer);
    return true;
}

static bool write_raytree(const struct row *row, struct draft *draft)
{
    struct entity entity;
    if (!envelope_begin(&entity, row, draft))
        return false;
    add_headers(&entity, draft);
    return envelope_write(&entity, row, draft, write_fields);
}

static bool read_raytree(const struct published *record, struct entity_event *event)
{
    return entity_read_record(record, "\"entityId\"", event);
}

const struct format_type FORMAT_TYPE_RAYTREE = {.write = write_raytree,
                                                .read = read_raytree,
                                                .name = add_camel_case,
                                                .describe = describe_json};
const struct format_type FORMAT_TYPE_RAYTREE_MSGPACK = {
    .write = write_raytree, .name = add_property_name, .describe = describe_msgpack};
