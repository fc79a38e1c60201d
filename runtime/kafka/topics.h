/* What a producer knows about its topics, and whether the brokers answer at all. Loop thread only.
 *
 * A topic is described before its first record, again every minute while it is in use, when its
 * records stop moving, and with backoff for as long as it is blocked. */
#pragma once

#include "runtime/kafka/client.h"
#include "runtime/kafka/partition_queue.h"
#include "runtime/outage.h"
#include "runtime/timer.h"

#include <uthash.h>

struct kafka_topic {
    char *name;
    enum topic_state state;
    struct outage outage;
    bool config_known;
    bool warned_of_config;
    size_t max_batch_bytes;
    int32_t partitions;
    struct partition_queue *queues;
    size_t queue_count; /* never shrinks, though `partitions` can */
    rd_kafka_topic_t *handle;
    size_t unresolved;    /* records waiting or in flight */
    uint64_t keyless;     /* records without a key so far */
    uint64_t failures;    /* since a record was last delivered */
    uint64_t describe_at; /* TIMER_NEVER: no need */
    uint64_t described_at;
    uint64_t moved_at;
    uint64_t used_at;
    UT_hash_handle hh;
};

struct kafka_topics {
    struct kafka_topic *all;
    struct kafka_topic *recent;
    struct kafka_client *client; /* NULL while there is none */
    struct outage *brokers;
    bool reachable;
    bool probe; /* ask whether the brokers answer */
    bool describing;
    struct error trouble; /* the library's latest complaint, which explains a failed probe */
    struct list blocked;
    uint64_t revision; /* changes with `blocked` */
    struct timer *timer;
    callback_fn *changed;
    void *data;
};

void kafka_topics_init(struct kafka_topics *topics, uv_loop_t *loop, struct outage *brokers,
                       callback_fn *changed, void *data);
/* Changes to another client, or to none. No record may be unresolved. */
void kafka_topics_attach(struct kafka_topics *topics, struct kafka_client *client);
/* Finds the topic or adds it. It stays valid while it has unresolved records. */
struct kafka_topic *kafka_topics_use(struct kafka_topics *topics, const char *name);
/* Counts a record as unresolved, and watches that the topic's records move. */
void kafka_topics_expect(struct kafka_topics *topics, struct kafka_topic *topic);
void kafka_topics_delivered(struct kafka_topics *topics, struct kafka_topic *topic, uint64_t now);
void kafka_topics_block(struct kafka_topics *topics, struct kafka_topic *topic,
                        const struct error *cause);
/* The library has complained; finds out whether it matters. */
void kafka_topics_doubt(struct kafka_topics *topics, const struct error *trouble);
void kafka_topics_free(struct kafka_topics *topics);
