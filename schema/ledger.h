/* The versions of the pgcrier schema. */
#pragma once

#include "runtime/error.h"

/* SQL that makes version i + 1 out of version i. A released one never changes. */
extern const char *const *const LEDGER_STEPS;
extern const int LEDGER_VERSION;
/* Every file below schema/sql/function, and then NULL. Each is replaced whenever a step is applied,
 * so changing one takes a new step. */
extern const char *const *const LEDGER_FUNCTIONS;

/* Fails unless this program understands version `found`. */
bool ledger_check(int found, struct error *error);
