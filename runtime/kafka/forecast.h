/* Tells which records a broker is certain to refuse. A real refusal costs the producer its handle,
 * or its transaction, which thousands of bad rows must not do one after the other. Pure logic. */
#pragma once

#include "runtime/list.h"
#include "runtime/record.h"

enum batch_codec {
    BATCH_CODEC_NONE,
    BATCH_CODEC_LZ4,   /* at its default level */
    BATCH_CODEC_OTHER, /* Nothing can be said about sizes. */
};

/* How a producer with these librdkafka properties, and lz4 by default, compresses its batches. */
enum batch_codec forecast_codec(const struct pairs *properties);
/* Whether a batch with this record alone is sure to have more than `max_batch_bytes`. */
bool forecast_too_large(const struct record *record, enum batch_codec codec,
                        size_t max_batch_bytes);
/* Whether its timestamp is well outside the limits, of which 0 is none. */
bool forecast_untimely(const struct record *record, int64_t now_ms, int64_t max_ahead_ms,
                       int64_t max_behind_ms);
