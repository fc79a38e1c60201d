/* Turning what was written into the fields of a settings struct. */
#pragma once

#include "cli/settings/settings.h"
#include "cli/settings/sources.h"

/* Fills `target`, the struct of that scope, with the defaults and then with what applies to it in
 * rising precedence. `item` is its index among the file's items, or SIZE_MAX if it is not there. */
void assign_all(struct settings *settings, struct sources *sources, enum option_scope scope,
                void *target, size_t item);
/* Frees what was filled in. */
void assign_free(enum option_scope scope, void *target);
/* Adds the name of each option of that scope whose value in `a` is not that in `b`. */
void assign_compare(enum option_scope scope, const void *a, const void *b, struct list *names);
/* The winning assignment of an option for that item; NULL if it has its default. */
const struct assignment *assign_find(struct sources *sources, enum option_scope scope,
                                     const char *name, size_t item);
