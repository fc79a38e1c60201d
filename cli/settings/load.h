/* From flags, environment and file to checked settings. */
#pragma once

#include "cli/settings/settings.h"

enum settings_needs { NEEDS_TABLES = 1, NEEDS_BROKERS = 2 };

/* `argv` starts at the command's name. Every mistake is added to `problems`, each with its place.
 * Free the settings either way. */
void settings_load(struct settings *settings, int argc, char **argv, char **environment,
                   unsigned needs, struct list *problems);
void settings_free(struct settings *settings);
