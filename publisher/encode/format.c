#include "publisher/encode/envelope.h"

static const struct format_type *const ENTITY_FORMATS[] = {
    [FORMAT_JSON] = &FORMAT_TYPE_JSON,
    [FORMAT_RAYTREE] = &FORMAT_TYPE_RAYTREE,
    [FORMAT_CLOUDEVENTS] = &FORMAT_TYPE_CLOUDEVENTS,
    [FORMAT_DEBEZIUM] = &FORMAT_TYPE_DEBEZIUM,
};

void format_choose(struct encoder *encoder)
{
    const struct outbox_settings *outbox = encoder->outbox;
    if (outbox->layout != LAYOUT_ENTITY)
        encoder->format = &FORMAT_TYPE_EVENTS;
    else if (outbox->format == FORMAT_RAYTREE && outbox->encoding == ENCODING_MSGPACK)
        envelope_equip(encoder, &FORMAT_TYPE_RAYTREE_MSGPACK);
    else
        envelope_equip(encoder, ENTITY_FORMATS[outbox->format]);
}

void draft_free(struct draft *draft)
{
    struct buffer *buffers[] = {&draft->headers,  &draft->text,        &draft->scratch,
                                &draft->key_text, &draft->escaped_key, &draft->state,
                                &draft->values};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    workspace_free(&draft->space);
}
