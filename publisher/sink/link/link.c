#include "publisher/sink/link/link.h"

#include "runtime/random.h"

#define MOST_FLYING_BYTES (2 << 20)
#define REVIEW_EVERY_MS 250
/* A tag is a message's number on this link, above its slot's. */
#define SLOT_BITS 16

struct slot {
    struct record *record; /* NULL while it is free. */
    uint64_t tag;
    uint64_t sent_at;
    size_t next_free;
};

struct link {
    struct outlet outlet;
    struct wire *wire; /* NULL between connections. */
    uint64_t replay;
    struct slot *slots;
    size_t slot_count, first_free; /* The free list ends at `slot_count`. */
    size_t flying, flying_bytes;
    uint64_t sent;
    uint64_t newest_answered, answered_at;
    uint64_t review_at;
    char *throttle;
};

static void report(struct link *link, struct slot *slot, enum parcel_fate fate, const char *reason)
{
    struct record *record = slot->record;
    *slot = (struct slot){.next_free = link->first_free};
    link->first_free = (size_t)(slot - link->slots);
    link->flying--;
    link->flying_bytes -= record_size(record);
    sequencer_report(link->outlet.sequencer, record, &(struct parcel_report){fate, reason});
}

static void take_answer(struct link *link, const struct wire_answer *answer)
{
    for (size_t i = 0; answer->topic && i < link->slot_count; i++)
        if (link->slots[i].record && strcmp(link->slots[i].record->topic, answer->topic) == 0)
            report(link, &link->slots[i], answer->fate, answer->reason);
    size_t index = answer->tag & ((1 << SLOT_BITS) - 1);
    /* One that comes after its deadline counts for nothing. */
    if (index >= link->slot_count || !link->slots[index].record ||
        link->slots[index].tag != answer->tag)
        return;
    if (answer->tag > link->newest_answered)
        link->newest_answered = answer->tag;
    report(link, &link->slots[index], answer->fate, answer->reason);
}

static void set_throttle(struct link *link, const char *reason)
{
    const struct outlet *outlet = &link->outlet;
    if (!reason == !link->throttle)
        return;
    log_write(outlet->setup->surroundings->log, reason ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
              outlet->outbox->queue.display, "%s: %s", reason ? "rows wait" : "recovered from",
              reason ? reason : link->throttle);
    free(link->throttle);
    link->outlet.throttle = link->throttle = memory_text(reason);
    link->answered_at = timer_now();
}

static void disconnect(struct link *link, const struct error *cause)
{
    link->wire = NULL;
    free(link->throttle);
    link->outlet.throttle = link->throttle = NULL;
    outlet_down(&link->outlet, cause);
    for (size_t i = 0; i < link->slot_count; i++)
        if (link->slots[i].record)
            report(link, &link->slots[i], PARCEL_ABANDONED, cause ? cause->message : NULL);
}

static void on_heard(void *data, const struct wire_news *news)
{
    struct link *link = data;
    for (size_t i = 0; i < news->answer_count; i++)
        take_answer(link, &news->answers[i]);
    if (news->answer_count)
        link->answered_at = timer_now();
    if (news->end) {
        disconnect(link, news->end);
        return;
    }
    set_throttle(link, news->throttle);
    if (news->is_up && !link->outlet.is_up)
        outlet_up(&link->outlet);
    sequencer_advance(link->outlet.sequencer);
}

/* A message that only stands in a line that moves has no deadline yet. */
static void review(struct link *link, uint64_t now)
{
    const struct outbox_settings *outbox = link->outlet.outbox;
    uint64_t timeout = outbox->endpoint.timeout_ms;
    char reason[100];
    snprintf(reason, sizeof reason, "%s has not acknowledged a message within %s.timeout",
             SINK_RULES[outbox->sink].title, SINK_NAMES[outbox->sink]);
    for (struct slot *slot = link->slots; slot < link->slots + link->slot_count; slot++)
        if (slot->record && now >= slot->sent_at + timeout &&
            (slot->tag < link->newest_answered || now >= link->answered_at + timeout))
            report(link, slot, PARCEL_FAILED, reason);
    link->review_at = now + REVIEW_EVERY_MS;
}

static void hand_over(struct link *link, struct record *record, uint64_t now)
{
    if (link->first_free == link->slot_count)
        APPEND(link->slots, link->slot_count)->next_free = link->first_free + 1;
    size_t index = link->first_free;
    struct slot *slot = &link->slots[index];
    link->first_free = slot->next_free;
    *slot = (struct slot){record, ++link->sent << SLOT_BITS | index, now};
    link->flying++;
    link->flying_bytes += record_size(record);
    wire_add(link->wire, slot->tag, record);
}

static void pump(struct outlet *outlet)
{
    struct link *link = (struct link *)outlet;
    uint64_t now = timer_now();
    if (link->throttle)
        return;
    if (link->flying && now >= link->review_at)
        review(link, now);
    for (struct record *record; link->flying < outlet->outbox->endpoint.concurrency &&
                                link->flying_bytes < MOST_FLYING_BYTES &&
                                (record = sequencer_take(outlet->sequencer, 1, 0));)
        hand_over(link, record, now);
    wire_flush(link->wire);
    if (link->flying)
        outlet_wake_by(outlet, now + REVIEW_EVERY_MS);
}

static void abort_link(struct outlet *outlet)
{
    struct link *link = (struct link *)outlet;
    if (!link->flying)
        return;
    wire_close(link->wire, true);
    disconnect(link, NULL);
}

static void connect_link(struct outlet *outlet)
{
    struct link *link = (struct link *)outlet;
    const struct surroundings *surroundings = outlet->setup->surroundings;
    if (outlet->setup->replays && !link->replay)
        link->replay = random_bits() | 1;
    link->wire = wire_open(surroundings->loop, outlet->type->detail,
                           &(struct wire_setup){outlet->outbox, surroundings->log, link->replay},
                           on_heard, link);
}

static void close_link(struct outlet *outlet)
{
    struct link *link = (struct link *)outlet;
    if (link->wire)
        wire_close(link->wire, link->newest_answered >> SLOT_BITS != link->sent);
    free(link->throttle);
    free(link->slots);
}

struct destination *links_open(enum sink_kind kind, const struct wire_protocol *protocol,
                               const struct destination_setup *setup, struct error *error)
{
    return outlets_open(&(struct outlet_type){.kind = kind,
                                              .size = sizeof(struct link),
                                              .connect = connect_link,
                                              .pump = pump,
                                              .abort = abort_link,
                                              .close = close_link,
                                              .detail = protocol},
                        setup, error);
}
