/* Kafka transactions that carry a marker: a short text that is committed with the records, so that
 * a successor can tell whether they were. The marker is the metadata of an offset, in a consumer
 * group that is named like the transactional id and that nobody joins. Loop thread only. */
#pragma once

#include "runtime/kafka/client.h"

struct kafka_outcome {
    const struct error *error;   /* NULL on success */
    bool topic_denied;           /* a marker may not be kept with one of the topics */
    const struct pairs *markers; /* the latest of each topic that has one */
};

/* Not called if the client is closed first. */
typedef void kafka_transaction_fn(void *data, struct kafka_outcome outcome);

/* Fences every earlier producer with this id, ends its open transaction, and reads the markers. */
void kafka_transaction_init(struct kafka_client *client, const struct kafka_settings *settings,
                            struct log *log, const char *id, kafka_transaction_fn *done,
                            void *data);
bool kafka_transaction_begin(struct kafka_client *client, struct error *error);
/* Every record must have been delivered; the marker is kept with each of `topics`. It waits
 * `throttled_ms` longer than usual. After an error only the markers can tell whether it committed.
 */
void kafka_transaction_commit(struct kafka_client *client, const char *id,
                              const struct list *topics, const char *marker, uint64_t throttled_ms,
                              kafka_transaction_fn *done, void *data);
