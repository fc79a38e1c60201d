/* Writing values as text. All of it is pure, and safe on any thread. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"

#define UUID_SIZE 16

/* How many leading bytes are well-formed UTF-8. */
size_t text_utf8_prefix(struct slice text);
/* Adds a quoted JSON string. `text` must be UTF-8. */
void text_add_json(struct buffer *out, struct slice text);
/* Adds text for a person to read on one line: control characters and stray bytes become \xNN. */
void text_add_printable(struct buffer *out, struct slice text);
void text_add_base64(struct buffer *out, struct slice bytes);
void text_add_uuid(struct buffer *out, const char uuid[UUID_SIZE]);
/* Adds microseconds since 1970 as 2027-01-02T03:04:05.123456, in UTC, without a zone. Returns
 * false, having added nothing, outside the years 1 to 9999. */
bool text_add_time(struct buffer *out, int64_t microseconds);
/* Adds a duration such as 250ms, 1.5s, 3m05s or 2h10m. */
void text_add_duration(struct buffer *out, uint64_t milliseconds);

/* A JSON object of strings, for the caller to free. */
char *text_json_object(const struct pairs *members);

/* Its values are stored, in names and keys, so it must never change. */
uint64_t text_hash(uint64_t seed, struct slice bytes);
