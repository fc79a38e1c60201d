/* The names of the indexes that pgcrier adds, by which `uninstall` knows them. A name follows from
 * the table's name and the index, so it is the same in every database. But a renamed table keeps
 * its indexes' names, so a name that is taken gets a number at its end. */
#pragma once

#include "schema/catalog.h"
#include "schema/model.h"

/* Fills in the table's `taken_names`, whether or not it exists. It blocks. */
bool index_names_inspect(struct catalog_table *table, struct pg_session *session,
                         const struct model *model, struct error *error);
/* A free name, for the caller to free. `owner_sql` is the table, or one of its partitions. */
char *index_names_choose(const struct catalog_table *table, const char *owner_sql,
                         const struct model_index *index);
