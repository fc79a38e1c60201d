#include "runtime/kafka/lane.h"

/* Brokers forget a producer after a day by default. */
#define WARM_MS 60000
#define BATCH_HEADER_SIZE 128

void lane_add(struct lane *lane, struct record *record)
{
    record->next = NULL;
    *(lane->first ? &lane->last->next : &lane->first) = record;
    lane->last = record;
}

struct record *lane_withdraw(struct lane *lane)
{
    struct record *record = lane->first;
    if (record)
        lane->first = record->next;
    return record;
}

struct record *lane_next(struct lane *lane, size_t max_batch_bytes, uint64_t now)
{
    if (!lane->first)
        return NULL;
    size_t bytes = lane->in_flight_bytes + record_size(lane->first);
    /* Compression makes random bytes a little larger. */
    bool fits = bytes + bytes / 64 + BATCH_HEADER_SIZE <= max_batch_bytes;
    if (lane->in_flight && (!fits || lane->single || now >= lane->warm_until))
        return NULL;
    lane->shared = lane->in_flight++ > 0;
    lane->in_flight_bytes = bytes;
    return lane_withdraw(lane);
}

void lane_returned(struct lane *lane, const struct record *record)
{
    lane->in_flight--;
    lane->in_flight_bytes -= record_size(record);
}

void lane_delivered(struct lane *lane, const struct record *record, uint64_t now)
{
    lane_returned(lane, record);
    lane->warm_until = now + WARM_MS;
    lane->single -= lane->single > 0;
}

bool lane_refused(struct lane *lane, const struct record *record)
{
    if (lane->shared && lane->single < lane->in_flight + lane->uncommitted)
        lane->single = lane->in_flight + lane->uncommitted;
    lane_returned(lane, record);
    return !lane->shared;
}

void lane_reset(struct lane *lane)
{
    lane->warm_until = 0;
    lane->uncommitted = 0;
}
