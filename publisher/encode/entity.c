#include "publisher/encode/entity.h"

#include "runtime/json.h"
#include "runtime/text.h"

#include <strings.h>

/* What a capture stores in place of the types when it cannot store the state. */
#define TOO_LARGE "too large"

const char *const CHANGE_NAMES[] = {"Created", "Updated", "Deleted"};
const char *const CHANGE_RAYTREE_NAMES[] = {"Insert", "Update", "Delete"};

static bool spells(struct slice text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.data, word, text.size) == 0;
}

bool entity_read(struct entity *entity, const struct row *row, struct draft *draft)
{
    struct slice change = row_value(row, ROLE_CHANGE_TYPE);
    size_t known = 0;
    while (known < COUNT_OF(CHANGE_NAMES) && !spells(change, CHANGE_NAMES[known]) &&
           !spells(change, CHANGE_RAYTREE_NAMES[known]))
        known++;
    if (known == COUNT_OF(CHANGE_NAMES))
        return flaw_set(&draft->flaw, "bad_change_type",
                        "change_type is \"%.*s\"; it must be Created, Updated or Deleted (or "
                        "Insert, Update, Delete)",
                        change.size < 20 ? (int)change.size : 20, change.data ? change.data : "");
    *entity = (struct entity){.id = row_value(row, ROLE_ENTITY_ID),
                              .type = row_value(row, ROLE_ENTITY_TYPE),
                              .change = (enum change)known,
                              .version = pg_decode_integer(row_value(row, ROLE_VERSION)),
                              .correlation_id = row_value(row, ROLE_CORRELATION_ID).data};
    if (!entity->id.data || !entity->type.data)
        return flaw_set(&draft->flaw, "bad_row", "entity_id or entity_type is null");
    if (slice_is(row_value(row, ROLE_TYPES), TOO_LARGE))
        return flaw_set(&draft->flaw, "too_large",
                        "the captured row is more than 256 MiB as JSON, so its state was not kept");
    /* Rows that are older than the column have none. */
    if (!entity->correlation_id)
        entity->correlation_id = pg_value(row->result, row->index, COLUMN_EVENT_ID).data;
    struct slice time = row_value(row, ROLE_TIMESTAMP);
    draft->scratch.size = 0;
    if (!time.data || !text_add_time(&draft->scratch, pg_decode_time(time)))
        return flaw_set(&draft->flaw, "bad_row",
                        "timestamp is null, or outside the years 1 to 9999");
    entity->microseconds = pg_decode_time(time);
    memcpy(entity->time, draft->scratch.data, sizeof entity->time);
    return true;
}

void entity_add_name(const struct encoder *encoder, struct buffer *out, struct slice column)
{
    const struct pairs *names = &encoder->outbox->entity.names;
    for (size_t i = 0; i < names->count; i++) {
        if (slice_is(column, names->items[i].name)) {
            text_add_json(out, slice_of(names->items[i].value));
            return;
        }
    }
    struct buffer name = {0};
    if (encoder->format->name) {
        encoder->format->name(&name, column);
        column = buffer_slice(&name);
    }
    text_add_json(out, column);
    buffer_free(&name);
}

static void add_value(struct buffer *out, enum field_kind kind, struct slice value)
{
    if (!value.data) {
        buffer_add_text(out, "null");
    } else if (kind == FIELD_TEXT) {
        text_add_json(out, value);
    } else if (kind == FIELD_INTEGER) {
        buffer_add_integer(out, pg_decode_integer(value));
    } else if (kind == FIELD_BOOL) {
        buffer_add_text(out, *value.data ? "true" : "false");
    } else if (kind == FIELD_UUID) {
        buffer_add_char(out, '"');
        text_add_uuid(out, value.data);
        buffer_add_char(out, '"');
    } else {
        buffer_add(out, value.data, value.size);
    }
}

/* A state that was stored whole, as capture does. */
static bool add_whole(const struct encoder *encoder, struct slice state, struct draft *draft)
{
    if (!encoder->format->name && encoder->outbox->entity.names.count == 0) {
        buffer_add(&draft->text, state.data, state.size);
        return true;
    }
    struct json_members members = {.rest = state};
    buffer_add_char(&draft->text, '{');
    size_t start = draft->text.size;
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        draft->scratch.size = 0;
        if (!json_add_unquoted(&draft->scratch, name))
            return flaw_set(&draft->flaw, "bad_row", "a name in state has a malformed escape");
        buffer_add_text(&draft->text, draft->text.size > start ? "," : "");
        entity_add_name(encoder, &draft->text, buffer_slice(&draft->scratch));
        buffer_add_char(&draft->text, ':');
        buffer_add(&draft->text, value.data, value.size);
    }
    buffer_add_char(&draft->text, '}');
    return !members.malformed || flaw_set(&draft->flaw, "bad_row", "state is not a JSON object");
}

void entity_add_columns(const struct row *row, struct buffer *out)
{
    const struct encoder *encoder = row->encoder;
    buffer_add_char(out, '{');
    for (size_t i = 0; i < encoder->member_count; i++) {
        const struct state_member *member = &encoder->members[i];
        buffer_add(out, member->prefix, member->prefix_size);
        add_value(out, member->field->kind,
                  pg_value(row->result, row->index, member->field->column));
    }
    buffer_add_char(out, '}');
}

bool entity_add_state(const struct row *row, struct draft *draft, enum role role)
{
    struct slice whole = row_value(row, role);
    if (whole.data)
        return add_whole(row->encoder, whole, draft);
    entity_add_columns(row, &draft->text);
    return true;
}

bool entity_add_types(const struct row *row, struct draft *draft)
{
    const struct encoder *encoder = row->encoder;
    struct slice types = row_value(row, ROLE_WHOLE_STATE).data ? row_value(row, ROLE_TYPES)
                                                               : slice_of(encoder->mapping->types);
    if (!types.data || !encoder->outbox->entity.types || encoder->is_typed)
        return true;
    bool valid = add_whole(encoder, types, draft);
    draft_header(draft, "state_types", buffer_slice(&draft->text));
    draft->text.size = 0;
    return valid;
}

bool entity_read_record(const struct published *record, const char *quoted_id_name,
                        struct entity_event *event)
{
    struct slice change = record->header(record->source, "change_type");
    event->type = record->header(record->source, "entity_type");
    event->is_deleted = slice_is(change, CHANGE_NAMES[CHANGE_DELETED]) ||
                        slice_is(change, CHANGE_RAYTREE_NAMES[CHANGE_DELETED]);
    struct json_members members = {.rest = record->value};
    bool has_id = false;
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        if (slice_is(name, "\"state\""))
            event->state = value;
        else if (slice_is(name, "\"state_text\""))
            event->state_text = value;
        else if (slice_is(name, quoted_id_name) && *value.data == '"')
            has_id = json_add_unquoted(&event->id, value);
    }
    return has_id && event->state.data && !members.malformed;
}

bool entity_read_headers(const struct published *record, struct entity_event *event)
{
    struct slice id = record->header(record->source, "entity_id");
    buffer_add(&event->id, id.data, id.size);
    event->type = record->header(record->source, "entity_type");
    event->state = record->header(record->source, "state_digest");
    event->is_deleted = !event->state.data;
    return id.data;
}
