/* format: cloudevents, version 1.0, in the Kafka binding's binary mode: the value is the state. */
#include "publisher/encode/envelope.h"

#include "runtime/codec.h"
#include "runtime/text.h"

static void add_scratch_header(struct draft *draft, const char *name)
{
    draft_header(draft, name, buffer_slice(&draft->scratch));
    draft->scratch.size = 0;
}

static void describe_cloudevent(const struct encoder *encoder, struct shape *shape)
{
    envelope_describe_row(&shape->value, "State", encoder, shape);
}

static bool write_state(const struct entity *entity, const struct row *row, struct draft *draft)
{
    (void)entity;
    return envelope_write_state(row, draft, ROLE_WHOLE_STATE);
}

/* HTTP and AMQP say apart from the type that a body is compressed. Elsewhere an SDK goes by the
 * type alone, and would parse the compressed bytes. */
static const char *content_type(const struct encoder *encoder)
{
    bool names_encoding =
        encoder->outbox->sink == SINK_WEBHOOK || encoder->outbox->sink == SINK_RABBITMQ;
    return encoder->compression == COMPRESSION_NONE || names_encoding
               ? encoder->encoding->content_type
               : "application/octet-stream";
}

static bool write_cloudevent(const struct row *row, struct draft *draft)
{
    struct entity entity;
    if (!envelope_begin(&entity, row, draft))
        return false;
    draft_header(draft, "ce_specversion", slice_of("1.0"));
    draft_header(draft, "ce_id", row->event_id);
    draft_header(draft, "ce_source", slice_of(row->encoder->source));
    /* The specification forbids an empty subject. */
    if (entity.id.size)
        draft_header(draft, "ce_subject", entity.id);
    struct buffer *scratch = &draft->scratch;
    scratch->size = 0;
    buffer_add(scratch, entity.type.data, entity.type.size);
    buffer_add_char(scratch, '.');
    buffer_add_text(scratch, CHANGE_NAMES[entity.change]);
    add_scratch_header(draft, "ce_type");
    buffer_add(scratch, entity.time, sizeof entity.time);
    buffer_add_char(scratch, 'Z');
    add_scratch_header(draft, "ce_time");
    text_add_uuid(scratch, entity.correlation_id);
    add_scratch_header(draft, "ce_correlationid");
    buffer_add_integer(scratch, entity.version);
    add_scratch_header(draft, "ce_entityversion");
    draft_header(draft, "content-type", slice_of(content_type(row->encoder)));
    return envelope_write(&entity, row, draft, write_state);
}

static bool read_cloudevent(const struct published *record, struct entity_event *event)
{
    struct slice type = record->header(record->source, "ce_type");
    const char *dot = type.data ? memrchr(type.data, '.', type.size) : NULL;
    if (!dot)
        return false;
    event->type = (struct slice){type.data, (size_t)(dot - type.data)};
    event->is_deleted = slice_is((struct slice){dot + 1, type.size - event->type.size - 1},
                                 CHANGE_NAMES[CHANGE_DELETED]);
    struct slice id = record->header(record->source, "ce_subject");
    buffer_add(&event->id, id.data, id.size);
    event->state = record->value;
    return true;
}

const struct format_type FORMAT_TYPE_CLOUDEVENTS = {
    .write = write_cloudevent, .read = read_cloudevent, .describe = describe_cloudevent};
