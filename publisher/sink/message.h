/* How a record looks outside Kafka: its id, its media type and its headers. Pure logic. */
#pragma once

#include "runtime/record.h"
#include "schema/outbox.h"

/* Starts the hidden headers that carry the columns of a webhook's URL. */
#define MESSAGE_URL_HEADER "pgcrier-url-"

struct message_style {
    const char *cloudevents_prefix; /* It takes the place of Kafka's ce_. */
    bool is_text;                   /* Names are HTTP tokens, and values lines of UTF-8. */
    /* Whether the protocol gives a header of that name a meaning, which rows must not control. */
    bool (*is_reserved)(const struct outbox_settings *outbox, struct slice name);
};

/* Goes through the headers that a record is sent with. Fill in the first two members. */
struct message_headers {
    const struct message_style *style;
    const struct outbox_settings *outbox;
    const struct record *record;
    struct slice rest;
    /* A NUL follows each. They are valid until the next call. */
    struct slice name, value;
    struct buffer scratch; /* It can serve many records, and is for the caller to free. */
};

/* Starts on a record. */
void message_headers_begin(struct message_headers *headers, const struct record *record);
/* False when none is left. The key comes first, as pgcrier-key. A reserved name gets pgcrier-
 * before it, and what text cannot hold is percent-encoded. Null values are left out. */
bool message_headers_next(struct message_headers *headers);

/* The last header of that name, in any case, as the record has it. */
struct slice message_header(const struct record *record, const char *wanted);
bool message_name_is(struct slice name, const char *text);
bool message_name_starts(struct slice name, const char *prefix);
/* What receivers de-duplicate on. A dead letter's differs from its event's, which may yet come. */
void message_add_id(struct buffer *out, const struct outbox_settings *outbox,
                    const struct record *record);
bool message_is_letter(const struct outbox_settings *outbox, const struct record *record);
/* The media type that the row or the format gives. Its data is NULL if only the value can tell. */
struct slice message_declared_type(const struct outbox_settings *outbox,
                                   const struct record *record);
/* Of the value, before any compression. It is printable ASCII of at most 255 bytes. */
struct slice message_content_type(const struct outbox_settings *outbox,
                                  const struct record *record);
