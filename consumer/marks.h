/* How a mirror notices that an outbox's ids have started again. Pure logic.
 *
 * A mirror ignores an event whose sequence is not above its entity's, since that is what a resend
 * looks like. But after TRUNCATE ... RESTART IDENTITY, or a restored backup, new events look so
 * too. Their timestamps tell them apart. Each partition remembers its highest sequence, and the
 * latest time that it had seen when that arrived. An event with no higher a sequence but a later
 * time is "renumbered": it may replace any row up to that sequence. The database remembers the
 * entities of such events, and so can tell a resend of one. A commit that is merely late can look
 * renumbered, which does no harm. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mark {
    int64_t sequence;
    int64_t time; /* In microseconds since 1970; 0 if there is no mark. */
};

struct marks {
    struct mark highest;
    struct mark earlier; /* What `highest` was at the last renumbered event, or pause. */
    int64_t latest;      /* The latest time of any event. */
    bool other_keys; /* An event's key was not its entity's id, so a key alone names no entity. */
};

/* Takes note of an event. Returns the mark that shows it to be renumbered, or none. */
struct mark marks_observe(struct marks *marks, struct mark event);
/* For a partition that may get entities from the others: it takes their mark, if that is higher. */
void marks_inherit(struct marks *marks, struct mark others);
