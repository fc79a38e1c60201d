#include "runtime/kafka/partition_queue.h"

#include "runtime/invariant.h"

/* Brokers forget a producer after a day by default. */
#define WARM_MS 60000
#define BATCH_HEADER_SIZE 128

struct record *partition_queue_next(struct partition_queue *queue, size_t max_batch_bytes,
                                    uint64_t now)
{
    if (!queue->waiting.first)
        return NULL;
    size_t bytes = queue->in_flight_bytes + record_size(queue->waiting.first);
    /* Compression makes random bytes a little larger. */
    bool fits = bytes + bytes / 64 + BATCH_HEADER_SIZE <= max_batch_bytes;
    if (queue->in_flight && (!fits || queue->single || now >= queue->warm_until))
        return NULL;
    if (queue->in_flight == 0)
        queue->moved_at = now;
    queue->shared = queue->in_flight++ > 0;
    queue->in_flight_bytes = bytes;
    return record_queue_take(&queue->waiting);
}

void partition_queue_returned(struct partition_queue *queue, const struct record *record)
{
    INVARIANT(queue->in_flight > 0);
    queue->in_flight--;
    queue->in_flight_bytes -= record_size(record);
}

void partition_queue_delivered(struct partition_queue *queue, const struct record *record,
                               uint64_t now)
{
    partition_queue_returned(queue, record);
    queue->moved_at = now;
    queue->warm_until = now + WARM_MS;
    queue->single -= queue->single > 0;
}

bool partition_queue_refused(struct partition_queue *queue, const struct record *record)
{
    if (queue->shared && queue->single < queue->in_flight + queue->uncommitted)
        queue->single = queue->in_flight + queue->uncommitted;
    partition_queue_returned(queue, record);
    return !queue->shared;
}

void partition_queue_reset(struct partition_queue *queue)
{
    queue->warm_until = 0;
    queue->uncommitted = 0;
}
