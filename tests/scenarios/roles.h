/* Scenarios with several roles. */
#pragma once

#include "scenarios/world.h"

/* The flag that makes pgcrier connect as the role. */
const char *as_role(const struct world *w, const char *role);
/* Gives the role what `migrate --grants --as KIND` prints. */
void grant_as(struct world *w, const char *role, const char *kind);
/* Creates the role, and does the same. */
void make_role(struct world *w, const char *role, const char *kind);
void make_sidecar_role(struct world *w, const char *role);
/* Runs the statements as the role. Returns the SQLSTATE of the failure, or "" if there is none. */
const char *attempt_as(struct world *w, const char *role, const char *statements);
/* Creates public.spy(), which belongs to the role and sets a mark whenever another role runs it.
 * The mark is a sequence, so no rollback takes it back. */
void plant_spy(struct world *w, const char *role);
bool spy_has_run(struct world *w);
