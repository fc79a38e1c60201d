#include "consumer/horizon.h"

/* Kafka's default, for a topic whose configuration may not be read. */
#define USUAL_TOMBSTONE_MS 86400000
/* The stored time of a mirror that keeps up can be half as old as this. */
#define LEAST_TOMBSTONE_MS 60000

void horizon_start(struct horizon *horizon, struct currency currency)
{
    horizon->reached = currency;
}

struct currency horizon_at(const struct horizon *horizon, int64_t next)
{
    struct currency reached = horizon->reached;
    struct currency pending = horizon->pending;
    struct currency at = next >= horizon->end && pending.time > reached.time ? pending : reached;
    at.tombstone_ms = at.tombstone_ms ? at.tombstone_ms : horizon->tombstone_ms;
    at.tombstone_ms = at.tombstone_ms ? at.tombstone_ms : reached.tombstone_ms;
    return at;
}

void horizon_surveyed(struct horizon *horizon, int64_t next, int64_t end, struct currency seen)
{
    horizon->tombstone_ms = seen.tombstone_ms ? seen.tombstone_ms : horizon->tombstone_ms;
    /* A partition that is always a little behind must get to some end, so the older one stays. */
    if (end < 0 || (horizon->pending.time && next < horizon->end && horizon->end < end))
        return;
    horizon->reached = horizon_at(horizon, next);
    horizon->pending = seen;
    horizon->end = end;
}

bool horizon_has_passed(const struct horizon *horizon, int64_t next, int64_t now)
{
    struct currency at = horizon_at(horizon, next);
    int64_t kept = at.tombstone_ms ? at.tombstone_ms : USUAL_TOMBSTONE_MS;
    /* The setting may have changed meanwhile, and a longer one brings no tombstone back. */
    if (horizon->tombstone_ms && horizon->tombstone_ms < kept)
        kept = horizon->tombstone_ms;
    return at.time && now - at.time > kept && now - at.time > LEAST_TOMBSTONE_MS;
}
