/* The part of a diff that is about indexes. Pure logic. */
#pragma once

#include "migrate/plan.h"
#include "schema/catalog.h"
#include "schema/model.h"

enum index_build { INDEX_OF_NEW_TABLE, INDEX_CONCURRENTLY, INDEX_OF_PARTITIONS };

/* For the caller to free. `table_sql` is the table, or one of its partitions. */
char *indexes_create_sql(const struct model_index *index, const struct catalog_table *table,
                         const char *table_sql, enum index_build how);
void indexes_diff(struct plan *plan, const struct model *model, const struct catalog_table *table);
