#include "publisher/sink/message.h"

#include "publisher/encode/encoding.h"
#include "runtime/codec.h"
#include "runtime/json_check.h"
#include "runtime/text.h"

#include <ctype.h>

#define OWN_PREFIX "pgcrier-"
#define MAX_CONTENT_TYPE 255

bool message_name_starts(struct slice name, const char *prefix)
{
    size_t size = strlen(prefix);
    return name.size >= size && (*name.data | ' ') == (*prefix | ' ') &&
           strncasecmp(name.data, prefix, size) == 0;
}

bool message_name_is(struct slice name, const char *text)
{
    return name.size == strlen(text) && message_name_starts(name, text);
}

struct slice message_header(const struct record *record, const char *wanted)
{
    struct slice found = {0};
    struct slice rest = record->headers;
    for (struct slice name, value; record_next_header(&rest, &name, &value);)
        if (message_name_is(name, wanted))
            found = value;
    return found;
}

static bool is_token_char(unsigned char c)
{
    return isalnum(c) || c == '_' || c == '-' || (c && strchr("!#$%&'*+.^`|~", c));
}

static bool is_attribute_char(unsigned char c)
{
    return c > ' ' && c < 0x7f && c != '"' && c != '%';
}

static void add_encoded(struct buffer *out, struct slice text, bool (*is_plain)(unsigned char c))
{
    char *at = buffer_room(out, 3 * text.size);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (is_plain(c)) {
            *at++ = (char)c;
        } else {
            *at++ = '%';
            *at++ = "0123456789ABCDEF"[c >> 4];
            *at++ = "0123456789ABCDEF"[c & 15];
        }
    }
    out->size = (size_t)(at - out->data);
}

/* Receivers drop the spaces around a value. */
static bool is_line(struct slice text)
{
    bool ascii = true;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c == 0x7f)
            return false;
        ascii = ascii && c < 0x80;
    }
    return text.size == 0 || (*text.data != ' ' && text.data[text.size - 1] != ' ' &&
                              (ascii || text_utf8_prefix(text) == text.size));
}

/* RayTree's header has the bytes of a .NET Guid, whose first three groups are little-endian. */
static void add_guid(struct buffer *out, const char *guid)
{
    char uuid[UUID_SIZE] = {guid[3], guid[2], guid[1], guid[0], guid[5], guid[4], guid[7], guid[6]};
    memcpy(uuid + 8, guid + 8, 8);
    text_add_uuid(out, uuid);
}

static void write_header(struct message_headers *headers, struct slice name, struct slice value,
                         bool is_own)
{
    const struct message_style *style = headers->style;
    struct buffer *out = &headers->scratch;
    bool is_attribute = name.size > 3 && memcmp(name.data, "ce_", 3) == 0;
    bool is_guid = headers->outbox->format == FORMAT_RAYTREE && value.size == UUID_SIZE &&
                   slice_is(name, "correlation_id");
    out->size = 0;
    if (is_attribute) {
        buffer_add_text(out, style->cloudevents_prefix);
        name = (struct slice){name.data + 3, name.size - 3};
    } else if (is_own || name.size == 0 || message_name_starts(name, OWN_PREFIX) ||
               style->is_reserved(headers->outbox, name)) {
        buffer_add_text(out, OWN_PREFIX);
    }
    if (style->is_text)
        add_encoded(out, name, is_token_char);
    else
        buffer_add(out, name.data, name.size);
    size_t name_size = out->size;
    buffer_add_char(out, '\0');
    if (is_guid)
        add_guid(out, value.data);
    else if (style->is_text && (is_attribute || !is_line(value)))
        add_encoded(out, value, is_attribute_char);
    else
        buffer_add(out, value.data, value.size);
    headers->name = (struct slice){buffer_text(out), name_size};
    headers->value = (struct slice){out->data + name_size + 1, out->size - name_size - 1};
}

void message_headers_begin(struct message_headers *headers, const struct record *record)
{
    headers->record = record;
    headers->rest = record->headers;
    headers->name = (struct slice){0};
}

bool message_headers_next(struct message_headers *headers)
{
    if (!headers->name.data && headers->record->key.data) {
        write_header(headers, slice_of("key"), headers->record->key, true);
        return true;
    }
    for (struct slice name, value; record_next_header(&headers->rest, &name, &value);) {
        if (value.data && !message_name_starts(name, MESSAGE_URL_HEADER)) {
            write_header(headers, name, value, false);
            return true;
        }
    }
    return false;
}

bool message_is_letter(const struct outbox_settings *outbox, const struct record *record)
{
    return outbox->dead_letter_topic && strcmp(record->topic, outbox->dead_letter_topic) == 0 &&
           message_header(record, "pgcrier_tag").data;
}

void message_add_id(struct buffer *out, const struct outbox_settings *outbox,
                    const struct record *record)
{
    struct slice id = message_header(record, "event_id");
    if (message_is_letter(outbox, record)) {
        /* A row that could not be read has no known event id. */
        buffer_add_text(out, "dead_");
        id = id.data ? id : message_header(record, "sequence");
    }
    buffer_add(out, id.data, id.size);
}

struct slice message_declared_type(const struct outbox_settings *outbox,
                                   const struct record *record)
{
    struct slice given = message_header(record, "content-type");
    bool usable = given.size > 0 && given.size <= MAX_CONTENT_TYPE;
    for (size_t i = 0; usable && i < given.size; i++)
        usable = given.data[i] >= ' ' && given.data[i] < 0x7f;
    if (usable)
        return given;
    if (message_is_letter(outbox, record))
        return slice_of("application/json");
    return slice_of(outbox->layout == LAYOUT_ENTITY ? encoding_content_type(outbox) : NULL);
}

struct slice message_content_type(const struct outbox_settings *outbox, const struct record *record)
{
    struct slice declared = message_declared_type(outbox, record);
    if (declared.data)
        return declared;
    if (outbox->compression == COMPRESSION_NONE
            ? json_is_valid(record->value)
            : outbox->layout != LAYOUT_CUSTOM && outbox->payload_type <= PAYLOAD_JSONB)
        return slice_of("application/json");
    return slice_of("application/octet-stream");
}
