/* Settling: ending a claim and finishing its delivered rows, in one transaction.
 *
 * It is safe to repeat and safe after a takeover, since it does nothing once the claim is gone. So
 * a batch is tried until it is settled, through any outage, and is never sent again meanwhile.
 *
 * If the store rejects a batch, it is asked to go row by row, and to set aside the rows that it
 * cannot finish. If that keeps failing too, the batch is stranded for the next tenure, which looks
 * at the table afresh. */
#pragma once

#include "publisher/core/crew.h"

struct settler;

struct settler *settler_new(struct crew *crew);
/* No batch may be settling. */
void settler_free(struct settler *settler);

/* `durable` is for exactly-once claims. If `caught_up`, small batches wait a moment for company. */
void settler_advance(struct settler *settler, bool durable, bool caught_up);
/* How often it may have changed the failures: by recording some, or delivering their rows. */
uint64_t settler_failures(const struct settler *settler);
