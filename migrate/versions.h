/* The part of a plan that is about schema pgcrier itself. These change nothing, and they block. */
#pragma once

#include "migrate/plan.h"
#include "runtime/pg/session.h"

struct schema_state {
    int version;     /* of its objects; 0 if there are none */
    bool unrecorded; /* a dump without rows has left the ledger empty */
    /* Set if a role with fewer rights than the current one controls the schema. Migrating would
     * run that role's code. */
    struct error distrust;
};

/* Fails if the schema is newer than this program. */
bool versions_inspect(struct schema_state *state, struct pg_session *session, struct error *error);
/* Adds the steps that bring the schema to this program's version. */
void versions_plan(struct plan *plan, const struct schema_state *state);
/* Adds the step that creates what a migration locks. */
void versions_plan_lock(struct plan *plan);
