/* format: raytree, the records of the .NET library of that name. */
#include "publisher/encode/entity.h"

#include "runtime/text.h"

#include <ctype.h>

/* RayTree puts _ before each capital of a property, and .NET then lowers the leading run of
 * capitals, but for the last if a word starts there: u_r_l_path is URLPath is urlPath. */
static void add_camel_case(struct buffer *out, struct slice column)
{
    size_t start = out->size;
    bool capital = true;
    for (size_t i = 0; i < column.size; i++) {
        bool separator = column.data[i] == '_' && i > 0 && i + 1 < column.size;
        if (!separator)
            buffer_add_char(out, capital ? (char)toupper((unsigned char)column.data[i])
                                         : column.data[i]);
        capital = separator;
    }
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

static bool write_raytree(const struct row *row, struct draft *draft)
{
    struct entity entity;
    if (!entity_read(&entity, row, draft))
        return false;
    add_headers(&entity, draft);
    struct buffer *text = &draft->text;
    buffer_add_text(text, "{\"state\":");
    if (!entity_add_state(row, draft) || !entity_add_member(row, draft, ROLE_OLD_STATE, "oldState"))
        return false;
    buffer_add_text(text, ",\"id\":");
    buffer_add(text, row->sequence.data, row->sequence.size);
    buffer_add_text(text, ",\"entityType\":");
    text_add_json(text, entity.type);
    buffer_add_text(text, ",\"entityId\":");
    text_add_json(text, entity.id);
    buffer_add_text(text, ",\"changeType\":");
    buffer_add_integer(text, entity.change);
    buffer_add_text(text, ",\"timestamp\":\"");
    buffer_add(text, entity.time, sizeof entity.time);
    buffer_add_text(text, "Z\",\"version\":");
    buffer_add_integer(text, entity.version);
    buffer_add_text(text, ",\"correlationId\":\"");
    text_add_uuid(text, entity.correlation_id);
    buffer_add_text(text, "\",\"published\":false}");
    draft->value = buffer_slice(text);
    return true;
}

static bool read_raytree(const struct published *record, struct entity_event *event)
{
    return entity_read_record(record, "\"entityId\"", event);
}

const struct format_type FORMAT_TYPE_RAYTREE = {
    .write = write_raytree, .read = read_raytree, .name = add_camel_case};
