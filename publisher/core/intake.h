/* The one step that both the doorbell and the poll wake: read the next pending rows, and claim
 * them.
 *
 * A read takes no lock that a takeover could wait for, so payloads may be slow to arrive. Its rows
 * count for nothing until they are claimed. A survey in the same transaction tells whether the
 * lease, the table and the scan's assumptions still held. One read is open at a time, and it leaves
 * out the rows of every open batch. While rows trickle in, a read may claim them itself, as
 * core/claim.h describes; if its survey then speaks against them, they are released.
 *
 * If a row makes the read fail, the store is asked which rows are to blame, and those are
 * quarantined. If the scan is bogged down in bad rows, it takes turns with policy/bypass.h. */
#pragma once

#include "publisher/core/crew.h"
#include "publisher/policy/pace.h"

/* What the takeover has found out. */
struct intake_setup {
    bool has_floor;
    bool exactly_once;
    int64_t deaths;
    int64_t suspect_through;
    int64_t last_settled;
};

struct intake;

struct intake *intake_new(struct crew *crew, struct intake_setup setup);
/* It must be idle. */
void intake_free(struct intake *intake);
bool intake_is_idle(const struct intake *intake);
bool intake_is_reading(const struct intake *intake);

/* Resumes a pipeline that has finished rewinding. Call it at each step. */
void intake_follow(struct intake *intake);
/* Starts a read of at most about `room` bytes if one is due. True if it waits for its turn at the
 * window. */
bool intake_advance(struct intake *intake, enum pace_bell bell, size_t room);
/* For the doorbell's events, and whatever else makes a read worth while. */
struct pace *intake_pace(struct intake *intake);
/* From now on it stops once it has read all that has been committed so far. */
void intake_flush(struct intake *intake);

/* Whether the last read found all that there was. */
bool intake_is_caught_up(const struct intake *intake);
bool intake_is_flushed(const struct intake *intake);
/* Every row up to this id that could be sent has been read. */
int64_t intake_through(const struct intake *intake);
/* How many surveys there have been, and the last one. */
uint64_t intake_surveys(const struct intake *intake);
const struct store_survey *intake_survey(const struct intake *intake);
