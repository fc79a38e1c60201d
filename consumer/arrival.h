/* A record that has been fetched and is not yet in the database. It is a copy in one piece, which
 * takes less than half the memory of librdkafka's message, and is read several times as fast. */
#pragma once

#include "consumer/anchor.h"
#include "runtime/buffer.h"

#include <librdkafka/rdkafka.h>

struct arrival {
    struct arrival *next;
    int64_t offset;
    size_t size;       /* Of all that it holds. */
    void *digest;      /* What its target has made of it, if anything; for free(). */
    const char *topic; /* It lives as long as the topic's handle. */
    int32_t partition;
    bool unreadable; /* The value is damaged, or larger than max_size. */
    int64_t time_ms;
    struct slice key;
    struct slice sent;    /* The value as it came. */
    struct slice value;   /* With pgcrier's compression undone; as it came if that failed. */
    char *expanded;       /* It holds the value, if that was compressed. */
    struct slice headers; /* For arrival_next_header(). */
    size_t envelope;      /* The size of its key and headers. */
};

struct arrival *arrival_new(const rd_kafka_message_t *message, size_t max_size);
void arrival_free(struct arrival *arrival);

/* Takes the first header off `rest`, which starts as an arrival's `headers`. */
bool arrival_next_header(struct slice *rest, struct slice *name, struct slice *value);
/* The last header of that name; no value if there is none. */
struct slice arrival_header(const struct arrival *arrival, const char *name);

/* What tells this record from any other that could have its offset. */
struct anchor arrival_anchor(const struct arrival *arrival);

/* What a fetch's error says about the log. */
bool fetch_is_out_of_range(rd_kafka_resp_err_t code);
bool fetch_is_bad_batch(rd_kafka_resp_err_t code);
