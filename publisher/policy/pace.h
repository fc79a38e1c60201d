/* When to read next, and whether to sleep behind the doorbell. Pure logic; times are in ms.
 *
 * At low rates the doorbell stays armed, and each commit rings it. If it rings while the rings
 * press on the writers it is disarmed, and reads follow each other closely, until all outboxes
 * together are calm or this one is quiet. */
#pragma once

#include "publisher/policy/ringing.h"
#include "publisher/policy/rota.h"

enum pace_bell {
    PACE_NO_BELL, /* nothing can wake us */
    PACE_DISARMED,
    PACE_ARMED,
};

struct pace {
    struct ringing *ringing;
    const struct rota *rota;
    uint64_t poll_ms;       /* the fallback, while armed */
    uint64_t quick_poll_ms; /* with no doorbell */
    bool due;
    bool rung; /* since the last read began */
    bool busy;
    unsigned empty_reads;
    uint64_t read_at;
    uint64_t active_at; /* the last ring or row */
    uint64_t least_read_us;
    uint64_t queuing_us; /* what reads have lately taken beyond that */
};

/* `pressing` is what ringing_heard() has returned. */
void pace_rung(struct pace *pace, bool pressing, uint64_t now);
/* Something else makes a read worth while. */
void pace_wake(struct pace *pace);
/* The outcome of an attempt to arm. */
void pace_armed(struct pace *pace, bool armed);
void pace_read_began(struct pace *pace, uint64_t now);
void pace_read_ended(struct pace *pace, uint64_t rows, bool more, uint64_t took_us);
uint64_t pace_next_read(const struct pace *pace, enum pace_bell bell);
/* Whether the doorbell has just rung, or rows have been coming. */
bool pace_expects_rows(const struct pace *pace);
/* Whether nothing but the time speaks for the next read. */
bool pace_is_idle(const struct pace *pace);
bool pace_wants_bell(const struct pace *pace);
