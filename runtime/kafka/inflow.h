/* A bound on what a consumer has fetched and not yet handed over.
 *
 * librdkafka's own bound counts only values, and it sleeps for up to a second on reaching it. So a
 * broker's thread waits here instead, with its response still compressed, until the queue is empty.
 * Of that response it expands batches until they come to the budget. The rest is *deferred*: it is
 * reported as RD_KAFKA_RESP_ERR__BAD_COMPRESSION, and librdkafka fetches it again. So each broker
 * holds one response, the budget and one batch, whatever the records are like. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdbool.h>

struct kafka_inflow;

/* At first it limits only single batches, to receive.message.max.bytes. */
struct kafka_inflow *kafka_inflow_new(void);
/* For one consumer, before it is made. */
void kafka_inflow_configure(struct kafka_inflow *inflow, rd_kafka_conf_t *conf);
/* `queue` is where the records go; with NULL nothing waits. A budget of 0 defers nothing. Call it
 * with NULL before the queue or the consumer is destroyed. */
void kafka_inflow_bound(struct kafka_inflow *inflow, rd_kafka_queue_t *queue, size_t budget);
/* As rd_kafka_consume_queue() on that queue. */
rd_kafka_message_t *kafka_inflow_take(struct kafka_inflow *inflow, int timeout_ms);
/* How many batches have been deferred. Each is counted before its error is queued, so an error is a
 * real one if this has not changed since before the fetch was sent. */
uint64_t kafka_inflow_deferrals(const struct kafka_inflow *inflow);
/* After the consumer has been destroyed. */
void kafka_inflow_free(void *inflow);
