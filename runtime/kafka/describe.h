/* Asking the brokers about topics. It blocks, and any thread may call. */
#pragma once

#include "runtime/kafka/description.h"
#include "runtime/list.h"

#include <librdkafka/rdkafka.h>

#define KAFKA_DESCRIBE_TIMEOUT_MS 3000

struct kafka_inquiry {
    struct kafka_description *topics;
    size_t count;
    int leader_timeout_ms; /* for each leader, in a cluster that has other brokers */
    /* If this is set, one listing of the whole cluster serves in place of a request for each topic,
     * and the names in it are added here. A topic that may not be described then seems missing. */
    struct list *listing;
};

/* Whether any broker answers. */
bool kafka_describe_cluster(rd_kafka_t *handle, struct error *error);
/* False if no broker answers. With no topics and no listing, it only finds that out. */
bool kafka_describe_topics(rd_kafka_t *handle, const struct kafka_inquiry *inquiry,
                           struct error *error);
void kafka_describe_topic(rd_kafka_t *handle, struct kafka_description *topic);
/* Why the brokers will not take records for the topic, with the likely fix. */
void kafka_describe_refusal(struct error *error, const char *topic, rd_kafka_resp_err_t code);
