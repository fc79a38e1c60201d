/* The part of a mapping that says which values a read fetches. Pure logic. */
#pragma once

#include "schema/mapping.h"

/* Adds the fields, and the SQL for topic and key. */
bool fields_map(struct mapping *mapping, const struct outbox_settings *outbox,
                const struct row_sql *row, const struct catalog_table *table, struct error *error);
enum field_kind fields_kind_of(const struct catalog_column *column);
/* Whether the column is part of an entity's state. */
bool fields_is_state(const struct catalog_column *column);
