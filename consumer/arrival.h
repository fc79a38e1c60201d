/* A record that has been fetched and is not yet in the database. */
#pragma once

#include "consumer/anchor.h"
#include "runtime/buffer.h"

#include <librdkafka/rdkafka.h>

struct arrival {
    rd_kafka_message_t *message;
    struct slice value;     /* With pgcrier's compression undone; as it came if that failed. */
    struct buffer expanded; /* It holds the value, if that was compressed. */
    bool unreadable;        /* The value is damaged, or larger than max_size. */
    size_t envelope;        /* The size of its key and headers. */
    size_t size;            /* Of all that it holds. */
    struct arrival *next;
};

/* Takes the message. Free the arrival before the client that fetched it. */
struct arrival *arrival_new(rd_kafka_message_t *message, size_t max_size);
void arrival_free(struct arrival *arrival);

/* What tells this record from any other that could have its offset. */
struct anchor arrival_anchor(const rd_kafka_message_t *message);

/* What a fetch's error says about the log. */
bool fetch_is_out_of_range(rd_kafka_resp_err_t code);
bool fetch_is_bad_batch(rd_kafka_resp_err_t code);
