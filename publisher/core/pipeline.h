/* The open batches of one tenure, oldest first. A batch is the rows of one claim, from their read
 * to their settling. Each stage works on a different batch at the same time:
 *
 *     claiming ► encoding ► ready ► sent ► (acknowledged) ► finished ⇄ settling
 *
 * There are two ways out of every surprise, and any stage may ask for either:
 *
 * - Rewind: stop reading, release the batches that have not been sent, let the others finish, and
 *   read the released rows again. It follows anything that sets rows back: a bad row, a blocked
 *   topic, a record that came back.
 * - End: the same, and then take the lease again under a new epoch, which recovers every claim. It
 *   follows anything whose outcome is unknown, and any change to the table. */
#pragma once

#include "publisher/core/context.h"

enum batch_stage {
    BATCH_CLAIMING,
    BATCH_ENCODING, /* Another thread may have `rows.values` and `encoded`. */
    BATCH_READY,
    BATCH_SENT,
    BATCH_ACKNOWLEDGED, /* It is in a transaction that has not committed yet. */
    BATCH_FINISHED,     /* Every row's fate is known. */
    BATCH_SETTLING,
    BATCH_STRANDED, /* Its claim is left for the next tenure to recover. */
};

enum batch_kind {
    BATCH_ORDINARY,
    BATCH_SUSPECT,   /* Owners have died with its rows claimed. It travels alone. */
    BATCH_OVERTAKER, /* It goes past rows that keep failing. It travels alone. */
    BATCH_RECOVERED, /* Its claim is of an earlier epoch. */
    BATCH_CULPRITS,  /* It has no claim, only the flaws of rows that cannot be read. */
    BATCH_DECLINED,  /* Its read has claimed it, and then turned out to be of no use. */
};

enum claim_durability { CLAIM_DURABLE, CLAIM_FLUSHING, CLAIM_HASTY };

/* The stage that a batch is in owns it. */
struct batch {
    struct record_sender sender; /* It comes first, so that a record finds its batch. */
    enum batch_kind kind;
    enum batch_stage stage; /* Only pipeline_move() changes it. */
    int64_t claim;
    enum claim_durability durability;
    struct store_rows rows;
    struct ranges ids;
    struct encoded encoded;
    bool has_failures; /* Some of its rows may have failed before. */
    int64_t clock_gap; /* The database's clock less ours, in microseconds. */
    struct store_claim claiming;
    struct store_call call;
    void *handler; /* The part that its callbacks belong to. */

    uint64_t sent_at;
    size_t unresolved;
    size_t delivered;
    size_t delivered_bytes;
    int64_t finished_at; /* By the database's clock. */

    unsigned failed_settles;
    bool rejected;        /* One of those was not for a lost connection. */
    const void *settling; /* The request that it is in. */

    size_t cost; /* In the window. */
    struct batch *prev, *next;
};

enum flow { FLOW_FORWARD, FLOW_REWINDING, FLOW_ENDING };

/* What the scan has to know of the batches that have left. */
struct departures {
    int64_t highest_settled; /* INT64_MIN if there is none. */
    int64_t lowest_released; /* INT64_MAX if there is none. */
    int64_t read_until;      /* The next read must look no further; INT64_MAX if it may. */
};

struct pipeline;

struct pipeline *pipeline_new(struct context *context);
/* It must be drained. */
void pipeline_free(struct pipeline *pipeline);

/* Takes the rows, and adds a batch of them at the end. One that is recovered or declined, or holds
 * culprits, is finished; any other is being claimed. */
struct batch *pipeline_add(struct pipeline *pipeline, enum batch_kind kind, int64_t claim,
                           struct store_rows rows);
/* Adds a batch that blames each of those rows for good, and rewinds. */
void pipeline_add_culprits(struct pipeline *pipeline, const struct ranges *ids,
                           const struct flaw *flaw);
void pipeline_move(struct pipeline *pipeline, struct batch *batch, enum batch_stage stage,
                   const char *reason);
/* Changes how much of the window the batch takes. */
void pipeline_charge(struct pipeline *pipeline, struct batch *batch, size_t cost);
/* Frees a batch whose claim has been settled, or which may never have had one. */
void pipeline_remove(struct pipeline *pipeline, struct batch *batch);

struct batch *pipeline_first(const struct pipeline *pipeline);
/* The oldest batch in that stage, or NULL. */
struct batch *pipeline_find(const struct pipeline *pipeline, enum batch_stage stage);
size_t pipeline_count(const struct pipeline *pipeline);
/* Whether no batch is left but stranded ones. */
bool pipeline_is_drained(const struct pipeline *pipeline);
/* Takes the rows of every open batch out of `ids`. */
void pipeline_subtract(const struct pipeline *pipeline, struct ranges *ids);
/* When the oldest batch last came nearer to its end, or NEVER. Ask at each step. */
uint64_t pipeline_stuck_since(struct pipeline *pipeline);

enum flow pipeline_flow(const struct pipeline *pipeline);
void pipeline_rewind(struct pipeline *pipeline, const char *reason);
/* Rewinds, and has the next read stop at that id. */
void pipeline_rewind_to(struct pipeline *pipeline, int64_t last, const char *reason);
void pipeline_end(struct pipeline *pipeline, const char *reason);
/* Goes forward again. It must be rewinding and empty. */
void pipeline_resume(struct pipeline *pipeline);
/* Returns what has happened since the last call. */
struct departures pipeline_take_departures(struct pipeline *pipeline);
