/* When a partition may be given another record. Pure logic.
 *
 * librdkafka alone does not keep order through failures, so records queue here first:
 *
 * - A broker refuses the followers of a failed batch only once it knows the producer. Until a
 *   record has been acknowledged lately, one travels at a time.
 * - The broker's size limit is on whole batches. No more than that is ever in flight, so records
 *   cannot fail for each other's size, and one that might be too large travels alone.
 * - After a refusal that cannot be pinned on one record, those involved travel one at a time, until
 *   the culprit has failed alone. */
#pragma once

#include "runtime/record.h"

struct lane {
    struct record *first, *last; /* waiting */
    size_t in_flight;
    size_t in_flight_bytes;
    bool shared;         /* what is in flight has had company */
    uint64_t warm_until; /* the broker is sure to know the producer until then */
    size_t single;       /* how many more records must travel alone */
    size_t uncommitted;  /* acknowledged in the open transaction; a failure sends them again too */
};

void lane_add(struct lane *lane, struct record *record);
/* The next record that may go, which then counts as in flight; or NULL. */
struct record *lane_next(struct lane *lane, size_t max_batch_bytes, uint64_t now);
/* Takes a waiting record out again; NULL when there is none. */
struct record *lane_withdraw(struct lane *lane);
/* The three ends of a record in flight. lane_refused() says whether the record itself is at fault.
 */
void lane_delivered(struct lane *lane, const struct record *record, uint64_t now);
bool lane_refused(struct lane *lane, const struct record *record);
void lane_returned(struct lane *lane, const struct record *record);
/* The producer is a new one, which no broker knows. */
void lane_reset(struct lane *lane);
