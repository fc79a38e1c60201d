/* Gives a table without an integer id the column POSITION_COLUMN, while its writers go on. */
#pragma once

#include "migrate/plan.h"
#include "schema/model.h"

/* Adds the steps that are still due. `table` then has the column as those steps leave it. */
void positions_diff(struct plan *plan, const struct model *model, struct catalog_table *table);
