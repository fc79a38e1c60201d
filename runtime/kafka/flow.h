/* The way of a record through a producer: into its partition's queue, to librdkafka, and back to
 * its sender. What a failure means for the handle is the producer's decision. Loop thread only. */
#pragma once

#include "runtime/kafka/blame.h"
#include "runtime/kafka/quota.h"
#include "runtime/kafka/settings.h"
#include "runtime/kafka/topics.h"

struct kafka_place {
    struct kafka_topic *topic;
    int32_t partition;
};

struct kafka_flow {
    struct kafka_topics *topics;
    const struct kafka_quota *quota;
    rd_kafka_t *handle; /* while records may be sent */
    size_t in_flight;
    /* The partitions that have been given records in this turn of the loop, and not been fed yet.
     * The owner's timer calls kafka_flow_feed() for them. */
    struct kafka_place *due;
    size_t due_count;
    struct timer *feeding;
    char cause[320]; /* of the latest stop */
    /* A record has failed, and is about to be resolved. This must call kafka_flow_stop(). */
    void (*failed)(void *data, enum kafka_blame blame, const char *reason);
    void *data;
};

/* The topic must be ready, and the flow have a handle. */
void kafka_flow_send(struct kafka_flow *flow, struct kafka_topic *topic, struct record *record,
                     kafka_partitioner_fn *partitioner);
void kafka_flow_feed(struct kafka_flow *flow);
/* Takes a delivery report. Returns whether the record was delivered. */
bool kafka_flow_report(struct kafka_flow *flow, const rd_kafka_message_t *message,
                       bool transactional);
/* Sends nothing more, and returns the records that are not in flight. */
void kafka_flow_stop(struct kafka_flow *flow, const char *cause);
