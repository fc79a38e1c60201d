/* What a producer knows about its topics, and whether the brokers answer at all. It does no I/O:
 * inquiries.c and stalls.c ask the brokers, and record the answers here. Loop thread only.
 *
 * Rows can name any number of topics that do not exist, so only a few of those get an entry. Beyond
 * that the table keeps the names of the topics that do exist, and any other name is blocked. */
#pragma once

#include "runtime/kafka/description.h"
#include "runtime/kafka/partition_queue.h"
#include "runtime/list.h"
#include "runtime/outage.h"
#include "runtime/timer.h"

#include <librdkafka/rdkafka.h>
#include <uthash.h>

/* With this many topics blocked, a further one that is missing gets no entry. */
#define KAFKA_MAX_MISSING_ENTRIES 32

enum topic_inquiry {
    INQUIRY_NONE,
    INQUIRY_SCHEDULED, /* for `describe_at` */
    INQUIRY_URGENT,    /* Rows wait for the answer. */
    INQUIRY_OPEN,
};

struct kafka_topic {
    char *name;
    enum topic_state state;
    struct outage outage; /* It lasts until a record is delivered, also once the topic is ready. */
    enum topic_inquiry inquiry;
    uint64_t describe_at;
    uint64_t described_at;
    uint64_t used_at;
    bool missing; /* when it was last described */

    enum { CONFIG_UNREAD, CONFIG_KNOWN, CONFIG_DENIED } config;
    size_t max_batch_bytes;
    int64_t max_ahead_ms, max_behind_ms;
    uint64_t timestamp_refused_at; /* 0: never */

    int32_t partitions;
    struct partition_queue *queues;
    size_t queue_count; /* never shrinks, though `partitions` can */
    rd_kafka_topic_t *handle;
    size_t unresolved; /* records waiting or in flight */
    uint64_t keyless;  /* records without a key so far */
    uint64_t failures; /* times blocked since a record was last delivered */
    bool proven;       /* A record has been delivered since it was last blocked. */
    struct {
        uint64_t answers;  /* of its leaders, while its records have not moved */
        uint64_t since;    /* the stall that those were in */
        unsigned silences; /* times that it was blocked for leaders that were silent, lately */
        uint64_t silent_at;
    } stall;
    UT_hash_handle hh;
};

struct kafka_topics {
    struct kafka_topic *all;
    struct kafka_topic *recent;
    size_t urgent;  /* how many are INQUIRY_URGENT */
    size_t blocked; /* and how many are TOPIC_BLOCKED */
    struct {
        uint64_t asked_at;  /* when a name was last found lacking; 0: no listing is kept */
        struct list names;  /* sorted */
        struct list sample; /* of the names that it lacks, for brokers that create topics */
        uint64_t lacking;   /* how many the sample was drawn from */
        struct outage outage;
    } listing;
    struct error explanation; /* the latest of kafka_topics_why_blocked() */

    struct outage *brokers;
    bool reachable;
    uint64_t heard_at;        /* when a broker last answered anything */
    uint64_t throttled_until; /* Brokers may ignore the producer until then, for its quota. */
    struct timer *timer;      /* the owner's; it is set when a topic is due to be described */
};

void kafka_topics_init(struct kafka_topics *topics, struct outage *brokers, struct timer *timer);
/* The handle is about to go. No record may be unresolved. */
void kafka_topics_detach(struct kafka_topics *topics);
void kafka_topics_free(struct kafka_topics *topics);

/* NULL if it has no entry. An entry stays valid while it has unresolved records. */
struct kafka_topic *kafka_topics_find(struct kafka_topics *topics, const char *name);
/* Its state. A topic that is not known, or not known well any more, is to be described. */
enum topic_state kafka_topics_use(struct kafka_topics *topics, const char *name);
/* NULL unless it is blocked. The error is valid until the next call. */
const struct error *kafka_topics_why_blocked(struct kafka_topics *topics, const char *name);

/* Has it described by `when`, or at once and ahead of those that no row waits for. */
void kafka_topics_describe_by(struct kafka_topics *topics, struct kafka_topic *topic,
                              uint64_t when);
void kafka_topics_describe_urgently(struct kafka_topics *topics, struct kafka_topic *topic);
void kafka_topics_set_inquiry(struct kafka_topics *topics, struct kafka_topic *topic,
                              enum topic_inquiry inquiry);

/* Blocks it, and has it described again after a backoff. Without a cause, its leader has been slow
 * to answer: that is not logged yet, and is looked into at once. */
void kafka_topics_block(struct kafka_topics *topics, struct kafka_topic *topic,
                        const struct error *cause);
void kafka_topics_committed(struct kafka_topics *topics);
/* A transaction has failed for one of the topics in it, and the library does
 * not say which. This blocks the likely ones, and lets them come back one at a time. */
void kafka_topics_block_suspects(struct kafka_topics *topics, const char *reason);
/* Takes a description without an error, which makes the topic ready. */
void kafka_topics_learn(struct kafka_topics *topics, struct kafka_topic *topic,
                        const struct kafka_description *described);
/* One of its records has been delivered, and committed if it was in a transaction. */
void kafka_topics_succeeded(struct kafka_topic *topic);
/* Drops the entry of a topic that the listing, which is then kept, does not have. */
void kafka_topics_drop_missing(struct kafka_topics *topics, struct kafka_topic *topic);
/* Takes the names of all topics of the cluster, if a listing is kept. */
void kafka_topics_take_listing(struct kafka_topics *topics, struct list *names);
/* Forgets the topics that have not been used for long, and likewise the listing. */
void kafka_topics_prune(struct kafka_topics *topics, uint64_t now);
