/* A webhook's URL, whose path and query may hold {topic}, {key} and {column}. Pure logic. */
#pragma once

#include "runtime/record.h"
#include "schema/template.h"

/* Free the template whether or not this succeeds. No error quotes the URL, which may be a secret.
 */
bool webhook_url_parse(struct template *url, const char *text, struct error *error);
/* Whether records of one topic can have different URLs. */
bool webhook_url_varies_by_row(const struct template *url);
/* Adds the hidden headers that bring the URL's columns to the sink. Returns how many. */
size_t webhook_url_add_columns(const struct template *url, struct pairs *headers);
/* Returns NULL, or why the record has no URL. */
const char *webhook_url_fill(struct buffer *out, const struct template *url,
                             const struct record *record);
