/* Decides when a partition may be given another record. Pure logic.
 *
 * librdkafka alone does not keep order through failures, so records queue here first:
 *
 * - A broker refuses the followers of a failed batch only once it knows the producer. Until a
 *   record has been acknowledged lately, one travels at a time.
 * - The broker's size limit is on whole batches. No more than that is ever in flight, so records
 *   cannot fail for each other's size, and one that might be too large travels alone.
 * - After the broker rejects several records together, they are sent one at a time to find the bad
 *   one. */
#pragma once

#include "runtime/record.h"

struct partition_queue {
    struct record_queue waiting;
    size_t in_flight;
    size_t in_flight_bytes;
    bool shared;         /* What is in flight has had company. */
    uint64_t warm_until; /* The broker is sure to know the producer until then. */
    uint64_t moved_at;   /* What is in flight has had no acknowledgement since then. */
    size_t single;       /* This many more records must travel alone. */
    size_t uncommitted;  /* acknowledged in the open transaction; a failure sends them again too */
};

/* The next record that may go, which then counts as in flight; or NULL. */
struct record *partition_queue_next(struct partition_queue *queue, size_t max_batch_bytes,
                                    uint64_t now);
/* The three ends of a record in flight. A refusal says whether the record itself is at fault. */
void partition_queue_delivered(struct partition_queue *queue, const struct record *record,
                               uint64_t now);
bool partition_queue_refused(struct partition_queue *queue, const struct record *record);
void partition_queue_returned(struct partition_queue *queue, const struct record *record);
/* The producer is a new one, which no broker knows. */
void partition_queue_reset(struct partition_queue *queue);
