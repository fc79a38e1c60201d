/* The benchmark: one PostgreSQL and one Kafka, on which the contenders take turns. */
#pragma once

#include "support/broker.h"
#include "support/postgres.h"
#include "support/test.h"
#include "support/topic.h"

struct bench {
    const char *folder;
    const char *program; /* The pgcrier that is run. */
    struct postgres postgres;
    PGconn *db;
    struct broker broker;
    const char *topic; /* the current run's */
    int runs;
    long rows;
    struct series *series;
    size_t series_count;
};

#define MEASURE(name)                                                                              \
    static void measure_##name(struct bench *b);                                                   \
    TEST_WITH_STATE(name)                                                                          \
    static void name(void **state)                                                                 \
    {                                                                                              \
        measure_##name(*state);                                                                    \
    }                                                                                              \
    static void measure_##name(struct bench *b)

/* figures.c. A measure's first contender is the one that the others are compared with. */
void figure_add(struct bench *b, const char *measure, const char *unit, const char *contender,
                double value);
void figures_write(const struct bench *b, const char *stem);
/* Sorts the values. */
double quantile(double *values, size_t count, double share);

/* usage.c */
struct usage {
    double seconds;
    double peak_mib;
    double own_cpu, server_cpu; /* in seconds: of the programs that ended, and of PostgreSQL */
    double wal_bytes;
};

/* Its figures mean nothing until usage_end(), which sets all but the peak. */
struct usage usage_begin(struct bench *b);
void usage_end(struct bench *b, struct usage *usage);

/* stage.c */
double seconds_now(void);
/* In SQL and flags, @T stands for the current topic. */
const char *run_sql(struct bench *b, const char *statements);
struct process pgcrier_start(struct bench *b, const char *arguments);

/* Runs pgcrier to its end, which must come with that status. */
struct usage pgcrier_run(struct bench *b, const char *arguments, int status);
/* Whether every outbox has delivered all its rows. */
bool is_drained(struct bench *b);
/* Makes each flush of the WAL take that much longer. */
void stage_flush(struct bench *b, int microseconds);
void stage_topic(struct bench *b, int partitions);
/* Drops every table, and makes a new topic and `outbox`. Returns the flags that name them. */
const char *stage_outbox(struct bench *b, const char *flags, int partitions);

/* Where an event's key and payload go, as the start of an INSERT that a SELECT of both follows. */
#define INTO_EVENTS "INSERT INTO outbox (key, payload) SELECT key, payload::json FROM"
#define INTO_ENTITY                                                                                \
    "INSERT INTO outbox (entity_id, change_type, state_body) SELECT key, 'Updated', "              \
    "payload::json FROM"

struct backlog {
    const char *into;
    long rows;
    int bytes; /* of a payload, which starts {"n": with the row's number from 0 */
    long keys;
};

/* Commits the rows, a hundred at a time. */
void stage_backlog(struct bench *b, struct backlog backlog);
/* A client, for the caller to destroy, that can wait until the current topic has so many records.
 */
rd_kafka_t *watcher_new(struct bench *b);
void await_records(struct bench *b, rd_kafka_t *watcher, long count);
/* The number in a record's payload. */
long number_of(const rd_kafka_message_t *message);
/* Fails unless these topics, between spaces, have each of the first `rows` numbers. */
void check_delivered(struct bench *b, const char *topics, long rows);

/* pgcrier's own settings, for the contenders that produce with librdkafka. */
#define PLAIN_PRODUCER                                                                             \
    "enable.idempotence=true acks=all compression.type=lz4 linger.ms=0 partitioner=murmur2 "       \
    "socket.nagle.disable=true"

/* The contender with no relay: each writer produces its event after the commit. It can lose
 * events, and shows the least delay that the machine allows. */
#define DUAL_WRITE "dual write, no relay"

/* delay.c: writes events at a steady rate for a few seconds, and adds their delay as figures.
 * Each has a commit of its own up to 5,000 a second, and above that ten share one. */
void measure_delay(struct bench *b, const char *measure, const char *contender, const char *into,
                   int rate);

/* costs.c: the commits a second of 32 writers, for a statement in which :n is from 1 to 100,000. */
double commit_rate(struct bench *b, const char *statement);

/* features.c: runs pgcrier, which handles that many rows, and adds its rate and its memory. */
void add_rate(struct bench *b, const char *measure, const char *name, long rows,
              const char *arguments);
/* Fills the captured table without events, and makes many.inbox and many.mirror. Returns their
 * settings file. */
const char *stage_consumers(struct bench *b, long rows);

/* plain.c: the loops that pgcrier is compared with. */
struct usage plain_publish(struct bench *b);
/* Returns the seconds that it took. */
double plain_consume(struct bench *b, long records);
