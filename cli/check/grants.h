#pragma once

#include "cli/check/findings.h"
#include "migrate/privileges.h"

/* Adds a finding on whether the role has them all. `what` names their tables, for people. */
void check_grants(struct findings *findings, const struct grant *grants, const char *what);
/* Warns of each declared table that everybody, or a web client's role, may read. */
void check_exposure(struct findings *findings);
