#include "runtime/backoff.h"

#include "runtime/random.h"

#include <math.h>

uint64_t backoff_delay(const struct backoff *backoff, uint64_t failures, double fraction)
{
    double delay = (double)backoff->initial_ms * pow(backoff->factor, (double)(failures - 1));
    delay = fmin(delay, (double)backoff->max_ms);
    return (uint64_t)llround(delay * (1 + backoff->jitter * (2 * fraction - 1)));
}

uint64_t backoff_brief(uint64_t failures, uint64_t max_ms)
{
    const struct backoff brief = {.initial_ms = 50, .max_ms = max_ms, .factor = 2, .jitter = 0.2};
    return backoff_delay(&brief, failures, random_fraction());
}
