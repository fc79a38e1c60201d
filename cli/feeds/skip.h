/* `inbox skip` and `mirror skip`. */
#pragma once

#include "cli/command.h"

#define SKIP_OPERANDS "skip TABLE PARTITION:OFFSET"
#define SKIP_DETAILS                                                                               \
    "skip passes over the record at which status says that a partition is stopped, or over all "   \
    "that retention has removed there, and notes that in pgcrier.skipped. Write FIRST-LAST for "   \
    "more offsets, and put TOPIC: in front if that is not clear."

/* `kind` is "inbox" or "mirror". */
bool feeds_skip(struct invocation *invocation, const char *kind, struct error *error);
