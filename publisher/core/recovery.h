/* Finding out which exactly-once claims of earlier epochs were committed at the sink.
 *
 * A claim that a marker names was committed. One that no marker names was not, provided that its
 * topics have markers at all: a marker expires, and goes with its topic. For rows on a topic
 * without one, the sink is searched for their event ids. */
#pragma once

#include "publisher/core/crew.h"

struct recovery;

/* Takes the claims. Once it is done they are in the pipeline, finished, unless that is ending. */
struct recovery *recovery_begin(struct crew *crew, struct store_old_claim *claims, size_t count,
                                const struct pairs *markers);
bool recovery_is_done(const struct recovery *recovery);
/* It must be done. */
void recovery_free(struct recovery *recovery);
