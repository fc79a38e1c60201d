/* A running sidecar's part in snapshot: initial. It takes the tables that are left in turn, a chunk
 * at a time, so none holds up another. The database keeps the position, and several sidecars may
 * share the work. Loop thread only. */
#pragma once

#include "schema/declared.h"

struct initial_snapshots;

/* Told when no table is left but those that have failed. `error` is the last failure, or NULL. */
typedef void initial_done_fn(void *data, const struct error *error);

/* `done` may be NULL. `surroundings` must outlive it. */
struct initial_snapshots *initial_snapshots_new(const struct surroundings *surroundings,
                                                initial_done_fn *done, void *data);
/* Has it look for tables that are left, and emit their rows. */
void initial_snapshots_start(struct initial_snapshots *snapshots);
/* After the pool has been freed. NULL is allowed. */
void initial_snapshots_free(struct initial_snapshots *snapshots);
