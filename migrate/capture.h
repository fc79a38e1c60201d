/* The triggers that fill an outbox from another table: a business table's changes, or the inserts
 * into a Debezium outbox. Pure logic; the SQL is in pgcrier.capture_install(). */
#pragma once

#include "migrate/plan.h"
#include "schema/catalog.h"
#include "schema/outbox.h"

/* The table that is captured; NULL if there is none. */
const struct table_name *capture_source(const struct outbox_settings *outbox);
bool capture_diff(struct plan *plan, const struct outbox_settings *outbox,
                  const struct catalog_table *source, struct error *error);
