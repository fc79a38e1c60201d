/* Applies steps, as the only process that does. It blocks.
 *
 * The lock is held in a transaction of its own connection, which also works through a pooler. A
 * second connection applies the steps, for as long as they take. */
#pragma once

#include "migrate/plan.h"
#include "runtime/pg/session.h"

struct applier;

/* Takes the lock. `observer` stays the caller's; it is asked who keeps a step waiting.
 * NULL on failure; with SQLSTATE 55P03 if another process has the lock. */
struct applier *applier_open(uv_loop_t *loop, const struct pg_target *target,
                             struct pg_session *observer, struct error *error);
/* For planning while the lock is held. */
struct pg_session *applier_session(const struct applier *applier);
/* `setbacks` counts the failures that may pass, but must not go on for ever. */
bool applier_run(struct applier *applier, const struct step *step, unsigned *setbacks,
                 struct error *error);
/* Lets the lock go, for a step that takes it itself. */
void applier_unlock(struct applier *applier);
void applier_close(struct applier *applier);
