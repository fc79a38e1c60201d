/* The lease, which makes one sidecar the owner of an outbox, an inbox or a mirror. Pure logic.
 *
 * The database decides who holds a lease, by pgcrier.is_vacant(). This is what one sidecar knows of
 * it, which may be out of date, so every write has a fence of its own. Times are in ms.
 *
 *     standing by ⇄ vacant ──► held ──► yielding ──► releasing ──► standing by
 *
 * A lease that is held or yielding can be lost at any moment, and then stands by again. */
#pragma once

#include "runtime/log.h"

#include <stdint.h>

enum lease_state {
    LEASE_STANDING_BY, /* Another sidecar holds it, or nobody has looked yet. */
    LEASE_VACANT,      /* It seems free to take. */
    LEASE_HELD,
    LEASE_YIELDING,  /* It is still held, and is released once the open work has finished. */
    LEASE_RELEASING, /* The request that releases it is open. */
};

/* Only the functions below change it. */
struct lease {
    enum lease_state state;
    uint64_t duration_ms;
    uint64_t abstain_until; /* After a handover, another sidecar gets the first chance. */
    struct log *log;
    const char *subject; /* It must outlive the lease. */
};

struct lease lease_new(struct log *log, const char *subject, uint64_t duration_ms);

/* Each of these records what the database has said. They may be called in any state. */
void lease_observed(struct lease *lease, bool vacant);
void lease_granted(struct lease *lease);
void lease_lost(struct lease *lease, const char *reason);

/* Giving it up takes three steps. The first does nothing unless the state is LEASE_HELD. */
void lease_yield(struct lease *lease, uint64_t now, const char *reason);
void lease_releasing(struct lease *lease);
/* Call it also if the request failed, since the lease then ends by itself. */
void lease_released(struct lease *lease);

/* Whether the database names this sidecar as the owner, as far as it knows. */
bool lease_is_held(const struct lease *lease);
/* Whether to ask for it now. An owner may ask again, to get a new epoch. */
bool lease_may_take(const struct lease *lease, uint64_t now);
/* How often to renew it or, standing by, to look at it. A dead owner is replaced within 2 s. */
uint64_t lease_beat_interval(const struct lease *lease);

/* SQL for each new session of the named sidecar, which shows pgcrier.sessions() that it lives. For
 * the caller to free. */
char *lease_greeting(const char *sidecar);
