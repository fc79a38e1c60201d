/* Handing batches to the sink, in the order in which they were read.
 *
 * A batch goes whole or not at all. If it has a bad row or a topic that takes no records it is
 * released, with its failures recorded, and read again: the store then leaves out what has to wait.
 * A sink that answers nothing for a long time is made to start afresh. */
#pragma once

#include "publisher/core/transaction.h"

struct dispatcher;

/* `transaction` is NULL for at-least-once delivery. With `upgrades`, a compacted topic ends the
 * tenure, so that the next can deliver exactly once. */
struct dispatcher *dispatcher_new(struct crew *crew, struct transaction *transaction,
                                  bool upgrades);
/* It must be idle. */
void dispatcher_free(struct dispatcher *dispatcher);
bool dispatcher_is_idle(const struct dispatcher *dispatcher);

void dispatcher_advance(struct dispatcher *dispatcher);
/* Whether the sink would take rows now. `fixed_topic` is NULL if each row names its own. */
bool dispatcher_takes_rows(struct dispatcher *dispatcher, const char *fixed_topic);
/* Whether it has ended the tenure for a compacted topic. */
bool dispatcher_wants_exactly_once(const struct dispatcher *dispatcher);
