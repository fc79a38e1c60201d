/* An outbox's row in pgcrier.outbox, which tells the SQL functions how to read it. These change
 * nothing, and they block. */
#pragma once

#include "migrate/plan.h"
#include "schema/catalog.h"
#include "schema/outbox.h"

/* Adds a step if the row is missing or differs. `table` is as it will be by then, and `version` is
 * that of schema pgcrier before the plan. */
bool registration_plan(struct plan *plan, struct pg_session *session,
                       const struct outbox_settings *outbox, const struct catalog_table *table,
                       int version, struct error *error);
/* The same, for the table as it is. */
bool registration_review(struct plan *plan, struct pg_session *session,
                         const struct outbox_settings *outbox, struct error *error);
/* Fails if the table, an outbox's or a feed's, has been renamed. */
bool registration_check_name(struct pg_session *session, const struct table_name *table,
                             struct error *error);
