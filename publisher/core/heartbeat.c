#include "publisher/core/heartbeat.h"

#include "runtime/outage.h"

/* A beat writes every lease row, so those out of turn take one part in this many of the time. */
#define SHARE 20
#define MAX_REST_MS 200

struct heartbeat {
    struct commons *commons;
    const struct outboxes *outboxes;
    struct roster_beat beat;
    bool beating;
    uint64_t due_at;
    uint64_t rested_at; /* No beat out of turn comes before this. */
    struct outage outage;
};

static uint64_t now_of(const struct heartbeat *heartbeat)
{
    return heartbeat->commons->host->now_us(heartbeat->commons->host) / 1000;
}

static uint64_t next_due(const struct outboxes *outboxes, uint64_t now)
{
    uint64_t first = NEVER;
    for (size_t i = 0; i < outboxes->count; i++) {
        const struct outbox *outbox = outboxes->items[i];
        uint64_t wanted = outbox ? now + lease_beat_interval(outbox_lease(outbox)) : NEVER;
        first = wanted < first ? wanted : first;
    }
    return first;
}

static void on_beaten(struct store_call *call)
{
    struct heartbeat *heartbeat = call->owner;
    struct host *host = heartbeat->commons->host;
    uint64_t now = now_of(heartbeat);
    uint64_t rest = SHARE * call->took_us / 1000;
    heartbeat->beating = false;
    heartbeat->rested_at = now + (rest < MAX_REST_MS ? rest : MAX_REST_MS);
    for (size_t i = 0; i < heartbeat->beat.count && !call->fault; i++) {
        const struct roster_entry *entry = &heartbeat->beat.entries[i];
        struct outbox *outbox = heartbeat->outboxes->items[entry->outbox];
        /* One that has taken the index meanwhile has no tenure, so at worst it asks in vain. */
        if (outbox)
            outbox_take_verdict(outbox, entry);
    }
    heartbeat->due_at = call->fault == STORE_AWAY ? now : next_due(heartbeat->outboxes, now);
    if (!call->fault)
        outage_end(&heartbeat->outage);
    else if (call->fault != STORE_AWAY)
        outage_begin(&heartbeat->outage, call->error);
    if (call->fault == STORE_UNMIGRATED)
        host->outdated(host);
    host->set_alarm(host, heartbeat->commons->heartbeat_alarm, 0);
}

static void beat(struct heartbeat *heartbeat)
{
    struct roster_beat *beat = &heartbeat->beat;
    const struct outboxes *outboxes = heartbeat->outboxes;
    struct list troubles = {0};
    bool owner = false;
    for (size_t i = 0; i < outboxes->count; i++)
        owner = owner || (outboxes->items[i] && lease_is_held(outbox_lease(outboxes->items[i])));
    beat->entries = memory_resize(beat->entries, outboxes->count, sizeof *beat->entries);
    beat->count = 0;
    for (size_t i = 0; i < outboxes->count; i++) {
        if (!outboxes->items[i] || !outbox_is_admitted(outboxes->items[i]))
            continue;
        struct roster_entry *entry = &beat->entries[beat->count++];
        *entry = outbox_report(outboxes->items[i], owner);
        if (entry->trouble) {
            list_add(&troubles, entry->trouble);
            entry->trouble = troubles.items[troubles.count - 1];
        }
    }
    heartbeat->beating = true;
    heartbeat->commons->beat_wanted = false;
    heartbeat->commons->roster->beat(heartbeat->commons->roster, beat);
    list_free(&troubles);
}

void heartbeat_advance(struct heartbeat *heartbeat)
{
    struct commons *commons = heartbeat->commons;
    uint64_t when = commons->beat_wanted && heartbeat->rested_at < heartbeat->due_at
                        ? heartbeat->rested_at
                        : heartbeat->due_at;
    if (heartbeat->beating || heartbeat->outboxes->count == 0)
        return;
    if (now_of(heartbeat) >= when)
        beat(heartbeat);
    else
        commons->host->set_alarm(commons->host, commons->heartbeat_alarm, when);
}

struct heartbeat *heartbeat_new(struct commons *commons, const struct outboxes *outboxes)
{
    struct heartbeat *heartbeat = memory_zeroed(1, sizeof *heartbeat);
    *heartbeat = (struct heartbeat){.commons = commons,
                                    .outboxes = outboxes,
                                    .beat.call = {.done = on_beaten, .owner = heartbeat},
                                    .outage = {.log = commons->log, .subject = "leases"}};
    return heartbeat;
}

void heartbeat_free(struct heartbeat *heartbeat)
{
    free(heartbeat->beat.entries);
    free(heartbeat);
}
