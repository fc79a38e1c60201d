/* Taking secrets out of text that people will read. Any thread may call. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"

/* Adds `text` to `out` with *** in place of each of `secrets`, and of whatever the rules in
 * sql/redact.sql take for one: passwords in URLs, bearer tokens, the values of names like api_key.
 * That file is also the SQL function pgcrier.redact(). The time can grow with the square of the
 * text's length, so cut it to a few kilobytes first. */
void redact(struct buffer *out, const char *text, const struct list *secrets);
