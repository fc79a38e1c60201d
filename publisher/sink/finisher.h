/* Wraps a sink, and finishes its records with what only the destination can tell: it fills in the
 * ids of their schemas, and follows a delete with a tombstone where that is due. Loop thread only.
 */
#pragma once

#include "publisher/core/sink.h"
#include "schema/declared.h"

struct finisher;

/* Replaces `*sink` with its wrapper, or returns NULL if the outbox needs none. `changed` is as for
 * the inner sink. A record must have been forecast as acceptable before it is sent. */
struct finisher *finisher_wrap(struct sink **sink, const struct outbox_settings *outbox,
                               const struct surroundings *surroundings, callback_fn *changed,
                               void *data);
/* No record may be unresolved. It leaves the inner sink alone. NULL is allowed. */
void finisher_free(struct finisher *finisher);
