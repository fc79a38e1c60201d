/* Until when a mirror's partition is sure to find the tombstones that it has not read. Pure logic.
 *
 * Compaction keeps a tombstone for the topic's delete.retention.ms after it has first passed over
 * it. That cannot have begun before the partition last had all that the topic held, nor before it
 * started from nothing. Once that long has gone by since, an offset without a record may have held
 * the delete of a row that the mirror still has. Times are in ms since 1970. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define TOMBSTONES_UNKNOWN 0
#define TOMBSTONES_FOREVER INT64_MAX

/* When a partition was last up to date. It is stored with the offset. */
struct currency {
    int64_t time;         /* 0 if it is not known, as for an inbox. */
    int64_t tombstone_ms; /* How long the topic kept tombstones then. */
};

/* Only the functions below change it. A zeroed one never expires. */
struct horizon {
    struct currency reached;
    struct currency pending; /* It holds once all below `end` has been read. */
    int64_t end;
    int64_t tombstone_ms; /* As the brokers last said. */
};

/* For a partition that has just been loaded. */
void horizon_start(struct horizon *horizon, struct currency currency);
/* The partition, which has stored all below `next`, ended at `end` at the time of `seen`. */
void horizon_surveyed(struct horizon *horizon, int64_t next, int64_t end, struct currency seen);
/* What holds for a partition that has read all below `next`. */
struct currency horizon_at(const struct horizon *horizon, int64_t next);
/* Whether tombstones from `next` on may have been removed by `now`. */
bool horizon_has_passed(const struct horizon *horizon, int64_t next, int64_t now);
