/* One holding of an outbox's lease, under one epoch. Loop thread only.
 *
 * The normal path of a batch is read, claim, encode, dispatch, acknowledge, settle; each stage
 * works on a different batch at the same time. There are two ways out of every surprise:
 *
 * - Rewind: stop reading, release the batches that have not been sent, let the others finish, and
 *   scan from the start. It follows anything that sets rows back: a bad row, a blocked topic, a
 *   record that came back.
 * - End: the same, and then take the lease again under a new epoch, which recovers every claim. It
 *   follows anything whose outcome is unknown, and any change to the table. */
#pragma once

#include "publisher/batch.h"
#include "publisher/outbox.h"
#include "publisher/plan/pace.h"
#include "publisher/plan/scan.h"
#include "schema/statements.h"

/* What pgcrier.fence() raises. */
#define SQLSTATE_LEASE_LOST "CR001"

enum term_phase { TERM_STARTING, TERM_PUBLISHING, TERM_ENDING };

/* The hunt for a row that makes a whole read fail. */
enum hunt { HUNT_NONE, HUNT_PEEK, HUNT_CONFIRM };

struct term_read {
    bool open;
    struct scan_read scan;
    struct portion portion;
    int64_t until; /* it looks at no higher id */
    bool probes;
    bool after_stop;
    uint64_t timeout_ms; /* grows while reads time out */
    enum hunt hunt;
    int64_t suspect;
    char *holders; /* of the sequence, at the scan's candidate */
    uint64_t probe_at;
    bool tidies;       /* the next one also forgets the failures of rows that are gone */
    uint64_t retry_at; /* of the next failed row */
    bool rescan;
    uint64_t blocked_revision;
};

/* The table as the last survey found it. */
struct term_table {
    unsigned oid;
    int64_t columns;
    int64_t files; /* 0 before the first read */
    int64_t revision;
    bool paused;
    bool failures;
    bool doorbell;
};

enum transaction_state { TRANSACTION_NONE, TRANSACTION_OPEN, TRANSACTION_COMMITTING };

struct term {
    struct outbox *outbox;
    enum term_phase phase;
    unsigned tasks; /* requests and jobs that will call back */
    int64_t epoch;
    struct mapping mapping;
    struct statements statements;
    struct encoder encoder;

    struct sink sink;
    struct term_table table;
    struct scan scan;
    struct pace pace;
    struct ration ration;
    struct term_read read;
    bool rewinding;
    bool caught_up; /* the last read found all that there was */
    bool flushed;   /* and one such began after the request to stop */
    int64_t read_through;
    struct batch *batches; /* oldest first */
    size_t batch_count;
    unsigned settles;
    uint64_t settle_at; /* for small batches */
    struct {
        bool on;
        char *id;
        enum transaction_state state;
        size_t batches;
        uint64_t ends_at;
        char topic[250]; /* of any of its records */
        bool failed;
        PGresult *claims; /* a predecessor's, while they are recovered */
    } transaction;
    struct {
        bool open;
        bool slow;   /* the last scan from the start was */
        uint64_t at; /* 0 before the first read */
    } sweep;

    struct {
        bool open;
        uint64_t at;
        bool passing;
        int64_t after;
        unsigned patience; /* how many more chunks of young rows to look at */
        struct outage outage;
    } purge;
    struct {
        bool open;
        bool due;
        bool bare; /* send the next without their content */
        uint64_t at;
    } dead_letters;
    struct {
        bool open;
        uint64_t at;
        struct outage outage;
    } schedules;

    struct list troubled_topics; /* a few that its rows have waited for */
};

/* term.c */
struct term *term_new(struct outbox *outbox);
/* Only when term_is_over(). */
void term_free(struct term *term);
void term_rewind(struct term *term);
/* `error` may be NULL. */
void term_end(struct term *term, const struct error *error);
bool term_is_over(const struct term *term);
/* Sends a request whose callback must start with term_answered(). */
void term_send(struct term *term, struct pg_request *request);
void term_answered(struct term *term);
/* Adds a statement that fails the request unless the lease is still held. */
void term_add_fence(const struct term *term, struct pg_request *request);
/* Binds the outbox, the owner and the epoch. */
void term_bind_lease(const struct term *term, struct pg_request *request);
void term_add_tidy(const struct term *term, struct pg_request *request, int64_t first,
                   int64_t last);
void term_leave_out_batches(const struct term *term, struct ranges *ids);
/* Adds a row that failed before it could be claimed, to be recorded by the next settling. */
struct flaw *term_add_culprit(struct term *term, int64_t id);
/* Switches to exactly-once if that is what the settings mean for a compacted topic. */
bool term_upgrade(struct term *term);

/* takeover.c: inspects the table, takes the lease, recovers claims. */
void takeover_begin(struct term *term);

/* Each starts what its stage can do now. */

void dispatch_advance(struct term *term);
void commit_advance(struct term *term);
void settle_advance(struct term *term);
void purge_advance(struct term *term);
void dead_letters_advance(struct term *term);
void schedules_advance(struct term *term);

/* read.c: the same. True if it waits for room in the window. */
bool read_advance(struct term *term, enum pace_bell bell);

/* sweep.c: before a read. True if the fallback poll is due, and that read is to make it. */
bool sweep_advance(struct term *term, const struct list *blocked);
/* That request, which has just been answered, scanned from the start. */
void sweep_ended(struct term *term, const struct pg_request *request);
/* schedules.c: the result's column says in how many ms the next is due. */
void schedules_expect(struct term *term, const PGresult *result, const char *column);

/* claim.c: takes the rows of a read. */
void claim_begin(struct term *term, struct batch *batch);
/* commit.c: whether the batch may be sent now, in a Kafka transaction if there are any. */
bool commit_admit(struct term *term, const struct batch *batch);
