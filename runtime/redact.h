/* Taking secrets out of text that people will read. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"

/* Adds `text` to `out` with *** in place of each of `secrets`, of the password in a URL, and of
 * the value after "password=". */
void redact(struct buffer *out, const char *text, const struct list *secrets);
