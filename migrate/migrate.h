/* Migration: inspect, plan, apply. These block, and any thread may call them.
 *
 * When nothing is due, nothing is locked. Otherwise one process at a time applies the steps,
 * holding an advisory lock in a second connection's transaction, which also works through a pooler.
 * Each step is atomic and the plan is made afresh each time, so an attempt may die at any point. */
#pragma once

#include "runtime/outage.h"
#include "runtime/pg/target.h"
#include "schema/declared.h"

struct migration {
    const struct pg_target *target;
    const struct declared *declared;
    bool apply; /* false: fail, naming what is missing, if publishing needs a step */
    bool
        to_publish; /* the role must be able to publish, and may lack the right to optional steps */
    /* Carried from one attempt to the next. */
    unsigned setbacks; /* failures that may pass, but must not go on for ever */
    uint64_t failures;
    uint64_t delay_ms; /* before the next attempt */
    bool warned;
    bool queued; /* another process is migrating */
    struct outage blocked;
};

struct migration migration_new(const struct pg_target *target, const struct declared *declared,
                               bool apply, bool to_publish);
/* One attempt. After an error that passes, wait `delay_ms` and make another; it has been logged,
 * unless it is the connection's. */
bool migrate_attempt(struct migration *migration, struct error *error);
