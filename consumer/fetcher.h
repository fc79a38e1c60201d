/* Fetches the partitions that are reading, and gives them their records. It joins no consumer
 * group: the lease says who consumes, and the offsets are in the database. Loop thread only. */
#pragma once

#include "consumer/partitions.h"
#include "runtime/kafka/client.h"

/* What the partitions may hold together: one batch that is being written, and the next. */
#define FETCHER_MOST_RECORDS 8192
#define FETCHER_MOST_BYTES (8 << 20)

struct fetcher;

/* Both must outlive it. */
struct fetcher *fetcher_new(struct kafka_client *client, struct partitions *partitions);
/* Starts and stops fetches, and takes as many records as there is room for. */
void fetcher_advance(struct fetcher *fetcher, uint64_t now);
/* Whether records were left in the queue for want of room, since this was last asked. */
bool fetcher_take_pressure(struct fetcher *fetcher);
/* The end of the partition at that index, as of its last fetch; negative if there was none. */
int64_t fetcher_end(const struct fetcher *fetcher, size_t index);
/* Close the client right after this. */
void fetcher_free(struct fetcher *fetcher);

/* Adds the settings that this version of librdkafka needs to keep its queue filled. */
void fetcher_add_defaults(struct pairs *defaults);
