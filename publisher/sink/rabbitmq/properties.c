#include "publisher/sink/rabbitmq/properties.h"

#include <ctype.h>
#include <time.h>

#define MAX_SHORT_STRING 255
/* For the properties besides the headers, and for the frame around them. */
#define ROOM_IN_FRAME 1024

/* CC and BCC add routing keys, and the broker expects tables in the other two. */
static bool is_reserved(const struct outbox_settings *outbox, struct slice name)
{
    (void)outbox;
    return slice_is(name, "CC") || slice_is(name, "BCC") || slice_is(name, "x-death") ||
           slice_is(name, "x-received-from");
}

static amqp_bytes_t bytes_of(struct slice slice)
{
    return (amqp_bytes_t){slice.size, (void *)slice.data};
}

/* The entries get their addresses last, since the bytes move while they grow. */
static void add_entry(struct rabbitmq_message *message, struct slice name, struct slice value)
{
    amqp_table_entry_t entry = {{name.size}, {AMQP_FIELD_KIND_UTF8, .value.bytes = {value.size}}};
    buffer_add(&message->entries, &entry, sizeof entry);
    buffer_add(&message->bytes, name.data, name.size);
    buffer_add(&message->bytes, value.data, value.size);
    buffer_add_char(&message->bytes, '\0');
}

static void point_entries(struct rabbitmq_message *message, bool raytree)
{
    amqp_table_t table = {(int)(message->entries.size / sizeof *table.entries),
                          (void *)message->entries.data};
    char *at = message->bytes.data;
    for (amqp_table_entry_t *entry = table.entries; entry < table.entries + table.num_entries;
         entry++) {
        char *value = at + entry->key.len;
        entry->key.bytes = at;
        entry->value.value.bytes.bytes = value;
        at = value + entry->value.value.bytes.len + 1;
        if (raytree && slice_is((struct slice){entry->key.bytes, entry->key.len}, "version"))
            entry->value = (amqp_field_value_t){AMQP_FIELD_KIND_I32,
                                                .value.i32 = (int32_t)strtol(value, NULL, 10)};
    }
    message->properties.headers = table;
}

/* RayTree has these two as properties. Returns whether the header is one of them. */
static bool take_raytree_header(struct rabbitmq_message *message, struct slice name,
                                struct slice value)
{
    struct tm time = {0};
    if (slice_is(name, "correlation_id")) {
        message->id.size = 0;
        buffer_add(&message->id, value.data, value.size);
        return true;
    }
    if (!slice_is(name, "timestamp"))
        return false;
    if (strptime(value.data, "%Y-%m-%dT%H:%M:%S", &time) && timegm(&time) >= 0) {
        message->properties.timestamp = (uint64_t)timegm(&time);
        message->properties._flags |= AMQP_BASIC_TIMESTAMP_FLAG;
    }
    return true;
}

static void write_routing_key(struct rabbitmq_message *message, const struct record *record,
                              bool raytree)
{
    struct buffer *key = &message->routing_key;
    key->size = 0;
    message->has_derived_key = raytree && strcmp(record->topic, RABBITMQ_RAYTREE) == 0;
    if (!message->has_derived_key) {
        buffer_add_text(key, record->topic);
        return;
    }
    struct slice type = message_header(record, "entity_type");
    struct slice change = message_header(record, "change_type");
    buffer_add_text(key, "change.");
    buffer_add(key, type.data, type.size);
    buffer_add_char(key, '.');
    for (size_t i = 0; i < change.size; i++)
        buffer_add_char(key, (char)tolower((unsigned char)change.data[i]));
}

static const char *write_headers(struct rabbitmq_message *message, const struct record *record,
                                 bool raytree, size_t frame_size)
{
    static const struct message_style STYLE = {"cloudEvents_", false, is_reserved};
    struct message_headers *headers = &message->headers;
    headers->style = &STYLE;
    headers->outbox = message->outbox;
    message->entries.size = message->bytes.size = 0;
    size_t size = ROOM_IN_FRAME;
    for (message_headers_begin(headers, record); message_headers_next(headers);) {
        size += headers->name.size + headers->value.size + 6;
        if (headers->name.size > MAX_SHORT_STRING)
            return "the name of a header has more than 255 bytes";
        if (size > frame_size)
            return "its headers do not fit into one AMQP frame";
        if (!message_name_is(headers->name, "content-type") &&
            !(raytree && take_raytree_header(message, headers->name, headers->value)))
            add_entry(message, headers->name, headers->value);
    }
    point_entries(message, raytree);
    return NULL;
}

const char *rabbitmq_message_write(struct rabbitmq_message *message, const struct record *record,
                                   size_t frame_size)
{
    const struct outbox_settings *outbox = message->outbox;
    bool raytree = outbox->format == FORMAT_RAYTREE && !message_is_letter(outbox, record);
    amqp_basic_properties_t *properties = &message->properties;
    *properties = (amqp_basic_properties_t){
        ._flags = AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_CONTENT_TYPE_FLAG |
                  AMQP_BASIC_MESSAGE_ID_FLAG | AMQP_BASIC_HEADERS_FLAG,
        .delivery_mode = AMQP_DELIVERY_PERSISTENT,
        .content_type = bytes_of(raytree ? slice_of("application/octet-stream")
                                         : message_content_type(outbox, record))};
    struct slice encoding = message_header(record, "content-encoding");
    if (encoding.size > 0 && encoding.size <= MAX_SHORT_STRING && !raytree) {
        properties->content_encoding = bytes_of(encoding);
        properties->_flags |= AMQP_BASIC_CONTENT_ENCODING_FLAG;
    }
    message->id.size = 0;
    message_add_id(&message->id, outbox, record);
    write_routing_key(message, record, raytree);
    const char *problem = write_headers(message, record, raytree, frame_size);
    properties->message_id = bytes_of(buffer_slice(&message->id));
    if (message->routing_key.size > MAX_SHORT_STRING || message->id.size > MAX_SHORT_STRING)
        return "its routing key or its id has more than 255 bytes";
    return problem;
}

void rabbitmq_message_free(struct rabbitmq_message *message)
{
    struct buffer *buffers[] = {&message->routing_key, &message->headers.scratch, &message->entries,
                                &message->bytes, &message->id};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
}
