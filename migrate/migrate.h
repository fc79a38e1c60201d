/* Migration: inspect, plan, apply. These block, and any one thread at a time may call them.
 *
 * Schema pgcrier comes first. After it each declaration is migrated by itself, so one that is wrong
 * or in use holds up no other. When nothing is due, nothing is locked. Each step is atomic and the
 * plans are made afresh, so an attempt may die at any point. */
#pragma once

#include "runtime/outage.h"
#include "runtime/pg/target.h"
#include "schema/declared.h"

enum migration_stage {
    MIGRATION_UNSEEN,  /* to be inspected, from `retry_at` on */
    MIGRATION_DUE,     /* it has steps to apply */
    MIGRATION_LENGTHY, /* so has this one, but it goes last, since it builds an index */
    MIGRATION_DONE,
};

/* How far one declaration has come. */
struct migration_item {
    enum migration_stage stage;
    bool ready;         /* It has all that it needs to run, though optional steps may be left. */
    struct error fault; /* why it is not done; ERROR_NONE if it has not failed */
    uint64_t retry_at;
    uint64_t failures;
    unsigned setbacks;
    bool warned;
    struct outage blocked;
};

struct migration {
    struct pg_target target;
    const struct declared *declared;
    bool apply;       /* Without it, a step that is needed is a fault. */
    bool to_publish;  /* The role must be able to publish, and may lack the right to optional steps.
                       */
    bool all_or_none; /* An attempt ends at the first item that needs a person before it can run. */
    struct migration_item schema;
    struct migration_item *items; /* by the declarations' indexes */
};

struct migration *migration_new(const struct pg_target *target, const struct declared *declared,
                                bool apply, bool to_publish);
void migration_free(struct migration *migration);
/* Has the next attempt inspect everything again. */
void migration_reopen(struct migration *migration);
/* Works on what is due by now. It fails only for what concerns all declarations, such as the
 * connection; each item has its own fault. A fault that passes has been logged, unless it is the
 * connection's. With `to_publish` it returns early, so that ready items do not wait for slow ones.
 */
bool migration_attempt(struct migration *migration, struct error *error);
/* When the next attempt has something to do, by timer_now(); TIMER_NEVER if all is done. */
uint64_t migration_next_at(const struct migration *migration);
/* Whether every item is done, or has a fault that needs a person. */
bool migration_is_settled(const struct migration *migration);
/* Makes attempts, with their pauses, until it is settled. It fails as an attempt does. */
bool migration_settle(struct migration *migration, struct error *error);
