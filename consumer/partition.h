/* One partition of a subscription: where it stands, the records that are held, and what comes next.
 * It does no I/O. The reader and the writer ask what it needs, and say what they have found.
 *
 *     waiting ──► loading ──► reading ──► faulted ──► stopped ──► loading
 *                                │           │
 *                                └───────────┴──► rewinding ──► waiting
 *
 * A record is held, then vouched for by a look at the anchor, then written. Times are in ms. */
#pragma once

#include "consumer/holding.h"
#include "consumer/horizon.h"
#include "consumer/marks.h"
#include "consumer/stop.h"

#define OFFSET_NONE (-1)

/* A row of the table of offsets. */
struct position {
    int64_t next; /* OFFSET_NONE if there is no row. */
    struct anchor anchor;
    struct marks marks;
    struct currency currency;
};

/* What a subscription's partitions share. It outlives them. */
struct partition_context {
    struct log *log;
    const char *subject;
    const char *skip_command; /* What to type before PARTITION:OFFSET. */
    bool forgets;             /* Its table forgets messages, so reading again could repeat them. */
    bool deletes;             /* Tombstones delete its rows, so none may be missed. */
    int64_t clock_ms;         /* The time since 1970, which the reader keeps up to date. */
    struct holding_sums held;
    bool stops_changed; /* They set it, and the reader of their stops clears it. */
};

struct partition;

/* `topic` must outlive it. */
struct partition *partition_new(struct partition_context *context, const char *topic,
                                int32_t number, uint64_t now);
/* No write of it may be open. */
void partition_free(struct partition *partition);
const char *partition_topic(const struct partition *partition);
int32_t partition_number(const struct partition *partition);
const struct position *partition_position(const struct partition *partition);
const struct stop *partition_stop(const struct partition *partition);

/* Loading its position. */

/* When it next wants that; UINT64_MAX for never. */
uint64_t partition_load_at(const struct partition *partition);
void partition_loading(struct partition *partition);
bool partition_is_loading(const struct partition *partition);
/* Only while it is loading. It starts at `start` if it has no row. */
void partition_loaded(struct partition *partition, struct position position, int64_t start,
                      uint64_t now);
/* Drops what it holds, and waits to be loaded. A stop stays until it is known to be over. */
void partition_halt(struct partition *partition, const char *reason);

/* Fetching. */

bool partition_is_reading(const struct partition *partition);
/* It changes at each load, after which a fetch must start again. */
uint64_t partition_epoch(const struct partition *partition);
/* The offset after all that has been fetched; OFFSET_NONE for the start of the log. */
int64_t partition_fetched(const struct partition *partition);
/* Whether tombstones that it has not fetched may have been removed by now. */
bool partition_is_overdue(const struct partition *partition);
/* Call it before either of the next two, which it forbids by returning false: it is overdue, and
 * the offsets that the fetch has passed over are not just one that is known to be a marker. */
bool partition_approach(struct partition *partition, int64_t offset, bool after_marker,
                        uint64_t now);
/* Takes the arrival. */
void partition_hold(struct partition *partition, struct arrival *arrival);
/* No record below that offset is left to fetch. */
void partition_reach(struct partition *partition, int64_t offset, bool is_end, uint64_t now);
enum fetch_fault { FETCH_OUT_OF_RANGE, FETCH_BAD_BATCH, FETCH_REFUSED, FETCH_TOO_LATE };
/* It writes what it holds, and then deals with the fault. */
void partition_fault(struct partition *partition, enum fetch_fault fault, int64_t offset,
                     const char *reason, uint64_t now);

/* Looking at the anchor. */

/* Whether a look should begin, and where: OFFSET_NONE for the start of the log. */
bool partition_begin_look(struct partition *partition, int64_t *offset);
/* Whether it still waits for that look. */
bool partition_is_looking(const struct partition *partition);
/* Whether the open look is to find an anchor, for a position that was stored without one. */
bool partition_is_adopting(const struct partition *partition);
/* `marks` is for a record that it adopts. */
void partition_sighted(struct partition *partition, struct sighting sighting,
                       const struct marks *marks, uint64_t now);
/* Asks for a look and a write although no record waits. They fail if the topic has been replaced,
 * or its row of offsets changed. */
void partition_audit(struct partition *partition);

/* Writing. */

/* Whether it has records to write, or a new position, and no write of it is open. */
bool partition_has_news(const struct partition *partition);
/* The oldest of the records that have been vouched for, and their number. */
const struct arrival *partition_writable(const struct partition *partition, size_t *count);
/* Returns the position to store with the first `count` of them. */
const struct position *partition_begin_write(struct partition *partition, size_t count,
                                             const struct marks *marks);
void partition_end_write(struct partition *partition, bool committed, uint64_t now);
/* Stops it at its oldest record, if it still holds one. */
void partition_refuse(struct partition *partition, const char *reason, uint64_t now);

/* Progress. */

/* What the brokers have said of it since the time of `seen`. `end` is negative if they did not
 * answer. */
void partition_surveyed(struct partition *partition, int64_t end, struct currency seen,
                        uint64_t now);
/* It waits its turn behind other partitions, which are moving. */
void partition_excuse(struct partition *partition, uint64_t now);
/* How long ago it last moved, or was seen to have nothing waiting. 0 while it is stopped. */
uint64_t partition_idle_ms(const struct partition *partition, uint64_t now);
/* Whether the brokers have records for it, and none is held. */
bool partition_is_starved(const struct partition *partition);
/* Whether all that it had has been fetched and written. */
bool partition_is_caught_up(const struct partition *partition);
/* Whether it has stopped since it was last halted, or has got somewhere. */
bool partition_is_tried(const struct partition *partition);
/* The offsets that wait, given the end that a fetch has seen; -1 if that is not known. */
int64_t partition_lag(const struct partition *partition, int64_t fetched_end);
