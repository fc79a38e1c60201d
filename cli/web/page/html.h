/* Putting text and figures into the status page. Users' text goes through here, and stays text. */
#pragma once

#include "runtime/buffer.h"

/* Adds at most `most` bytes of `text`, escaped, and an ellipsis if there are more. NULL adds
 * nothing. The result is safe between tags and in a quoted attribute. */
void html_add_text(struct buffer *out, const char *text, size_t most);
/* Adds the value of a URL's parameter, percent-encoded. */
void html_add_parameter(struct buffer *out, const char *value);
/* These add a dash for NaN. */
void html_add_count(struct buffer *out, double count);
void html_add_seconds(struct buffer *out, double seconds);
