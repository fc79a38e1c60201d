/* Asking the brokers about topics. It blocks, and any thread may call. */
#pragma once

#include "runtime/error.h"

#include <librdkafka/rdkafka.h>
#include <stdint.h>

struct kafka_description {
    char *name; /* the question; the caller's */
    /* ERROR_CONNECTION: no broker answered. Another class: the topic cannot take records. */
    struct error error;
    bool missing;
    int32_t partitions;
    int replicas;
    bool config_known; /* reading it takes the DescribeConfigs permission */
    bool compacted;
    size_t max_batch_bytes;
    long min_replicas;
    int64_t retention_ms; /* not above 0: age alone removes no record */
    int64_t tombstone_ms;
};

/* Whether any broker answers. */
bool kafka_describe_cluster(rd_kafka_t *handle, struct error *error);
void kafka_describe_topic(rd_kafka_t *handle, struct kafka_description *topic);
/* Why the brokers will not take records for the topic, with the likely fix. */
void kafka_describe_refusal(struct error *error, const char *topic, rd_kafka_resp_err_t code);
