/* A subscription's Kafka side: a client that fetches, and another that looks at anchors and surveys
 * the topics. Clients that make no progress are given up, whatever the cause, since librdkafka can
 * cling to what it knew of a topic that has been deleted. Loop thread only. */
#pragma once

#include "consumer/partitions.h"
#include "consumer/target.h"
#include "schema/declared.h"

struct reader;

/* All of these must outlive it. It sets the timer whenever it has more to do. `topics` is on while
 * one cannot be read. NULL if librdkafka refuses its settings, which is logged. */
struct reader *reader_open(const struct surroundings *surroundings, struct partitions *partitions,
                           const struct target *target, struct outage *topics, struct timer *timer);
/* Does what can be done now. Returns why it should be closed and opened again, or NULL. */
const char *reader_advance(struct reader *reader);
/* Why it can never work again, or NULL. If so, close it before the partitions are reset. */
const char *reader_breakage(const struct reader *reader);
/* Asks the brokers at once which partitions there are. */
void reader_resurvey(struct reader *reader);
/* Whether the last survey is recent enough, and found every topic. */
bool reader_knows_topics(const struct reader *reader);
/* A write has committed, so partitions that only wait their turn are not stalled. */
void reader_progressed(struct reader *reader);
/* -1 if it is not known. */
int64_t reader_lag(const struct reader *reader);
/* librdkafka's latest complaint since all was well; "" if there is none. */
const char *reader_complaint(const struct reader *reader);
/* Halts the partitions, whose records point to its client's topics. */
void reader_close(struct reader *reader, const char *reason);
