#include "consumer/partitions.h"

#include "runtime/text.h"

#include <inttypes.h>

void partitions_init(struct partitions *partitions, const struct feed_settings *settings,
                     struct log *log)
{
    bool inbox = settings->kind == FEED_INBOX;
    *partitions = (struct partitions){
        .context = {.log = log,
                    .subject = settings->name,
                    .skip_command = memory_format("pgcrier %s skip %s", feed_kind_name(settings),
                                                  settings->table.display),
                    .forgets = inbox && settings->retention_ms != DURATION_FOREVER,
                    .deletes = !inbox},
        .settings = settings,
        .surveyed = memory_zeroed(settings->topics.count, sizeof *partitions->surveyed)};
}

void partitions_free(struct partitions *partitions)
{
    partitions_clear(partitions);
    free((char *)partitions->context.skip_command);
    free(partitions->surveyed);
}

bool partitions_resize(struct partitions *partitions, size_t topic, int32_t count, uint64_t now)
{
    const char *name = partitions->settings->topics.items[topic];
    int32_t known = 0;
    for (size_t i = 0; i < partitions->count; i++)
        known += partition_topic(partitions->items[i]) == name;
    for (; known < count; known++)
        *APPEND(partitions->items, partitions->count) =
            partition_new(&partitions->context, name, known, now);
    partitions->surveyed[topic] = count;
    return known == count;
}

int32_t partitions_count_of(const struct partitions *partitions, const char *topic)
{
    size_t index = 0;
    while (partitions->settings->topics.items[index] != topic)
        index++;
    return partitions->surveyed[index];
}

void partitions_reset(struct partitions *partitions, const char *reason)
{
    size_t kept = 0;
    for (size_t i = 0; i < partitions->count; i++) {
        struct partition *partition = partitions->items[i];
        partition_halt(partition, reason);
        if (partition_number(partition) <
            partitions_count_of(partitions, partition_topic(partition)))
            partitions->items[kept++] = partition;
        else
            partition_free(partition);
    }
    partitions->count = kept;
}

void partitions_clear(struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        partition_free(partitions->items[i]);
    free(partitions->items);
    partitions->items = NULL;
    partitions->count = 0;
}

bool partitions_are_tried(const struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        if (!partition_is_tried(partitions->items[i]))
            return false;
    return partitions->count > 0;
}

bool partitions_are_drained(const struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++) {
        const struct partition *partition = partitions->items[i];
        if (!partition_is_caught_up(partition) &&
            !(partition_is_tried(partition) && partition_stop(partition)->reason))
            return false;
    }
    return true;
}

bool partitions_have_stop(const struct partitions *partitions)
{
    for (size_t i = 0; i < partitions->count; i++)
        if (partition_stop(partitions->items[i])->reason)
            return true;
    return false;
}

static void add_member(struct buffer *json, struct log *log, const char *name, const char *text)
{
    buffer_format(json, ",\"%s\":", name);
    char *safe = text ? log_redact(log, text) : NULL;
    if (safe)
        text_add_json(json, slice_of(safe));
    else
        buffer_add_text(json, "null");
    free(safe);
}

char *partitions_take_stops(struct partitions *partitions)
{
    struct buffer json = {0};
    buffer_add_char(&json, '[');
    for (size_t i = 0; i < partitions->count; i++) {
        const struct partition *partition = partitions->items[i];
        const struct stop *stop = partition_stop(partition);
        if (!stop->reason)
            continue;
        buffer_format(&json,
                      "%s{\"topic\":\"%s\",\"partition\":%d,\"offset\":%" PRId64
                      ",\"last_offset\":%" PRId64,
                      json.size > 1 ? "," : "", partition_topic(partition),
                      partition_number(partition), stop->first, stop->last);
        add_member(&json, partitions->context.log, "key", stop->key);
        add_member(&json, partitions->context.log, "reason", stop->reason);
        buffer_add_text(&json, stop->lapse ? ",\"lapse\":true}" : "}");
    }
    buffer_add_char(&json, ']');
    partitions->context.stops_changed = false;
    return buffer_take(&json);
}

const struct partition *partitions_idlest(const struct partitions *partitions, uint64_t now)
{
    const struct partition *idlest = NULL;
    for (size_t i = 0; i < partitions->count; i++)
        if (!idlest ||
            partition_idle_ms(partitions->items[i], now) > partition_idle_ms(idlest, now))
            idlest = partitions->items[i];
    return idlest;
}
