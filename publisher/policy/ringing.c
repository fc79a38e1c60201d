#include "publisher/policy/ringing.h"

/* For how many microseconds of each ms rings may hold their lock, and the same for arming again. */
#define BUSY_SHARE 400
#define CALM_SHARE 300
/* What a burst may add to that, over one span. */
#define BURST_SHARE 250
#define LEAST_SPAN_MS 50
#define COMMITS_PER_SPAN 20
#define LEAST_QUIET_MS 8
/* However quick the disk is, the lock is held while the listeners are signalled, and each writer
 * that waits for it has to be woken. */
#define LEAST_COMMIT_US 250

static uint64_t span_ms(const struct ringing *ringing)
{
    uint64_t span = ringing->commit_us * COMMITS_PER_SPAN / 1000;
    return span > LEAST_SPAN_MS ? span : LEAST_SPAN_MS;
}

static void count_anew(struct ringing *ringing, bool calm, uint64_t now)
{
    ringing->calm = calm;
    ringing->rows = 0;
    ringing->counting_since = now;
}

void ringing_committed(struct ringing *ringing, uint64_t took_us)
{
    ringing->commit_us =
        follow_least(ringing->commit_us, took_us > LEAST_COMMIT_US ? took_us : LEAST_COMMIT_US, 16);
}

bool ringing_heard(struct ringing *ringing, uint64_t now)
{
    uint64_t share = (now - ringing->heard_at) * BUSY_SHARE;
    uint64_t excess = ringing->excess_us > share ? ringing->excess_us - share : 0;
    bool full = excess >= span_ms(ringing) * BURST_SHARE;
    ringing->pressing = full || (ringing->pressing && excess > 0);
    ringing->excess_us = excess + (full ? 0 : ringing->commit_us);
    ringing->heard_at = now;
    if (ringing->pressing)
        count_anew(ringing, false, now);
    return ringing->pressing;
}

void ringing_read(struct ringing *ringing, uint64_t rows, uint64_t now)
{
    ringing->rows += rows;
    if (now >= ringing->counting_since + span_ms(ringing))
        count_anew(
            ringing,
            ringing->rows * ringing->commit_us < (now - ringing->counting_since) * CALM_SHARE, now);
}

uint64_t ringing_quiet_ms(const struct ringing *ringing)
{
    return LEAST_QUIET_MS + ringing->outboxes * ringing->commit_us / CALM_SHARE;
}
