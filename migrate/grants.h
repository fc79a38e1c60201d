/* The least privileges. Pure logic. */
#pragma once

#include "migrate/privileges.h"
#include "schema/declared.h"

/* What a sidecar needs in schema pgcrier. */
extern const struct grant GRANTS_OWN[];

/* Adds SQL that lets `role` run pgcrier and its commands on migrated tables. What the application
 * needs follows in comments. */
void grants_write(struct buffer *script, const struct declared *declared, const char *role);
