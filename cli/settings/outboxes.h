/* Which outboxes there are, their defaults, and what their settings must have in common. */
#pragma once

#include "cli/settings/assign.h"

/* Fills in settings->declared.outboxes, once the process's settings have been assigned. */
void outboxes_declare(struct settings *settings, struct sources *sources);
