/* Names as users type them, by SQL's rules: folded to lower case unless in double quotes. */
#pragma once

#include "runtime/error.h"

#define NAME_MAX_SIZE 63

struct table_name {
    char *schema; /* "public" unless one was given; the search path plays no part */
    char *name;
    char *sql;     /* both, quoted */
    char *display; /* both, quoted only where they have to be */
};

bool table_name_parse(struct table_name *table, const char *text, struct error *error);
void table_name_set(struct table_name *table, const char *schema, const char *name);
void table_name_free(struct table_name *table);

/* A column's name, for the caller to free. Text that could only be written in quotes, such as
 * "unit price", may go without them. */
char *name_parse_column(const char *text);
/* `name`, then `suffix`, for the caller to free. If that is too long, `name` is cut and a hash of
 * it keeps the result distinct. */
char *name_derive(const char *name, const char *suffix);
unsigned name_hash(const char *text);
