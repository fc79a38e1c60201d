#include "publisher/policy/budget.h"

#define FIRST_BYTES 131072
#define LEAST_BYTES 16384
#define QUICK_MS 500
#define SLOW_MS 2000

struct budget budget_new(size_t window_size)
{
    return (struct budget){.bytes = FIRST_BYTES,
                           .most = window_size > FIRST_BYTES ? window_size : FIRST_BYTES};
}

size_t budget_room(const struct budget *budget, size_t unanswered)
{
    if (budget->bytes >= budget->most)
        return SIZE_MAX;
    return unanswered < budget->bytes ? budget->bytes / 2 : 0;
}

static void shrink(struct budget *budget, size_t bytes)
{
    budget->bytes = bytes > LEAST_BYTES ? bytes : LEAST_BYTES;
}

void budget_answered(struct budget *budget, size_t bytes, uint64_t took_ms, bool throttled)
{
    if (bytes == 0 && took_ms > SLOW_MS)
        budget_failed(budget);
    else if (throttled || took_ms > SLOW_MS)
        shrink(budget, budget->bytes / 2);
    else if (took_ms < QUICK_MS && budget->bytes < budget->most)
        budget->bytes += bytes;
}

void budget_failed(struct budget *budget)
{
    shrink(budget, budget->bytes / 2 < FIRST_BYTES ? budget->bytes / 2 : FIRST_BYTES);
}
