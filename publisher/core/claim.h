/* Claiming the rows of a read, and encoding them once the claim has committed.
 *
 * No row may be sent that a crash of the database could take back. A durable claim makes sure of
 * that, at the price of a flush. Where the store can tell that the rows are durable already, a
 * *hasty* claim does without the flush, and a small read makes it in its own transaction.
 *
 * A crash can take a hasty claim back. It also ends the epoch, and with it every at-least-once
 * claim, so those lose nothing. An exactly-once claim is flushed while its rows are being sent, and
 * the transaction waits for that. */
#pragma once

#include "publisher/core/crew.h"

struct claimer;

/* The crew must outlive it and its batches. */
struct claimer *claimer_new(struct crew *crew, bool exactly_once);
/* It must be idle. */
void claimer_free(struct claimer *claimer);
bool claimer_is_idle(const struct claimer *claimer);
/* The mean size in the batch that was encoded last; 0 before the first. */
size_t claimer_record_size(const struct claimer *claimer);

/* Lets the rows of that read have a hasty claim, and if `at_once`, lets the read make it. */
void claimer_allow_haste(struct claimer *claimer, struct store_read *read, bool at_once);
/* Takes the rows of a read that has been answered, and adds their batch. */
void claimer_take(struct claimer *claimer, struct store_read *read, enum batch_kind kind);
/* Whether a read that has failed may have claimed rows. Only a new epoch can release those. */
bool claim_is_in_doubt(const struct store_read *read);
/* If the read has claimed rows that were not taken, it has them released. */
void claimer_decline(struct claimer *claimer, struct store_read *read);
