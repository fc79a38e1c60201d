#include "consumer/stop.h"

#include "runtime/text.h"

#include <inttypes.h>

#define LONGEST_KEY 200

struct stop stop_at_record(const struct arrival *arrival, const char *reason)
{
    struct buffer key = {0};
    size_t size = arrival->key.size < LONGEST_KEY ? arrival->key.size : LONGEST_KEY;
    if (arrival->key.data)
        text_add_printable(&key, (struct slice){arrival->key.data, size});
    return (struct stop){arrival->offset, arrival->offset,
                         arrival->key.data ? buffer_take(&key) : NULL, memory_text(reason)};
}

struct stop stop_at_gap(int64_t first, int64_t last)
{
    return (struct stop){first, last, NULL,
                         memory_format("offsets %" PRId64 " to %" PRId64
                                       " were removed from the topic before they were read",
                                       first, last)};
}

struct stop stop_at_lapse(int64_t offset)
{
    return (struct stop){offset, offset, NULL,
                         memory_text("deletes may be missing, since the mirror has been behind for "
                                     "longer than the topic's delete.retention.ms; drop its table "
                                     "to have it built again, or skip and then verify it"),
                         .lapse = true};
}

bool stop_is_same(const struct stop *a, const struct stop *b)
{
    return a->reason && b->reason && a->first == b->first && strcmp(a->reason, b->reason) == 0;
}

void stop_log(const struct stop *stop, struct log *log, const char *subject, const char *topic,
              int32_t partition, const char *skip_command)
{
    char *skip =
        memory_format(", or pass over it: %s %d:%" PRId64, skip_command, partition, stop->first);
    log_write(log, LOG_LEVEL_ERROR, subject,
              "partition %d of topic %s is stopped at offset %" PRId64
              "%s%s: %s; hint: mend the cause%s",
              partition, topic, stop->first, stop->key ? ", key " : "", stop->key ? stop->key : "",
              stop->reason, stop->last < stop->first ? "" : skip);
    free(skip);
}

void stop_free(struct stop *stop)
{
    free(stop->key);
    free(stop->reason);
    *stop = (struct stop){0};
}
