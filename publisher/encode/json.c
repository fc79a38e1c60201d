/* format: json. */
#include "publisher/encode/entity.h"

#include "runtime/text.h"

static bool write_json(const struct row *row, struct draft *draft)
{
    struct entity entity;
    if (!entity_read(&entity, row, draft))
        return false;
    draft_header(draft, "entity_type", entity.type);
    draft_header(draft, "change_type", slice_of(CHANGE_NAMES[entity.change]));

    if (!entity_add_types(row, draft))
        return false;

    struct buffer *text = &draft->text;
    buffer_add_text(text, "{\"event_id\":\"");
    buffer_add(text, row->event_id.data, row->event_id.size);
    buffer_add_text(text, "\",\"sequence\":");
    buffer_add(text, row->sequence.data, row->sequence.size);
    buffer_add_text(text, ",\"entity_type\":");
    text_add_json(text, entity.type);
    buffer_add_text(text, ",\"entity_id\":");
    text_add_json(text, entity.id);
    buffer_add_text(text, ",\"change_type\":\"");
    buffer_add_text(text, CHANGE_NAMES[entity.change]);
    buffer_add_text(text, "\",\"version\":");
    buffer_add_integer(text, entity.version);
    buffer_add_text(text, ",\"timestamp\":\"");
    buffer_add(text, entity.time, sizeof entity.time);
    buffer_add_text(text, "Z\",\"correlation_id\":\"");
    text_add_uuid(text, entity.correlation_id);
    buffer_add_text(text, "\",\"state\":");
    if (!entity_add_state(row, draft) ||
        !entity_add_member(row, draft, ROLE_OLD_STATE, "old_state") ||
        !entity_add_member(row, draft, ROLE_STATE_TEXT, "state_text"))
        return false;
    buffer_add_char(text, '}');
    draft->value = buffer_slice(text);
    return true;
}

static bool read_json(const struct published *record, struct entity_event *event)
{
    return entity_read_record(record, "\"entity_id\"", event);
}

const struct format_type FORMAT_TYPE_JSON = {
    .write = write_json, .read = read_json, .has_state_text = true};
