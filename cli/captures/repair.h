/* verify --repair. */
#pragma once

#include "cli/command.h"

/* Mends and repairs each capture in the settings, and prints what it emitted. False, with no error,
 * if another gap has opened meanwhile. */
bool captures_repair(struct invocation *invocation, struct error *error);
