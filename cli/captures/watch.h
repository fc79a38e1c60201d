/* A running sidecar's watch over its captures: it has their gaps recorded, logs what is wrong, asks
 * for a migration when a table needs one, and starts initial snapshots. Loop thread only. */
#pragma once

#include "schema/declared.h"

struct capture_watch;

/* `surroundings` must outlive the watch. */
struct capture_watch *capture_watch_start(const struct surroundings *surroundings,
                                          callback_fn *mend, void *data);
/* Other outboxes have been declared. The earlier declarations must still be there. */
void capture_watch_follow(struct capture_watch *watch);
/* After the pool has been freed. NULL is allowed. */
void capture_watch_free(struct capture_watch *watch);
