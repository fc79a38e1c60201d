/* One request for all of a sidecar's outboxes. It renews the leases that are held, records why rows
 * are not moving, and says which leases to take and which to hand over. */
#pragma once

#include "publisher/core/outbox.h"

struct heartbeat;

/* Both must outlive it. Outboxes may come and go at any time, and the admitted ones take part. */
struct heartbeat *heartbeat_new(struct commons *commons, const struct outboxes *outboxes);
void heartbeat_free(struct heartbeat *heartbeat);
/* Call it when its alarm goes off. */
void heartbeat_advance(struct heartbeat *heartbeat);
