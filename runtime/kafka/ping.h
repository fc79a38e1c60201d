/* Asks the leaders of partitions whether they are there. It blocks, and any thread may call.
 *
 * The question is for the partitions' latest offsets. It needs no right but Describe, and waits on
 * the same connection as the records do. An admin request would not serve: librdkafka reconnects
 * without any backoff for as long as one waits for a broker that is down. */
#pragma once

#include <librdkafka/rdkafka.h>
#include <stdbool.h>

struct kafka_ping {
    const char *topic;
    int32_t first_partition;
    int32_t partition_count;
    bool answered; /* by all of their leaders, if only with an error */
};

/* Sends them all at once. */
void kafka_ping_all(rd_kafka_t *handle, struct kafka_ping *pings, size_t count, int timeout_ms);
