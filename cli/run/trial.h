/* Makes the tables that a reload adds or changes fit to run, while the earlier settings are still
 * in force. All are inspected before any is migrated. One thread at a time may call. */
#pragma once

#include "cli/run/revision.h"
#include "migrate/migrate.h"

enum trial_verdict { TRIAL_OPEN, TRIAL_PASSED, TRIAL_REFUSED };

struct trial {
    enum trial_verdict verdict;
    struct error cause; /* Why it is refused or has to wait; ERROR_NONE if it only needs a turn. */
    uint64_t next_at;   /* When an open trial is due for another attempt. */
    struct declared fresh; /* Copies, which hold no shares. */
    struct migration *migration;
};

/* The revision must outlive it. With nothing to try, it has passed already. */
struct trial *trial_new(const struct revision *revision, const struct pg_target *database);
/* It blocks. */
void trial_attempt(struct trial *trial);
/* NULL is allowed. */
void trial_free(struct trial *trial);
