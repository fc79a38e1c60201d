/* The triggers that fill an outbox from another table: a business table's changes, or the inserts
 * into a Debezium outbox. This plans what pgcrier.capture_dues() says is due. */
#pragma once

#include "migrate/plan.h"
#include "schema/catalog.h"
#include "schema/outbox.h"

/* The table that is captured, or the first pattern of many; NULL if there is none. */
const struct table_name *capture_source(const struct outbox_settings *outbox);
/* `version` is that of schema pgcrier before the plan. It changes nothing, and it blocks. */
bool capture_plan(struct plan *plan, struct pg_session *session,
                  const struct outbox_settings *outbox, int version, struct error *error);
