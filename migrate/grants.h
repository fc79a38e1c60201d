/* The least privileges of each kind of role. Pure logic. */
#pragma once

#include "migrate/privileges.h"
#include "schema/declared.h"

enum grantee { GRANTEE_SIDECAR, GRANTEE_APPLICATION, GRANTEE_WORKER, GRANTEE_OPERATOR };

/* By enum grantee; NULL ends them. */
extern const char *const GRANTEE_NAMES[];

/* What a sidecar needs in schema pgcrier. */
extern const struct grant GRANTS_OWN[];

/* Adds SQL that lets `role` do the work of that kind of role on migrated tables. */
void grants_write(struct buffer *script, const struct declared *declared, enum grantee grantee,
                  const char *role);
