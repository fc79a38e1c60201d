/* An entry of entity.capture: a table's name, in which * and ? outside quotes are wildcards. A ! in
 * front takes the tables away. */
#pragma once

#include "schema/name.h"

struct table_pattern {
    struct table_name table; /* with its wildcards as they were written */
    char *schema_like;       /* for SQL's LIKE */
    char *name_like;
    bool any_schema; /* That part has a wildcard. */
    bool any_name;
    bool excepts;
};

/* Free the pattern whether or not this succeeds. */
bool table_pattern_parse(struct table_pattern *pattern, const char *text, struct error *error);
void table_pattern_free(struct table_pattern *pattern);
