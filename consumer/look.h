/* The steps by which a partition's anchor is checked. Pure logic.
 *
 *     none ──► anchor due ──► at the anchor ──► start due ──► at the start ──► none
 *                                   └──► none
 */
#pragma once

#include "consumer/anchor.h"

enum look_state { LOOK_NONE, LOOK_ANCHOR_DUE, LOOK_AT_ANCHOR, LOOK_START_DUE, LOOK_AT_START };

/* Only the functions below change it. A zeroed one is none. */
struct look {
    enum look_state state;
    enum anchor_verdict verdict;
};

/* Does nothing if one is under way. */
void look_request(struct look *look);
void look_cancel(struct look *look);
/* Whether a fetch should begin, and where: at `anchor_offset`, or with -1 at the start of the log.
 * Without an anchor, `anchor_offset` is negative too. */
bool look_begin(struct look *look, int64_t anchor_offset, int64_t *offset);
/* Whether it waits for that fetch. */
bool look_is_open(const struct look *look);
/* Takes what the fetch gave. True if `verdict` is final; the sighting is then of the start, if that
 * was `wanted` or was needed. See anchor_judge_start() for `compaction_suspected`. */
bool look_take(struct look *look, struct anchor anchor, struct sighting sighting, bool wants_start,
               bool compaction_suspected);
