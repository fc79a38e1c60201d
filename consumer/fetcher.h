/* Fetches the partitions that are reading, and gives them their records. It joins no consumer
 * group: the lease says who consumes, and the offsets are in the database. Loop thread only. */
#pragma once

#include "consumer/partitions.h"
#include "consumer/target.h"
#include "runtime/kafka/client.h"
#include "runtime/kafka/inflow.h"

/* What the partitions may hold together: the batches that are being written, and the next. */
#define FETCHER_MOST_RECORDS 8192
#define FETCHER_MOST_BYTES (6 << 20)

struct fetcher;

/* For the client, before it is made. `*fetcher` must be set before any record is taken. */
void fetcher_configure(struct fetcher **fetcher, rd_kafka_conf_t *conf);
/* All must outlive it. `inflow` is the client's, and gets a budget of `budget`. */
struct fetcher *fetcher_new(struct kafka_client *client, struct kafka_inflow *inflow, size_t budget,
                            struct partitions *partitions, const struct target *target);
/* Starts and stops fetches, and takes records that there is room for. It takes only so many at a
 * time, and then returns true and has the client serve again. */
bool fetcher_advance(struct fetcher *fetcher, uint64_t now);
/* Whether records were left in the queue for want of room, since this was last asked. */
bool fetcher_take_pressure(struct fetcher *fetcher);
/* The end of the partition at that index, as of its last fetch; negative if there was none. */
int64_t fetcher_end(const struct fetcher *fetcher, size_t index);
/* Close the client right after this. */
void fetcher_free(struct fetcher *fetcher);
