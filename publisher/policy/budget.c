#include "publisher/policy/budget.h"

#define FIRST_BYTES 131072
/* Only a quota takes it below FIRST_BYTES. */
#define LEAST_BYTES 16384
/* Under a quota, an answer that takes this long shows that too much was on its way. */
#define THROTTLED_MS 1000
/* Without one, brokers are slow for a few seconds for many reasons that smaller batches do not
 * mend. Twice this is still well within a transaction's timeout. */
#define SLOW_MS 10000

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

static void shrink(struct budget *budget, size_t by, size_t least)
{
    if (budget->bytes > least)
        budget->bytes = budget->bytes - least > by ? budget->bytes - by : least;
}

void budget_answered(struct budget *budget, size_t bytes, uint64_t took_ms, bool throttled)
{
    if (throttled && took_ms > THROTTLED_MS)
        shrink(budget, bytes / 2, LEAST_BYTES);
    else if (took_ms > SLOW_MS)
        shrink(budget, bytes / 2, FIRST_BYTES);
    else if (!throttled && budget->bytes < budget->most)
        budget->bytes += bytes;
}

void budget_failed(struct budget *budget, uint64_t took_ms, bool throttled)
{
    if (throttled || took_ms > SLOW_MS)
        shrink(budget, SIZE_MAX, throttled ? LEAST_BYTES : FIRST_BYTES);
}
