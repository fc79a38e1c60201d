/* The one judge of loss, invention, order and duplicates. It shares no logic with the product.
 *
 * A trigger copies each row of the outbox into table `truth` in the writer's transaction, so the
 * truth is exactly what was committed, whatever becomes of the outbox. */
#pragma once

#include "support/postgres.h"

struct event {
    uint64_t identity[2]; /* of the event_id */
    uint64_t lane;        /* a hash of topic and key; 0 without a key */
    uint64_t content;     /* a hash of topic and sequence */
    uint64_t payload;     /* a hash; 0 in a written event whose payload is not known */
    int64_t turn;         /* written: its place in the order of writing; seen: of arriving */
    int64_t arrived;      /* the checker's own */
    bool excused;         /* written, and still visibly waiting in the database */
};

struct events {
    struct event *items;
    size_t count;
};

struct verdict {
    size_t written, waiting;
    size_t lost;       /* neither arrived nor excused */
    size_t invented;   /* arrived, but was never committed, or not like this */
    size_t disordered; /* first arrived before an earlier event of its key had */
    size_t duplicates;
};

/* Reorders both lists. */
struct verdict checker_judge(struct events *written, struct events *seen);

/* Starts keeping the truth about an outbox of layout events, or entity. */
void checker_watch(PGconn *db, const char *table, const char *default_topic, bool entity);
/* SQL that is true for the table's rows that are marked, or whose id is in a receipt. */
const char *checker_sent(PGconn *db, const char *table);
/* Judges the truth against what `show` passes to checker_see(), in the order of arriving. */
struct verdict checker_run_with(PGconn *db, void (*show)(struct events *seen, void *data),
                                void *data);
void checker_see(struct events *seen, struct slice event_id, struct slice topic, struct slice key,
                 struct slice sequence, struct slice payload);
/* Judges the truth against these topics, whose names stand between spaces. */
struct verdict checker_run(PGconn *db, const char *brokers, const char *topics);
