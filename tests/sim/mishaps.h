/* What writers, operators and bad luck do to the sidecars. */
#pragma once

#include "sim/world.h"

/* A writer inserts a few rows, and commits or rolls back sooner or later. One in `defect_odds` rows
 * has a defect; with `harmless`, none that kills a sidecar. */
void write_rows(uint64_t defect_odds, bool harmless);
/* Each lasts for up to `longest`. The first is any fault. The second is one of a topic or of the
 * second table, which may hold up nothing else. */
void cause_any_mishap(uint64_t longest);
void cause_local_mishap(uint64_t longest);
/* Just after a write that has not been flushed, which is when a crash does the most harm. */
void maybe_crash_soon(void);
/* Ends every fault but the defects of rows. */
void end_mishaps(void);
/* Mends every defect, and retries or discards the quarantined rows. */
void mend_rows(void);
