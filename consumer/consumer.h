/* The Kafka-to-PostgreSQL side of the process: inboxes and mirrors. Loop thread only. */
#pragma once

#include "consumer/stats.h"
#include "schema/declared.h"

struct consumer;

struct consumer *consumer_new(const struct surroundings *surroundings, uint64_t purge_batch_size,
                              const struct part_events *events, void *data);
/* Once the tables are migrated. */
void consumer_start(struct consumer *consumer);
/* A feed has been admitted. */
void consumer_wake(struct consumer *consumer);
/* Catches up with the declared feeds. One that has gone or changed leaves, and then its successor
 * starts. The others are left alone. Only while it runs, and not in a drain. */
void consumer_follow(struct consumer *consumer);
/* Whether a subscription still runs by settings that have been replaced. */
bool consumer_is_retiring(const struct consumer *consumer);
/* Reports `finished` once all that the topics have by now has been taken in. */
void consumer_drain(struct consumer *consumer);
void consumer_stop(struct consumer *consumer);
/* After `stopped`, and after freeing the pool. */
void consumer_free(struct consumer *consumer);
/* Of the subscription at that index in the settings. */
const struct feed_stats *consumer_stats(const struct consumer *consumer, size_t index);
