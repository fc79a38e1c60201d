/* Keeps a producer's table of topics up to date by asking the brokers. Loop thread only.
 *
 * A topic is described before its first record, again every minute while it is in use, when its
 * records stop moving, and with backoff for as long as it is blocked. Each kind of round runs
 * beside the others, so a topic that rows wait for is never behind a broker that does not answer.
 */
#pragma once

#include "runtime/kafka/client.h"
#include "runtime/kafka/topics.h"

struct kafka_inquiries;

struct kafka_inquiry_events {
    /* A round has ended, and may have changed the table. */
    void (*changed)(void *data);
    /* A new handle reaches brokers that this one does not. */
    void (*wedged)(void *data);
};

struct kafka_inquiries *kafka_inquiries_new(struct kafka_topics *topics,
                                            const struct kafka_settings *settings,
                                            const struct kafka_inquiry_events *events, void *data);
/* Changes to another client, or to none. The one before must be closed in the same turn. */
void kafka_inquiries_attach(struct kafka_inquiries *inquiries, struct kafka_client *client);
/* Starts what is due, and sets the table's timer for the rest. Call it when that timer fires. */
void kafka_inquiries_advance(struct kafka_inquiries *inquiries);
/* The library has complained; this finds out whether it matters. `trouble` may be NULL. */
void kafka_inquiries_doubt(struct kafka_inquiries *inquiries, const struct error *trouble);
void kafka_inquiries_free(struct kafka_inquiries *inquiries);
