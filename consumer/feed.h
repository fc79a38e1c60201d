/* One inbox's source or one mirror, in a running consumer. Loop thread only.
 *
 * Records are written in batches, each in one transaction with the offsets that it moves. That
 * transaction fails unless the offsets stand where the batch began, so whatever happens to the
 * process or the lease, a record takes effect once. After any doubt the feed drops what it holds,
 * and starts again from the offsets in the database.
 *
 * A batch that the database rejects is halved until one record is left. That record stops its
 * partition, which is tried again every few seconds. */
#pragma once

#include "consumer/consumer.h"
#include "consumer/target.h"
#include "runtime/kafka/client.h"

/* An inbox's partitions are shared between two writers, since one backend is the limit. A mirror
 * has one: an entity's delete in one partition must not race with its update in another. */
#define FEED_MOST_WRITERS 2

struct writer {
    struct feed *feed;
    struct arrival *held; /* fetched and not yet written, oldest first */
    size_t held_count;
    size_t held_bytes;
    size_t writing; /* how many of them are being written */
    bool careful;   /* the open write is */
    size_t most;    /* in a write, if not 0; it falls while writes are rejected */
};

struct partition {
    struct writer *writer;
    const char *topic;
    rd_kafka_topic_t *handle;
    int32_t number;
    bool running;
    bool at_end;       /* all that it had has been fetched */
    int64_t next;      /* the offset in the database; -1 if there is none */
    uint64_t retry_at; /* while it is stopped by `trouble` */

    char *trouble;
    const struct arrival *last_written; /* while a batch is being made */
};

struct feed {
    struct consumer *consumer;
    const struct surroundings *surroundings;
    const struct feed_settings *settings;
    struct target target;
    struct feed_stats stats;
    struct timer *timer;
    struct outage outage;
    uint64_t failures;
    uint64_t retry_at;
    bool beating;
    bool restart;       /* drop everything, once no write is open */
    bool offsets_stale; /* a partition has stopped since the open beat was sent */
    bool leaving;
    bool left;
    uint64_t beat_at;
    /* partitions.c */
    struct kafka_client *client;
    rd_kafka_queue_t *queue;
    struct partition **partitions;
    size_t partition_count;
    bool describing;
    bool described;
    bool nudging;
    uint64_t describe_at;
    struct outage topics;
    struct error complaint; /* the library's latest, which explains a failed description */
    bool reopen;            /* the client must be made anew */
    /* fetch.c and write.c */
    struct writer writers[FEED_MOST_WRITERS];
    size_t writer_count;
    size_t next_writer;
    size_t writes; /* that are open */
    size_t batch_records;
    size_t batch_bytes;
    uint64_t careful_until;

    /* retention.c */
    bool purging;
    uint64_t purge_at;
};

struct consumer {
    const struct part_events *events;
    void *data;
    uint64_t purge_batch_size;
    struct feed *feeds;
    size_t feed_count;
    enum { CONSUMER_IDLE, CONSUMER_RUNNING, CONSUMER_DRAINING, CONSUMER_STOPPING } phase;
};

/* feed.c */
void feed_init(struct feed *feed, struct consumer *consumer,
               const struct surroundings *surroundings, const struct feed_settings *settings);
void feed_free(struct feed *feed);
void feed_poke(void *feed);
/* Logs the error unless the pool has, backs off, and starts again from the database's offsets. */
void feed_failed(struct feed *feed, const struct error *error);

/* consumer.c: a feed has come to rest. */
void consumer_review(struct consumer *consumer);

/* partitions.c: the Kafka side. */
void partitions_advance(struct feed *feed);
/* Much has been taken from the queue, and more should be fetched. */
void partitions_nudge(struct feed *feed);
/* Starts those that are not running, at the offsets that the result has. */
void partitions_start(struct feed *feed, const PGresult *offsets);
void partitions_stop(struct feed *feed, struct partition *partition, int64_t offset,
                     const char *trouble);
/* It has got past its trouble, if it had any. */
void partitions_recover(struct feed *feed, struct partition *partition);
/* Stops them all, without trouble. */
void partitions_halt(struct feed *feed);
void partitions_close(struct feed *feed);
struct partition *partitions_find(const struct feed *feed, const rd_kafka_message_t *message);
/* -1 if it is not known. */
int64_t partitions_lag(const struct feed *feed);

/* fetch.c: the records that are held. Those that are being written must not be dropped. */
void fetch_advance(struct feed *feed);
void fetch_drop(const struct partition *partition);
/* Drops the oldest. */
void fetch_release(struct writer *writer, size_t count);
size_t fetch_held(const struct feed *feed);

/* Each starts what it can do now. */
void write_advance(struct feed *feed);
void retention_advance(struct feed *feed);
