/* From a model and a live table to steps. Pure logic. What is missing is added; what differs or is
 * extra gets a warning, and is never altered or dropped. */
#pragma once

#include "migrate/plan.h"
#include "schema/catalog.h"
#include "schema/model.h"

#define DIFF_MOST_PARTITIONS 1000

/* Fails if the table has too many partitions to be altered while its writers wait. */
bool diff_check_partitions(const struct table_name *name, const struct catalog_table *table,
                           struct error *error);
/* Brings `table` up to what it will be after the steps, as far as a mapping needs. */
bool diff_table(struct plan *plan, const struct model *model, struct catalog_table *table,
                struct error *error);
/* The doorbell and the vacuum settings of an outbox that diff_table() has seen. */
void diff_outbox_extras(struct plan *plan, const struct outbox_settings *outbox,
                        const struct catalog_table *table);
/* Whether a migration has set how the table is vacuumed, or created it. */
bool diff_is_tuned(const struct catalog_table *table);
