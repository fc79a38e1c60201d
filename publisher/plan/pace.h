/* When to read next, and whether to sleep behind the doorbell. Pure logic; times are in ms.
 *
 * At low rates the doorbell stays armed, and each commit rings it. A notifying commit holds a
 * cluster-wide lock for as long as committing takes. Once that lock is busy for a good part of the
 * time, the doorbell is disarmed and reads follow each other closely, until they find few rows
 * again. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pace_bell {
    PACE_NO_BELL, /* nothing can wake us */
    PACE_DISARMED,
    PACE_ARMED,
};

struct pace {
    uint64_t poll_ms;       /* the fallback, while armed */
    uint64_t quick_poll_ms; /* with no doorbell */
    bool due;
    bool busy;
    unsigned empty_reads;
    uint64_t read_at;
    /* In microseconds. */
    uint64_t least_commit; /* about; 0 before the first claim */
    uint64_t least_read;
    uint64_t queuing; /* what reads have lately taken beyond that */
    uint64_t window_began;
    uint64_t commits; /* since then: rings, or while it is busy the rows that were read */
};

void pace_rung(struct pace *pace, uint64_t now);
/* A claim, which is a commit like a writer's, has taken that many microseconds. */
void pace_committed(struct pace *pace, uint64_t took_us);
/* Something else makes a read worth while. */
void pace_wake(struct pace *pace);
/* The outcome of an attempt to arm. */
void pace_armed(struct pace *pace, bool armed);
void pace_read_began(struct pace *pace, uint64_t now);
void pace_read_ended(struct pace *pace, size_t rows, bool more, uint64_t took_us);

uint64_t pace_next_read(const struct pace *pace, enum pace_bell bell);
bool pace_wants_bell(const struct pace *pace);
