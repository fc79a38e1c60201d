/* Kafka transactions that carry a marker: a short text that is committed with the records, so that
 * a successor can tell whether they were. The marker is the metadata of an offset, in a consumer
 * group that is named like the transactional id and that nobody joins. Loop thread only. */
#pragma once

#include "runtime/kafka/client.h"

#define KAFKA_MAX_MARKER 4096

/* `error` is NULL on success. `markers` holds the latest marker of each topic, between spaces, or
 * is NULL if there is none. Not called if the client is closed first. */
typedef void kafka_transaction_fn(void *data, const struct error *error, const char *markers);

/* Fences every earlier producer with this id, ends its open transaction, and reads the markers. */
void kafka_transaction_init(struct kafka_client *client, const struct kafka_settings *settings,
                            struct log *log, const char *id, kafka_transaction_fn *done,
                            void *data);
bool kafka_transaction_begin(struct kafka_client *client, struct error *error);
/* Every record must have been delivered; `topic` is the topic of any of them. After an error only
 * the markers can tell whether it committed. */
void kafka_transaction_commit(struct kafka_client *client, const char *id, const char *topic,
                              const char *marker, kafka_transaction_fn *done, void *data);
