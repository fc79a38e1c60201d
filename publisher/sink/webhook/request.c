#include "publisher/sink/webhook/request.h"

#include "publisher/sink/message.h"
#include "runtime/http_client.h"
#include "runtime/invariant.h"
#include "runtime/json_check.h"
#include "runtime/text.h"

#include <ctype.h>
#include <openssl/evp.h>

/* libcurl takes time with the square of their number, and servers refuse far fewer. */
#define MOST_HEADERS 200
#define MOST_HEADER_BYTES 60000

static bool is_listed(struct slice name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names[i][strlen(names[i]) - 1] == '-' ? message_name_starts(name, names[i])
                                                  : message_name_is(name, names[i]))
            return true;
    return false;
}

static bool is_ours(struct slice name)
{
    static const char *const NAMES[] = {"content-length", "transfer-encoding",
                                        "connection",     "keep-alive",
                                        "upgrade",        "te",
                                        "trailer",        "expect",
                                        "webhook-"};
    return is_listed(name, NAMES, COUNT_OF(NAMES));
}

static bool is_reserved(const struct outbox_settings *outbox, struct slice name)
{
    static const char *const NAMES[] = {"host",       "authorization", "cookie",
                                        "user-agent", "forwarded",     "x-forwarded-",
                                        "x-real-ip",  "proxy-",        "x-http-method-override"};
    for (size_t i = 0; i < outbox->endpoint.headers.count; i++)
        if (message_name_is(name, outbox->endpoint.headers.items[i].name))
            return true;
    return is_ours(name) || is_listed(name, NAMES, COUNT_OF(NAMES));
}

bool webhook_header_check(const char *name, const char *value, struct error *error)
{
    bool is_token = *name;
    for (const char *c = name; *c; c++)
        is_token = is_token && (isalnum((unsigned char)*c) || strchr("!#$%&'*+-.^_`|~", *c));
    if (!is_token)
        return error_set(error, ERROR_SETTINGS, "a name in it is no HTTP header's");
    if (is_ours(slice_of(name)) || strcasecmp(name, "content-type") == 0)
        return error_set(error, ERROR_SETTINGS, "header %s is pgcrier's own", name);
    for (const char *c = value; *c; c++)
        if (iscntrl((unsigned char)*c))
            return error_set(error, ERROR_SETTINGS, "header %s has a control character", name);
    return true;
}

void webhook_request_add_header(struct webhook_request *request, const char *name,
                                struct slice value)
{
    char *line = memory_resize(NULL, strlen(name) + value.size + sizeof ": ", 1);
    /* libcurl takes a colon with nothing after it for a header to leave out. */
    char *end = stpcpy(stpcpy(line, name), value.size ? ": " : ";");
    if (value.size)
        memcpy(end, value.data, value.size);
    end[value.size] = '\0';
    *APPEND(request->headers.items, request->headers.count) = line;
}

static const char *add_row_headers(struct webhook_request *request,
                                   const struct outbox_settings *outbox,
                                   const struct record *record, bool with_attributes)
{
    static const struct message_style STYLE = {"ce-", true, is_reserved};
    struct message_headers headers = {&STYLE, outbox};
    http_url_add_escaped(&headers.scratch, slice_of(record->topic));
    webhook_request_add_header(request, "pgcrier-topic", buffer_slice(&headers.scratch));
    size_t bytes = 0;
    bool fits = true;
    for (message_headers_begin(&headers, record); fits && message_headers_next(&headers);) {
        bytes += headers.name.size + headers.value.size;
        fits = bytes <= MOST_HEADER_BYTES && request->headers.count < MOST_HEADERS;
        if (!message_name_is(headers.name, "content-type") &&
            (with_attributes || !message_name_starts(headers.name, "ce-")))
            webhook_request_add_header(request, headers.name.data, headers.value);
    }
    buffer_free(&headers.scratch);
    return fits ? NULL : "a request can have at most 200 headers, of 60,000 bytes together";
}

static bool is_text(struct slice bytes)
{
    return text_utf8_prefix(bytes) == bytes.size;
}

static void add_text_or_base64(struct buffer *out, struct slice bytes)
{
    if (!bytes.data) {
        buffer_add_text(out, "null");
    } else if (is_text(bytes)) {
        text_add_json(out, bytes);
    } else {
        buffer_add_char(out, '"');
        text_add_base64(out, bytes);
        buffer_add_char(out, '"');
    }
}

/* JSON goes in as it is, and anything else as base64. */
static void add_value(struct buffer *out, const char *name, const struct outbox_settings *outbox,
                      const struct record *record)
{
    struct slice type = message_declared_type(outbox, record);
    if (!record->value.data)
        return;
    if ((!type.data || memmem(type.data, type.size, "json", 4)) && json_is_valid(record->value)) {
        buffer_add_text(out, ",\"");
        buffer_add_text(out, name);
        buffer_add_text(out, "\":");
        buffer_add(out, record->value.data, record->value.size);
    } else {
        buffer_format(out, ",\"%s_base64\":\"", name);
        text_add_base64(out, record->value);
        buffer_add_char(out, '"');
    }
}

static bool is_nothing_reserved(const struct outbox_settings *outbox, struct slice name)
{
    (void)outbox;
    (void)name;
    return false;
}

static void add_event(struct buffer *out, const struct outbox_settings *outbox,
                      const struct record *record)
{
    static const struct message_style STYLE = {"ce_", false, is_nothing_reserved};
    buffer_add_text(out, "{\"id\":\"");
    message_add_id(out, outbox, record);
    buffer_add_text(out, "\",\"topic\":");
    text_add_json(out, slice_of(record->topic));
    buffer_add_text(out, ",\"key\":");
    add_text_or_base64(out, record->key);
    buffer_add_text(out, ",\"headers\":{");
    struct message_headers headers = {&STYLE, outbox};
    struct record keyless = {.headers = record->headers};
    message_headers_begin(&headers, &keyless);
    for (size_t count = 0; message_headers_next(&headers); count++) {
        buffer_add_text(out, count ? "," : "");
        add_text_or_base64(out, headers.name);
        buffer_add_char(out, ':');
        add_text_or_base64(out, headers.value);
    }
    buffer_free(&headers.scratch);
    buffer_add_char(out, '}');
    add_value(out, "value", outbox, record);
    buffer_add_char(out, '}');
}

/* An attribute's name has only lower-case letters and digits. The first of a name counts. */
static void add_attribute(struct buffer *out, struct list *names, struct slice name,
                          struct slice value)
{
    struct buffer plain = {0};
    for (size_t i = 0; i < name.size; i++)
        if (isalnum((unsigned char)name.data[i]))
            buffer_add_char(&plain, (char)tolower((unsigned char)name.data[i]));
    if (plain.size && value.data && !list_has(names, buffer_text(&plain))) {
        list_add(names, buffer_text(&plain));
        buffer_format(out, ",\"%s\":", buffer_text(&plain));
        add_text_or_base64(out, value);
    }
    buffer_free(&plain);
}

/* The format's own headers come first, so no other can take the place of one. */
static void add_cloudevent(struct buffer *out, const struct outbox_settings *outbox,
                           const struct record *record)
{
    struct list names = {0};
    list_add(&names, "data");
    list_add(&names, "datacontenttype");
    buffer_add_text(out, "{\"datacontenttype\":");
    text_add_json(out, message_content_type(outbox, record));
    struct slice rest = record->headers;
    for (struct slice name, value; record_next_header(&rest, &name, &value);) {
        if (message_name_starts(name, "ce_"))
            add_attribute(out, &names, (struct slice){name.data + 3, name.size - 3}, value);
        else if (!slice_is(name, "content-type") && !slice_is(name, "event_id") &&
                 !message_name_starts(name, MESSAGE_URL_HEADER))
            add_attribute(out, &names, name, value);
    }
    add_attribute(out, &names, slice_of("partitionkey"), record->key);
    add_value(out, "data", outbox, record);
    buffer_add_char(out, '}');
    list_free(&names);
}

/* The same events give the same id, and others another. */
static void write_batch(struct webhook_request *request, const struct outbox_settings *outbox,
                        const struct record *parcel, bool cloudevents)
{
    for (const struct record *record = parcel; record; record = record->next) {
        buffer_add_char(&request->text, record == parcel ? '[' : ',');
        (cloudevents ? add_cloudevent : add_event)(&request->text, outbox, record);
        message_add_id(&request->id, outbox, record);
    }
    buffer_add_char(&request->text, ']');
    unsigned char digest[EVP_MAX_MD_SIZE];
    int hashed = EVP_Digest(request->id.data, request->id.size, digest, NULL, EVP_sha256(), NULL);
    INVARIANT(hashed);
    request->id.size = 0;
    buffer_add_text(&request->id, "batch_");
    text_add_uuid(&request->id, (const char *)digest);
}

const char *webhook_request_write(struct webhook_request *request,
                                  const struct outbox_settings *outbox, const struct record *parcel)
{
    bool cloudevents = outbox->format == FORMAT_CLOUDEVENTS && !message_is_letter(outbox, parcel);
    bool structured = cloudevents && outbox->endpoint.structured;
    const char *problem = NULL;
    struct slice type;
    if (outbox->endpoint.batch > 1) {
        write_batch(request, outbox, parcel, cloudevents);
        type = slice_of(cloudevents ? "application/cloudevents-batch+json" : "application/json");
    } else {
        message_add_id(&request->id, outbox, parcel);
        problem = add_row_headers(request, outbox, parcel, !structured);
        if (structured)
            add_cloudevent(&request->text, outbox, parcel);
        type = structured ? slice_of("application/cloudevents+json")
                          : message_content_type(outbox, parcel);
    }
    request->body = request->text.size   ? buffer_slice(&request->text)
                    : parcel->value.data ? parcel->value
                                         : slice_of("");
    webhook_request_add_header(request, "Content-Type", type);
    webhook_request_add_header(request, "webhook-id", buffer_slice(&request->id));
    const struct pairs *fixed = &outbox->endpoint.headers;
    for (size_t i = 0; i < fixed->count; i++)
        webhook_request_add_header(request, fixed->items[i].name, slice_of(fixed->items[i].value));
    return problem;
}

void webhook_request_free(struct webhook_request *request)
{
    buffer_free(&request->id);
    buffer_free(&request->text);
    list_free(&request->headers);
}
