/* Carries out the plans of a removal under the migration lock, or writes them as a script. It
 * blocks. While a step waits for a table that is in use, other processes may migrate, so every step
 * must be safe to repeat, and a removal may end at any point. */
#pragma once

#include "migrate/applier.h"
#include "migrate/versions.h"
#include "runtime/outage.h"

struct remover {
    uv_loop_t *loop;
    struct pg_target target;
    const char *subject;   /* for the log */
    struct buffer *script; /* If it is set, nothing is changed. */
    /* The rest starts zeroed. */
    struct pg_session *session; /* for planning */
    struct schema_state schema;
    struct applier *applier;
    struct outage blocked;
};

/* Connects. Close the remover whether or not this succeeds. */
bool remover_open(struct remover *remover, struct error *error);
/* Looks at schema pgcrier anew. It fails if a lesser role controls it. */
bool remover_inspect(struct remover *remover, struct error *error);
/* Waits for the migration lock, and inspects. */
bool remover_lock(struct remover *remover, struct error *error);
/* Applies the steps in order, each with as many tries as it takes, and empties the plan. With
 * `unlocked` they run without the migration lock, so that they can drop it. */
bool remover_apply(struct remover *remover, struct plan *plan, bool unlocked, struct error *error);
void remover_close(struct remover *remover);
