#include "publisher/policy/bypass.h"

/* The scan is bogged down after this many troubles, unless it delivers this many rows for each. */
#define LEAST_TROUBLES 2
#define GOOD_HEADWAY 1000
#define MOST_ROWS 4096
#define LONGEST_MS 500
#define LEAST_REST_MS 100

void bypass_close(struct bypass *bypass, uint64_t now)
{
    uint64_t took = now - bypass->opened_at;
    bypass->rested_at = now + (took < LEAST_REST_MS ? LEAST_REST_MS
                               : took > LONGEST_MS  ? LONGEST_MS
                                                    : took);
    bypass->state = BYPASS_CLOSED;
}

void bypass_troubled(struct bypass *bypass, uint64_t delivered, uint64_t now)
{
    if (bypass->state == BYPASS_IN_ROUND) {
        bypass->rows /= 2;
        bypass->state = BYPASS_DUE;
        if (bypass->rows == 0)
            bypass_close(bypass, now);
    } else if (bypass->state == BYPASS_CLOSED) {
        if (delivered - bypass->base >= bypass->troubles * GOOD_HEADWAY) {
            bypass->troubles = 0;
            bypass->base = delivered;
        }
        if (++bypass->troubles >= LEAST_TROUBLES && now >= bypass->rested_at) {
            bypass->state = BYPASS_DUE;
            bypass->rows = 1;
            bypass->opened_at = 0;
        }
    }
}

size_t bypass_next(struct bypass *bypass, uint64_t now)
{
    if (bypass->state == BYPASS_CLOSED)
        return 0;
    if (!bypass->opened_at)
        bypass->opened_at = now;
    if (now >= bypass->opened_at + LONGEST_MS) {
        bypass_close(bypass, now);
        return 0;
    }
    if (bypass->state == BYPASS_IN_ROUND && bypass->rows < MOST_ROWS)
        bypass->rows *= 2;
    bypass->state = BYPASS_IN_ROUND;
    return bypass->rows;
}

void bypass_caught_up(struct bypass *bypass)
{
    bypass->troubles = 0;
}
