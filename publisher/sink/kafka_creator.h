/* Creates the topics that an outbox's records lack. It asks for nothing but creation, so a topic
 * that exists is never changed. Loop thread only. */
#pragma once

#include "runtime/kafka/producer.h"
#include "schema/declared.h"

struct kafka_creator;

/* It borrows the producer's handle. `changed` is called when a topic's state may have changed. */
struct kafka_creator *kafka_creator_new(const struct surroundings *surroundings,
                                        const struct outbox_settings *outbox,
                                        struct kafka_producer *producer, callback_fn *changed,
                                        void *data);
/* NULL is allowed. */
void kafka_creator_free(struct kafka_creator *creator);
/* For a topic that is missing. It is unknown while it is being created, and blocked if that fails.
 * Then `why` is set if it is given, and lives until the loop's next turn. */
enum topic_state kafka_creator_want(struct kafka_creator *creator, const char *name,
                                    const char **why);
