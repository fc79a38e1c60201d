/* What the brokers say about a topic. */
#pragma once

#include "runtime/error.h"

#include <stdint.h>

struct kafka_description {
    char *name; /* the question; the caller's */
    /* ERROR_CONNECTION: no broker answered. Another class: the topic cannot take records. */
    struct error error;
    bool missing;
    bool leader_silent; /* A broker that leads one of its partitions does not answer; others do. */
    int32_t partitions;
    int replicas;
    bool config_known; /* reading it takes the DescribeConfigs permission */
    bool compacted;
    size_t max_batch_bytes;
    /* How far a timestamp may be from the broker's clock; 0 for no known limit. */
    int64_t max_ahead_ms;
    int64_t max_behind_ms;
    long min_replicas;
    int64_t retention_ms; /* not above 0: age alone removes no record */
    int64_t tombstone_ms;
};
