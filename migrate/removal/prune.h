/* `migrate --prune`: removes the triggers and registrations that the settings do not declare. */
#pragma once

#include "migrate/removal/remover.h"
#include "schema/declared.h"

/* The declared tables must have been migrated, unless the remover only writes a script. What a
 * running sidecar has is left alone; it then fails, after it has pruned the rest. */
bool prune(struct remover *remover, const struct declared *declared, struct error *error);
