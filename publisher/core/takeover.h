/* The start of a tenure: inspect the table, take the lease, and recover what a predecessor left.
 *
 * Taking the lease releases the at-least-once claims. Exactly-once claims may or may not have been
 * committed at the sink, so their sender is fenced first, and each is then settled or released. */
#pragma once

#include "publisher/core/crew.h"
#include "publisher/policy/budget.h"
#include "schema/lease.h"

/* What one tenure passes on to the next of the same sidecar. */
struct heritage {
    struct lease lease;
    uint64_t sidecar;  /* A random number that signs the markers. */
    bool exactly_once; /* The settings ask for it, or a compacted topic has. */
    struct budget budget;
    int64_t epoch; /* The last that was granted. */
    bool has_published;
    /* The markers at the last fence, if no other sidecar has held the lease since. Nobody else can
     * then have changed them, unless a copy of the database has the same identity. */
    bool knows_markers;
    struct pairs markers;
    int64_t shared_in_epoch; /* When they had changed all the same; else 0. */
};

/* What a takeover has found out. */
struct inventory {
    unsigned table;
    bool has_floor;
    bool has_receipts;
    int64_t audited_writes; /* The survey's count for which the audit is complete, or 0. */
    int64_t last_settled;   /* INT64_MIN if it is not known. */
    const char *fixed_topic;
    int64_t epoch; /* 0 until the lease is granted. */
    int64_t deaths;
    int64_t suspect_through;
};

/* Another sidecar has the lease. It warns if this one had it until then. */
void heritage_lose_lease(struct heritage *heritage, const struct context *context,
                         const char *reason);

struct takeover;

struct takeover *takeover_begin(struct crew *crew, struct heritage *heritage);
/* It must be idle. */
void takeover_free(struct takeover *takeover);
bool takeover_is_idle(const struct takeover *takeover);

/* Call it at each step. True once publishing may begin. If it fails it ends the pipeline. */
bool takeover_advance(struct takeover *takeover);
const struct inventory *takeover_inventory(const struct takeover *takeover);
/* What it is doing, to follow "waiting for". */
const char *takeover_awaited(const struct takeover *takeover);
