/* The part of a diff that is about indexes. Pure logic. */
#pragma once

#include "migrate/plan.h"
#include "schema/catalog.h"
#include "schema/model.h"

/* For the caller to free. */
char *indexes_create_sql(const struct model_index *index, const char *table_sql, bool concurrently);
void indexes_diff(struct plan *plan, const struct model *model, const struct catalog_table *table);
