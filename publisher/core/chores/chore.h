/* A job that an outbox's owner does now and then, beside publishing. None of them holds rows up,
 * and each reports its own errors. */
#pragma once

#include "publisher/core/context.h"

/* What the tenure tells its chores at each step. */
struct briefing {
    const struct store_survey *survey;
    bool fresh;        /* The survey is new since the last briefing. */
    bool new_failures; /* The failures may have changed since the last briefing. */
    bool caught_up;
    bool has_receipts;
    int64_t audited_writes; /* By the takeover. */
};

/* It comes first in the state of each chore, which is freed with free() once it is not busy. */
struct chore {
    struct context *context;
    void (*advance)(struct chore *chore, const struct briefing *briefing);
    /* Optional: gives up on what a sink has not answered for. */
    void (*abort)(struct chore *chore);
    bool busy;       /* A call is open. */
    bool wants_read; /* It may have made rows pending. The tenure clears this. */
};

/* Each returns NULL if the outbox has no use for it. */

/* Deletes delivered rows once they have expired. */
struct chore *chore_retention(struct context *context);
/* Keeps the receipts tended. */
struct chore *chore_receipts(struct context *context);
/* Inserts the events of schedules. */
struct chore *chore_schedules(struct context *context);
/* Announces quarantined rows on the dead-letter topic. */
struct chore *chore_dead_letters(struct context *context);
/* Frees the keys of failed rows that are gone, or that can be finished after all. */
struct chore *chore_failures(struct context *context);
