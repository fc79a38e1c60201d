/* A subscription's database side. It loads the partitions' positions, and writes their records in
 * batches. Loop thread only.
 *
 * A batch is one transaction with the offsets that it moves, and fails unless they stand where it
 * began. So a record takes effect once, whatever happens to the process or the lease.
 *
 * Two batches, of different partitions, are written at once unless the target forbids it.
 *
 * A batch that the database rejects is written again with careful statements, and then halved until
 * one record is left. That record stops its partition. After any other failure nobody knows what
 * was written, and the subscription starts again from the database's offsets. */
#pragma once

#include "consumer/partitions.h"
#include "consumer/target.h"
#include "schema/declared.h"

struct writer_events {
    void (*committed)(void *data, size_t records);
    void (*failed)(void *data, const struct error *error);
};

struct writer;

/* All of these must outlive it. It sets the timer whenever it has more to do. */
struct writer *writer_new(const struct surroundings *surroundings, struct partitions *partitions,
                          struct target *target, struct timer *timer,
                          const struct writer_events *events, void *data);
/* Sends what can be sent now. With `hurry`, tidying up does not wait for its turn. */
void writer_advance(struct writer *writer, bool hurry);
/* Whether none of its requests is open. */
bool writer_is_idle(const struct writer *writer);
/* When it is idle, or after the pool has been freed. */
void writer_free(struct writer *writer);
