#include "schema/lease.h"

#include "runtime/pg/quote.h"
#include "runtime/state.h"

#define ABSTAIN_MS 3000
#define RENEW_MS 3500
#define WATCH_MS 1100

static const struct state_rule STATES[] = {
    [LEASE_STANDING_BY] = {"lease standing by", STATE_TO(LEASE_VACANT) | STATE_TO(LEASE_HELD)},
    [LEASE_VACANT] = {"lease vacant", STATE_TO(LEASE_STANDING_BY) | STATE_TO(LEASE_HELD)},
    [LEASE_HELD] = {"lease held", STATE_TO(LEASE_YIELDING) | STATE_TO(LEASE_STANDING_BY)},
    [LEASE_YIELDING] = {"lease yielding", STATE_TO(LEASE_RELEASING) | STATE_TO(LEASE_STANDING_BY)},
    [LEASE_RELEASING] = {"lease releasing", STATE_TO(LEASE_STANDING_BY)},
};

static void move(struct lease *lease, enum lease_state to, const char *reason)
{
    lease->state = state_move(STATES, lease->state, to, lease->log, lease->subject, reason);
}

struct lease lease_new(struct log *log, const char *subject, uint64_t duration_ms)
{
    return (struct lease){.duration_ms = duration_ms, .log = log, .subject = subject};
}

void lease_observed(struct lease *lease, bool vacant)
{
    if (vacant && lease->state == LEASE_STANDING_BY)
        move(lease, LEASE_VACANT, "no live sidecar holds it");
    else if (!vacant && lease->state == LEASE_VACANT)
        move(lease, LEASE_STANDING_BY, "another sidecar holds it, or is fitter to");
}

void lease_granted(struct lease *lease)
{
    if (!lease_is_held(lease))
        move(lease, LEASE_HELD, "the database has granted it");
}

void lease_lost(struct lease *lease, const char *reason)
{
    if (lease->state != LEASE_STANDING_BY && lease->state != LEASE_RELEASING)
        move(lease, LEASE_STANDING_BY, reason);
}

void lease_yield(struct lease *lease, uint64_t now, const char *reason)
{
    if (lease->state != LEASE_HELD)
        return;
    lease->abstain_until = now + ABSTAIN_MS;
    move(lease, LEASE_YIELDING, reason);
}

void lease_releasing(struct lease *lease)
{
    move(lease, LEASE_RELEASING, "no work is open");
}

void lease_released(struct lease *lease)
{
    move(lease, LEASE_STANDING_BY, "it has been given up");
}

bool lease_is_held(const struct lease *lease)
{
    return lease->state != LEASE_STANDING_BY && lease->state != LEASE_VACANT;
}

bool lease_may_take(const struct lease *lease, uint64_t now)
{
    return lease->state == LEASE_HELD ||
           (lease->state == LEASE_VACANT && now >= lease->abstain_until);
}

uint64_t lease_beat_interval(const struct lease *lease)
{
    uint64_t most = lease_is_held(lease) ? RENEW_MS : WATCH_MS;
    return lease->duration_ms / 3 < most ? lease->duration_ms / 3 : most;
}

/* Any role may take any advisory lock. The second half of the key is random, so nobody can hold it
 * or wait for it before the session has it. */
char *lease_greeting(const char *sidecar)
{
    char *name = quote_literal(sidecar);
    char *sql = memory_format(
        "SELECT pg_advisory_lock_shared(hashtext(%s), hashtext(gen_random_uuid()::text))", name);
    free(name);
    return sql;
}
