/* The rows of one claim, from their read to their settling. Loop thread only, except that a worker
 * thread has `rows` and `encoded` while the batch is BATCH_ENCODING. */
#pragma once

#include "publisher/encode/encoder.h"
#include "publisher/plan/ranges.h"
#include "runtime/text.h"

#include <uv.h>

enum batch_stage {
    BATCH_CLAIMING,
    BATCH_ENCODING,
    BATCH_READY,
    BATCH_SENT,
    BATCH_ACKNOWLEDGED, /* inside a Kafka transaction that has not committed yet */
    BATCH_FINISHED,     /* every row's fate is known */
    BATCH_SETTLING,
};

struct batch_row {
    int64_t id;
    char event_id[UUID_SIZE];
    int64_t created_at; /* microseconds, by the database's clock; 0 if unknown */
    bool delivered;
};

struct batch {
    struct record_sender sender; /* first: a record finds its batch by it */
    struct term *term;
    enum batch_stage stage;
    int64_t claim; /* 0: it only carries a failure */
    struct batch_row *rows;
    size_t count;
    struct ranges ids;
    PGresult *result; /* until it is encoded */
    struct encoded encoded;
    size_t bytes;   /* of the values read */
    size_t largest; /* row */
    size_t cost;    /* in the window */
    size_t unresolved;
    size_t delivered;
    size_t delivered_bytes;
    bool careful;        /* its rows are suspected of crashing the process */
    bool retries;        /* some of its rows may have failed before */
    bool unsure;         /* an earlier attempt to settle it may have committed */
    int64_t clock_gap;   /* the database's clock less ours, in microseconds */
    int64_t finished_at; /* by the database's clock */
    uv_work_t work;
    struct pg_request *settling;
    size_t first_result; /* of its own in that request */
    struct batch *prev, *next;
};

/* Takes the result of a read. Rows above `max_row` count no bytes. */
struct batch *batch_new(PGresult *result, const struct mapping *mapping, size_t max_row);
void batch_free(struct batch *batch);
/* Aborts on a move that the stages do not allow. */
void batch_move(struct batch *batch, enum batch_stage stage);

/* What a read may fetch. */
struct read_bounds {
    const struct ranges *ids;
    size_t rows;
    size_t bytes;
    size_t max_row;
    const struct list *blocked; /* topics to leave out */
    unsigned outbox;            /* whose failures hold rows up; 0 for none */
};

/* Adds one of the reads of a struct statements. */
void batch_add_read(struct pg_request *request, const char *sql, struct read_bounds bounds);
/* Binds two arrays: the ranges' first ids, and their last. */
void batch_bind_ranges(const struct ranges *ranges, struct pg_request *request);
/* Each binds an array for all rows, or for the delivered ones. */
void batch_bind_ids(const struct batch *batch, struct pg_request *request, bool only_delivered);
void batch_bind_event_ids(const struct batch *batch, struct pg_request *request,
                          bool only_delivered);

/* Puts it at the end of the term's window, or takes it out and frees it. */
void batch_open(struct batch *batch, struct term *term);
void batch_close(struct batch *batch);
void batch_set_cost(struct batch *batch, size_t bytes);
/* Once they are all resolved: frees them. */
void batch_drop_records(struct batch *batch);
