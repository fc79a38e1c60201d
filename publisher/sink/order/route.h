/* One topic of a sequencer: its lanes that may go, oldest first, and whether it takes records.
 * Pure logic.
 *
 *     healthy ─► ailing ─► blocked ⇄ on trial         any delivery makes it healthy again
 *
 * An ailing route gets one record at a time, with growing pauses. Once that has lasted a second it
 * is blocked during the pauses, so that its rows wait in the table and hold up nothing else. */
#pragma once

#include "runtime/record.h"

#include <uthash.h>

/* The records of one topic and key. A record without a key has a lane to itself. */
struct lane {
    struct route *route; /* This and the hash identify it. */
    uint64_t hash;       /* Of the key, or 0. Keys that share one only wait for each other. */
    struct record_queue waiting; /* Each has its age as `partition`, which counts up and wraps. */
    unsigned failures;           /* In a row. */
    size_t alone;                /* So many records must each travel without company. */
    uint64_t wake_at;            /* While it rests after a failure. */
    uint64_t taken_at;           /* While it is in flight. */
    struct lane *next;
    UT_hash_handle hh;
};

enum route_health { ROUTE_HEALTHY, ROUTE_AILING, ROUTE_BLOCKED, ROUTE_ON_TRIAL };

/* The age is a copy, so that the heap is ordered without a look at any lane or record. */
struct ready_lane {
    struct lane *lane;
    uint32_t age;
};

struct route {
    char *name;
    size_t lanes; /* All that it has, ready or not. */
    size_t flying;
    struct ready_lane *ready; /* A heap. */
    size_t ready_count, ready_room;

    enum route_health health;
    unsigned failures; /* In a row. */
    unsigned pauses;
    uint64_t first_culprit; /* The event that began those failures; 0 once another has failed. */
    uint64_t last_culprit;  /* The lane that failed last. */
    uint64_t ailing_since;
    uint64_t worked_at;  /* When the latest parcel that got through was sent. */
    uint64_t resume_at;  /* The end of its pause. */
    uint64_t hold_until; /* As its server asked. No delivery shortens this. */
    char *cause;

    bool has_turn;
    struct route *prev, *next;
    UT_hash_handle hh;
};

struct route_failure {
    const char *reason;
    uint64_t event, lane;
    enum { ROUTE_DOUBT, ROUTE_SLOW_DOWN, ROUTE_BLOCK } verdict;
    uint64_t wait_ms;
};

struct route *route_new(const char *name);
void route_free(struct route *route);

void route_add_ready(struct route *route, struct lane *lane);
/* Whether it has a lane that may go now. */
bool route_is_open(const struct route *route, uint64_t now);
/* The lane with the oldest record. A route in trouble gives any, since the oldest may be at fault.
 */
struct lane *route_take_ready(struct route *route);
/* Whether a lane, with one record in flight, has so large a part of the route's records that they
 * may be what keeps other keys from it. It counts them all. */
bool route_is_crowded_by(const struct route *route, const struct lane *lane);

void route_delivered(struct route *route, uint64_t sent_at, uint64_t now);
void route_failed(struct route *route, const struct route_failure *failure, uint64_t now);
