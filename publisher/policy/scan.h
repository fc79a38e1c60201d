/* Where the next read must look. Pure logic.
 *
 * Ids commit out of order, so a cursor would lose rows; but reading from the start walks over every
 * dead and waiting row. So the scan keeps the holes: ranges in which a row that it has not seen can
 * still turn up. A read takes the ids that it returns out of them. The rest of a hole closes only
 * below the floor: an id up to which every transaction that drew one is known to have ended.
 *
 * All of this is an optimisation. scan_restart() is always safe, and it is needed whenever rows
 * that have been passed over come free. Without a floor, every read starts from the
 * beginning. */
#pragma once

#include "publisher/policy/ranges.h"

#define SCAN_NO_ID INT64_MIN

struct scan {
    bool has_floor;
    struct ranges holes;
    bool whole; /* nothing has been taken out of the holes */
    int64_t floor;
    int64_t candidate; /* becomes the floor when those who held the sequence then have ended */
    /* The highest id settled. Each read looks at it too: if it is pending again, somebody has wound
     * the table back behind our back. */
    int64_t witness;
};

/* What a read was told, kept until it returns. */
struct scan_read {
    struct ranges ranges; /* take the rows that are already claimed out of these */
    int64_t floor;
    int64_t witness;
    bool whole;
};

void scan_init(struct scan *scan, bool has_floor);
void scan_restart(struct scan *scan);
/* Rows from that id on, which a read has returned, are pending after all. */
void scan_reopen(struct scan *scan, int64_t first);
void scan_free(struct scan *scan);

/* Replaces `read`. */
void scan_begin_read(const struct scan *scan, struct scan_read *read);
/* The read returned `ids`, and nothing else up to `through` could be sent. False if the table has
 * been wound back: the scan has restarted, and the rows must not be used. */
bool scan_end_read(struct scan *scan, const struct scan_read *read, const struct ranges *ids,
                   int64_t through);
void scan_settled(struct scan *scan, int64_t id);

/* Whether a higher floor would help. `skipping`: reads pass over rows that have to wait. */
bool scan_wants_floor(const struct scan *scan, bool skipping);
/* The sequence stood at `last_value`; after that `none` held it, or the holders at the time of the
 * candidate had `ended`. Returns whether these holders are now the ones to wait for. */
bool scan_probed(struct scan *scan, int64_t last_value, bool none, bool ended);
