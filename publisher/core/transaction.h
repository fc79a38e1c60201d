/* Exactly-once delivery: batches go out in the sink's transactions, one transaction at a time.
 *
 * Each commit carries a marker that names its claims, and the earlier ones that are not durably
 * settled. If anything goes wrong the tenure ends. Batches whose commit was never asked for are
 * released. Those in doubt keep their claims, and the next tenure looks at the marker. */
#pragma once

#include "publisher/core/crew.h"
#include "publisher/policy/budget.h"

struct transaction;

/* The sink must have been fenced. `sidecar` and `epoch` sign the markers. */
struct transaction *transaction_new(struct crew *crew, struct budget *budget, uint64_t sidecar,
                                    int64_t epoch);
/* It must be closed. */
void transaction_free(struct transaction *transaction);
/* Whether none is open or committing. */
bool transaction_is_closed(const struct transaction *transaction);
bool transaction_is_committing(const struct transaction *transaction);

/* How many bytes the next read may fetch; 0 if it has to wait. */
size_t transaction_room(const struct transaction *transaction);
/* Whether the batch may be sent now. It then is part of the open transaction. */
bool transaction_admit(struct transaction *transaction, const struct batch *batch);
/* Every record of the batch has been resolved. */
void transaction_resolved(struct transaction *transaction, struct batch *batch);
/* Commits or abandons when that is due. With `hurry`, no more rows are about to come. */
void transaction_advance(struct transaction *transaction, bool hurry);
