/* Finds out why a topic's records have stopped moving, and blocks the topic if waiting is of no
 * use. Blocking it makes the producer take its records back and replace its handle. Loop thread
 * only.
 *
 * librdkafka retries for ever and without a word, so the topic's leaders are pinged:
 *
 * - If they answer again and again, the records are being refused, or the handle does not send
 * them.
 * - If they do not, waiting gives no duplicates, and another broker may take over. But the records
 *   hold the window, and perhaps a transaction. So the topic is blocked at once if another topic's
 *   leaders do answer, and otherwise only when an election should long be over.
 * - If no broker answers at all, or a quota holds the producer back, it goes on waiting. */
#pragma once

#include "runtime/kafka/client.h"
#include "runtime/kafka/topics.h"

struct kafka_stalls;

/* `blocked` is called after it has blocked topics. */
struct kafka_stalls *kafka_stalls_new(uv_loop_t *loop, struct kafka_topics *topics,
                                      bool transactional, callback_fn *blocked, void *data);
/* Changes to another client, or to none. The one before must be closed in the same turn. */
void kafka_stalls_attach(struct kafka_stalls *stalls, struct kafka_client *client);
/* A topic that had no unresolved records has got one. */
void kafka_stalls_watch(struct kafka_stalls *stalls);
/* Whether records have stalled since the last call, though their leaders answered. */
bool kafka_stalls_unexplained(struct kafka_stalls *stalls);
void kafka_stalls_free(struct kafka_stalls *stalls);
