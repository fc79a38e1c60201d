/* Makes the looks that the partitions ask for: each fetches one record. It needs a client of its
 * own, since a client reads a partition in one place only. Loop thread only. */
#pragma once

#include "consumer/partitions.h"
#include "consumer/target.h"
#include "runtime/kafka/inflow.h"
#include "runtime/timer.h"

struct witness;

/* All of these must outlive it. It sets the timer whenever it has more to do. */
struct witness *witness_new(uv_loop_t *loop, rd_kafka_t *handle, struct kafka_inflow *inflow,
                            struct partitions *partitions, const struct target *target,
                            struct timer *timer);
/* Passes on what has been seen, and with `may_begin` begins the looks that are due. */
void witness_advance(struct witness *witness, bool may_begin, uint64_t now);
/* How long the oldest open look has taken so far. */
uint64_t witness_waiting_ms(const struct witness *witness, uint64_t now);
void witness_free(struct witness *witness);

/* Overrides the settings, the user's too, that would make a look slow or large. */
void witness_configure(rd_kafka_conf_t *conf);
