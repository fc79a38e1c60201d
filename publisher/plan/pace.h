/* When to read next, and whether to sleep behind the doorbell. Pure logic; times are in ms.
 *
 * At low rates the doorbell stays armed, and each commit rings it. A notifying commit takes a
 * cluster-wide lock, so once the rings come thick the doorbell is disarmed and reads follow each
 * other closely, until a few in a row have found nothing. */
#pragma once

#include <stdbool.h>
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
    uint64_t took; /* the last read */
    uint64_t rings_since;
    unsigned rings;
};

void pace_rung(struct pace *pace, uint64_t now);
/* Something else makes a read worth while. */
void pace_wake(struct pace *pace);
/* The outcome of an attempt to arm. */
void pace_armed(struct pace *pace, bool armed);
void pace_read_began(struct pace *pace, uint64_t now);
void pace_read_ended(struct pace *pace, bool found, bool more, uint64_t now);

uint64_t pace_next_read(const struct pace *pace, enum pace_bell bell);
bool pace_wants_bell(const struct pace *pace);
