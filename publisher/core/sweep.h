/* The fallback poll: a look from the start of the table, for rows that turned up where the scan no
 * longer looks, because somebody chose an id or unmarked a row by hand.
 *
 * Usually the next read makes it. Where it has to walk over many dead or waiting rows, it runs
 * beside the reads instead, so that new rows do not wait for it. */
#pragma once

#include "publisher/core/crew.h"
#include "publisher/policy/scan.h"

struct sweep;

struct sweep *sweep_new(struct crew *crew);
/* It must be idle. */
void sweep_free(struct sweep *sweep);
bool sweep_is_idle(const struct sweep *sweep);

/* Call it before a read. True if the poll is due, and that read is to make it. */
bool sweep_advance(struct sweep *sweep, const struct scan *scan, bool caught_up,
                   uint64_t timeout_ms);
/* A read that has just been answered scanned from the start. */
void sweep_ended(struct sweep *sweep, uint64_t took_us);
/* Whether a poll beside the reads has found a row since the last call. */
bool sweep_take_finding(struct sweep *sweep);
