/* An outbox's settings as the JSON that pgcrier.capture_prepare() and its kin take. Pure logic. */
#pragma once

#include "schema/catalog.h"
#include "schema/outbox.h"

/* Adds all that the captured tables share, as an object that the caller closes. `key_id` stands for
 * mask_key_file, and may be NULL. Only the copy of a Debezium outbox needs `source`, or can fail.
 */
bool capture_spec_write(struct buffer *spec, const struct outbox_settings *outbox,
                        const struct catalog_table *source, const char *key_id,
                        struct error *error);
/* What the names of the outbox's captures start with, for the caller to free. */
char *capture_spec_name(const struct outbox_settings *outbox);
/* The patterns for pgcrier.capture_matches(), for the caller to free. */
char *capture_spec_patterns(const struct outbox_settings *outbox);
