#include "publisher/policy/scan.h"

/* Each hole costs a descent of the index, so beyond this the oldest are joined. */
#define MAX_HOLES 512

void scan_init(struct scan *scan, bool has_floor)
{
    *scan = (struct scan){.has_floor = has_floor,
                          .floor = SCAN_NO_ID,
                          .candidate = SCAN_NO_ID,
                          .witness = SCAN_NO_ID};
    scan_restart(scan);
}

void scan_restart(struct scan *scan)
{
    ranges_free(&scan->holes);
    ranges_append(&scan->holes, INT64_MIN, INT64_MAX);
    scan->whole = true;
}

void scan_reopen(struct scan *scan, int64_t first)
{
    ranges_add(&scan->holes, first, INT64_MAX);
}

static void start_over(struct scan *scan)
{
    scan->floor = scan->candidate = scan->witness = SCAN_NO_ID;
    scan_restart(scan);
}

void scan_free(struct scan *scan)
{
    ranges_free(&scan->holes);
}

void scan_begin_read(const struct scan *scan, struct scan_read *read)
{
    ranges_free(&read->ranges);
    *read = (struct scan_read){.floor = scan->floor, .witness = SCAN_NO_ID, .whole = scan->whole};
    for (size_t i = 0; i < scan->holes.count; i++)
        ranges_append(&read->ranges, scan->holes.items[i].first, scan->holes.items[i].last);
    if (!scan->whole && scan->witness != SCAN_NO_ID) {
        read->witness = scan->witness;
        ranges_add(&read->ranges, scan->witness, scan->witness);
    }
}

bool scan_end_read(struct scan *scan, const struct scan_read *read, const struct ranges *ids,
                   int64_t through)
{
    if (read->witness != SCAN_NO_ID && ranges_have(ids, read->witness)) {
        start_over(scan);
        return false;
    }
    if (!scan->has_floor)
        return true;
    scan->whole = false;
    ranges_subtract(&scan->holes, ids);
    if (read->floor != SCAN_NO_ID)
        ranges_remove(&scan->holes, INT64_MIN, through < read->floor ? through : read->floor);
    if (scan->holes.count > MAX_HOLES)
        ranges_add(&scan->holes, scan->holes.items[0].first,
                   scan->holes.items[scan->holes.count - MAX_HOLES / 2].last);
    return true;
}

void scan_settled(struct scan *scan, int64_t id)
{
    scan->witness = id > scan->witness ? id : scan->witness;
}

bool scan_wants_floor(const struct scan *scan, bool skipping)
{
    return scan->has_floor && (skipping || scan->floor == SCAN_NO_ID || scan->holes.count > 1);
}

bool scan_probed(struct scan *scan, int64_t last_value, bool none, bool ended)
{
    if (last_value < scan->floor || last_value < scan->candidate)
        start_over(scan);
    bool waiting = scan->candidate != SCAN_NO_ID;
    if (none)
        scan->floor = last_value;
    else if (waiting && !ended)
        return false;
    else if (waiting)
        scan->floor = scan->candidate;
    scan->candidate = last_value;
    return true;
}
