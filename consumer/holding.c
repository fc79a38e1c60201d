#include "consumer/holding.h"

#include "runtime/invariant.h"

void holding_add(struct holding *holding, struct arrival *arrival)
{
    *(holding->count ? &holding->newest->next : &holding->oldest) = arrival;
    holding->newest = arrival;
    holding->count++;
    holding->sums->records++;
    holding->sums->bytes += arrival->size;
}

void holding_begin_vouching(struct holding *holding)
{
    holding->vouching = holding->count - holding->vouched;
    if (holding->vouching)
        holding->vouching_anchor = arrival_anchor(holding->newest);
}

void holding_vouch(struct holding *holding, struct anchor *anchor)
{
    if (holding->vouching)
        *anchor = holding->vouching_anchor;
    holding->vouched += holding->vouching;
    holding->vouching = 0;
}

const struct arrival *holding_at(const struct holding *holding, size_t index)
{
    INVARIANT(index < holding->count);
    const struct arrival *arrival = holding->oldest;
    while (index--)
        arrival = arrival->next;
    return arrival;
}

void holding_release(struct holding *holding, size_t count)
{
    INVARIANT(count <= holding->vouched && holding->vouched <= holding->count);
    for (size_t i = 0; i < count; i++) {
        struct arrival *arrival = holding->oldest;
        holding->oldest = arrival->next;
        holding->sums->bytes -= arrival->size;
        arrival_free(arrival);
    }
    holding->count -= count;
    holding->vouched -= count;
    holding->sums->records -= count;
}

void holding_clear(struct holding *holding)
{
    holding->vouched = holding->count;
    holding->vouching = 0;
    holding_release(holding, holding->count);
}
