/* A Kafka producer that keeps order through failures. Loop thread only.
 *
 * Normally a record is queued in its partition's queue, produced, acknowledged and resolved as
 * delivered. librdkafka retries passing faults. After anything else, and when records make no
 * progress (stalls.h), the handle is not trusted again: every record not yet acknowledged is
 * returned to its sender, and a new handle is made. A transactional producer waits for
 * kafka_producer_open() instead. */
#pragma once

#include "runtime/kafka/client.h"
#include "runtime/outage.h"
#include "runtime/record.h"
#include "runtime/timer.h"

struct kafka_producer;

struct kafka_producer_options {
    const struct kafka_settings *settings; /* must outlive the loop */
    struct outage *brokers;                /* may be shared among producers */
    bool transactional;
    /* Called when the answer of one of the questions below may have changed. */
    callback_fn *changed;
    void *data;
};

struct kafka_producer *kafka_producer_new(uv_loop_t *loop,
                                          const struct kafka_producer_options *options);
/* Makes a handle for a closed producer. A plain one has no id, and tries again by itself. A
 * transactional one refuses, with the cause, while it backs off after handles that have failed. */
bool kafka_producer_open(struct kafka_producer *producer, const char *transactional_id,
                         struct error *error);
/* Gives the handle up, returning the records that are not resolved yet. */
void kafka_producer_abort(struct kafka_producer *producer);
/* No record may be unresolved. */
void kafka_producer_free(struct kafka_producer *producer);

/* NULL while there is no handle, or it is being given up. */
struct kafka_client *kafka_producer_client(const struct kafka_producer *producer);
bool kafka_producer_is_closed(const struct kafka_producer *producer);
/* Whether it has a handle and the brokers answer. */
bool kafka_producer_is_ready(const struct kafka_producer *producer);
enum topic_state kafka_producer_topic(struct kafka_producer *producer, const char *name);
/* Why the topic is blocked, or NULL. The error is valid until the next call. Its class is
 * ERROR_CONNECTION if a leader does not answer, which may well pass by itself. */
const struct error *kafka_producer_why_blocked(struct kafka_producer *producer, const char *name);
/* Whether a blocked topic does not exist. */
bool kafka_producer_lacks(struct kafka_producer *producer, const char *name);
/* Why the whole producer is slow or stuck though brokers answer, such as a quota; or NULL. */
const struct error *kafka_producer_trouble(const struct kafka_producer *producer);
/* For how much longer brokers ignore the producer because of a quota. */
uint64_t kafka_producer_throttled_ms(const struct kafka_producer *producer);

/* Only for a topic that has just been found ready. `reason` is set for an unacceptable record. */
enum record_forecast kafka_producer_forecast(struct kafka_producer *producer,
                                             const struct record *record, const char **reason);
/* Only for a topic that has just been found ready. */
void kafka_producer_send(struct kafka_producer *producer, struct record *record,
                         kafka_partitioner_fn *partitioner);
/* Tells a transactional producer that what it has delivered so far will not be sent again. */
void kafka_producer_committed(struct kafka_producer *producer);
/* Tells it that the commit was refused because of one of the transaction's topics, which it then
 * finds out and blocks. */
void kafka_producer_blame_topics(struct kafka_producer *producer, const char *reason);
