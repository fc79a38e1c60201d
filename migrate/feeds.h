/* The part of a plan that is about inboxes and mirrors. It changes nothing, and it blocks. */
#pragma once

#include "migrate/plan.h"
#include "runtime/pg/session.h"
#include "schema/declared.h"

/* `version` is that of schema pgcrier before the plan. */
bool feeds_plan(struct plan *plan, struct pg_session *session, const struct declared *declared,
                int version, struct error *error);
