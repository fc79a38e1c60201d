/* One holding of an outbox's lease, under one epoch:
 *
 *     starting ──► publishing ──► ending ──► over
 *
 * It puts the stages together, and gives each its turn at every step. They do not call each other:
 * batches pass between them through the pipeline. */
#pragma once

#include "publisher/core/takeover.h"
#include "publisher/policy/pace.h"

struct tenure;

/* `crew` has all but a pipeline. What it points to must outlive the tenure, like `heritage`. */
struct tenure *tenure_begin(struct crew crew, struct heritage *heritage);
/* It must be over. */
void tenure_free(struct tenure *tenure);

/* One step. While the sidecar is `stopping`, it only sends what has been committed so far. */
void tenure_advance(struct tenure *tenure, enum pace_bell bell, bool stopping);
void tenure_end(struct tenure *tenure, const char *reason);
/* Makes an ending tenure give up on what the sink has not answered for. */
void tenure_abort(struct tenure *tenure);

/* What the outbox needs to know of it. */
struct tenure_view {
    bool publishing;
    bool ending;
    bool over;
    int64_t epoch; /* 0 until the lease is granted. */
    unsigned table;
    struct pace *pace;                 /* NULL unless it is publishing. */
    const struct store_survey *survey; /* NULL unless it is publishing and has read. */
    uint64_t surveys;
    bool has_batches;
    bool flushed; /* All that was committed before the stop has been settled. */
    bool empty;   /* It has just seen no pending row at all. */
};

struct tenure_view tenure_view(const struct tenure *tenure);
/* The number that its doorbell rings with. */
unsigned tenure_table(const struct tenure *tenure);
/* Whether rows up to that id are still on their way. */
bool tenure_is_moving(const struct tenure *tenure, int64_t through);
/* What work is waiting for, or NULL if none is; and since when the oldest batch has not moved. */
const char *tenure_awaited(struct tenure *tenure, uint64_t *stuck_since);
