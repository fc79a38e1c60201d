/* Which inboxes and mirrors there are, and what their settings must have in common. */
#pragma once

#include "cli/settings/assign.h"

/* Fills in settings->declared.feeds. If --table chooses among the file's tables, the names that it
 * finds here are taken out of settings->tables. */
void feeds_declare(struct settings *settings, struct sources *sources);
