/* What a producer knows of its quota. A broker that finds a client over it takes the request, and
 * then ignores the connection for as long as makes up for the excess. Loop thread only. */
#pragma once

#include "runtime/log.h"

#include <stdint.h>
#include <uv.h>

struct kafka_quota;

struct kafka_quota *kafka_quota_new(uv_loop_t *loop, struct log *log);
/* A broker has named such a pause. Returns when the last of them ends. */
uint64_t kafka_quota_throttled(struct kafka_quota *quota, uint64_t pause_ms);
/* How much a partition may have in flight, if `usual` is what it may have without a quota. Small
 * requests keep the pauses short, so that other requests on the connection do not time out. */
size_t kafka_quota_limit(const struct kafka_quota *quota, size_t usual, uint64_t now);
/* NULL unless the producer has been throttled lately. */
const struct error *kafka_quota_trouble(const struct kafka_quota *quota);
void kafka_quota_free(struct kafka_quota *quota);
