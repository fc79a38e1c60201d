/* One request for all of a sidecar's outboxes. It renews the leases that are held, records why rows
 * are not moving, and says which leases to take and which to hand over. */
#pragma once

#include "publisher/core/outbox.h"

struct heartbeat;

/* `admitted` says which outboxes take part, or is NULL for all. All of it must outlive the
 * heartbeat. */
struct heartbeat *heartbeat_new(struct commons *commons, struct outbox *const *outboxes,
                                size_t count, const bool *admitted);
void heartbeat_free(struct heartbeat *heartbeat);
/* Call it when its alarm goes off. */
void heartbeat_advance(struct heartbeat *heartbeat);
