/* Help, the manual page, shell completion and the reference, all made from the commands and the
 * option table. Everything goes to standard output. */
#pragma once

#include "cli/command.h"

/* `topic` is NULL, a command, "settings", "man", "bash" or "markdown". False if it is none. */
bool help_print(const char *topic);
void help_print_command(const struct command *command);
void help_print_version(void);
