/* The part of `status` that is about inboxes and mirrors. */
#pragma once

#include "cli/command.h"

/* Binds three arrays: the declared feeds' tables, sources and kinds. */
void feeds_bind(struct pg_request *request, const struct declared *declared);
/* Prints the inboxes and mirrors, or adds them to `json`: those in the settings, if any table is.
 * Clears `healthy` if one is stalled. */
bool feeds_show_status(struct invocation *invocation, int64_t exact_rows, struct buffer *json,
                       bool *healthy, struct error *error);
