/* The part of `check` that is about inboxes and mirrors. */
#pragma once

#include "cli/check/findings.h"

/* `migrated` says whether their tables and schema pgcrier are up to date. */
void feeds_check(struct findings *findings, bool migrated);
