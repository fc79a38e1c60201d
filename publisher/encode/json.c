/* format: json, which is pgcrier's own envelope in any encoding. */
#include "publisher/encode/envelope.h"

static const struct field_spec FIELDS[] = {
    {"event_id", &FORM_UUID},     {"sequence", &FORM_LONG},      {"entity_type", &FORM_STRING},
    {"entity_id", &FORM_STRING},  {"change_type", &FORM_STRING}, {"version", &FORM_LONG},
    {"timestamp", &FORM_INSTANT}, {"correlation_id", &FORM_UUID}};

static void describe_json(const struct encoder *encoder, struct shape *shape)
{
    struct node *event = &shape->value;
    event->type_name = "Event";
    node_add_all(event, FIELDS, COUNT_OF(FIELDS));
    envelope_describe_row(node_add(event, slice_of("state"), &FORM_RECORD, PRESENCE_ALWAYS),
                          "State", encoder, shape);
    envelope_describe_row(node_add(event, slice_of("old_state"), &FORM_RECORD, PRESENCE_SPARSE),
                          "State", encoder, shape);
    node_add(event, slice_of("state_text"), &FORM_STRING, PRESENCE_SPARSE);
}

static bool write_fields(const struct entity *entity, const struct row *row, struct draft *draft)
{
    struct writer *writer = &draft->writer;
    writer_open(writer);
    writer_text(writer, row->event_id);
    writer_integer(writer, row_id(row));
    writer_text(writer, entity->type);
    writer_text(writer, entity->id);
    writer_text(writer, slice_of(CHANGE_NAMES[entity->change]));
    writer_integer(writer, entity->version);
    envelope_write_time(draft, entity);
    envelope_write_uuid(draft, entity->correlation_id);
    if (!envelope_write_state(row, draft, ROLE_WHOLE_STATE) ||
        !envelope_write_state(row, draft, ROLE_OLD_STATE))
        return false;
    if (row->encoder->is_typed)
        writer_text(writer, row_value(row, ROLE_STATE_TEXT));
    else if (!envelope_write_state(row, draft, ROLE_STATE_TEXT))
        return false;
    writer_close(writer);
    return true;
}

static bool write_json(const struct row *row, struct draft *draft)
{
    struct entity entity;
    if (!envelope_begin(&entity, row, draft))
        return false;
    draft_header(draft, "entity_type", entity.type);
    draft_header(draft, "change_type", slice_of(CHANGE_NAMES[entity.change]));
    return entity_add_types(row, draft) && envelope_write(&entity, row, draft, write_fields);
}

static bool read_json(const struct published *record, struct entity_event *event)
{
    return entity_read_record(record, "\"entity_id\"", event);
}

const struct format_type FORMAT_TYPE_JSON = {
    .write = write_json, .read = read_json, .has_state_text = true, .describe = describe_json};
