/* What the status page says about each declared table, and which of them it shows in what order. */
#pragma once

#include "cli/web/monitor.h"

/* The worst comes first. */
enum entry_state {
    ENTRY_STALLED,
    ENTRY_GAP,
    ENTRY_QUARANTINED,
    ENTRY_DEAD,
    ENTRY_RETRYING,
    ENTRY_PAUSED,
    ENTRY_UNKNOWN,
    ENTRY_OK,
    ENTRY_STATES
};

extern const char *const ENTRY_STATE_NAMES[ENTRY_STATES];

/* Its texts belong to the settings or to the monitor's sample, except for `about`. */
struct entry {
    const struct feed_settings *feed; /* NULL for an outbox. */
    size_t index;                     /* Among the outboxes, or among the feeds. */
    const char *name;
    char *about;               /* What it is, and where its events come from or go. */
    bool states[ENTRY_STATES]; /* An outbox can be stalled and have a gap, for example. */
    const char *cause;         /* NULL if there is none. */
    const char *capture;       /* What is wrong with its capture, unless that is the cause. */
    const char *since;
};

/* A member that is NULL or empty lets every entry through. */
struct entry_filter {
    const char *words; /* Part of a name, a description or a cause, in any letter case. */
    const char *state;
    const char *name;
};

struct entries {
    struct entry *items; /* Those that pass the filter, the worst first. */
    size_t count;
    size_t in_state[ENTRY_STATES]; /* Of all that are declared. */
};

/* The result holds until the loop's next turn. Free it with entries_free(). */
struct entries entries_find(const struct monitor *monitor, const struct entry_filter *filter);
void entries_free(struct entries *entries);
