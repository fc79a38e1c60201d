#include "consumer/consumer.h"

#include "consumer/subscription.h"
#include "runtime/state.h"

#include <utlist.h>

enum phase { STARTING, RUNNING, DRAINING, STOPPING, STOPPED };

static const struct state_rule PHASES[] = {
    [STARTING] = {"starting", STATE_TO(RUNNING) | STATE_TO(STOPPING)},
    [RUNNING] = {"running", STATE_TO(DRAINING) | STATE_TO(STOPPING)},
    [DRAINING] = {"draining", STATE_TO(RUNNING) | STATE_TO(STOPPING)},
    [STOPPING] = {"stopping", STATE_TO(STOPPED)},
    [STOPPED] = {"stopped", 0},
};

/* The place of one inbox's source or one mirror, under one set of settings after another. */
struct slot {
    struct consumer *consumer;
    struct feed_settings settings;
    struct subscription *subscription;
    bool retiring;
    size_t declaration; /* The index of its feed in the settings; SIZE_MAX if it has none. */
    struct slot *prev, *next;
};

struct consumer {
    const struct surroundings *surroundings;
    const struct part_events *events;
    void *data;
    uint64_t purge_batch_size;
    struct slot *slots;
    struct slot **declared; /* By the feeds' indexes. */
    enum phase phase;
};

static void move(struct consumer *consumer, enum phase to, const char *reason)
{
    consumer->phase =
        state_move(PHASES, consumer->phase, to, consumer->surroundings->log, "consumer", reason);
}

static bool holds_for_all(const struct consumer *consumer,
                          bool (*test)(const struct subscription *subscription))
{
    for (const struct slot *slot = consumer->slots; slot; slot = slot->next)
        if (!test(slot->subscription))
            return false;
    return true;
}

static void finish_drain(struct consumer *consumer)
{
    struct error error = {0};
    for (const struct slot *slot = consumer->slots; slot; slot = slot->next)
        if (subscription_has_stop(slot->subscription))
            error_set(&error, ERROR_FATAL, "a record that needs a person stops %s",
                      slot->settings.name);
    move(consumer, RUNNING, "all has been taken in");
    consumer->events->finished(consumer->data, error.class ? &error : NULL);
}

static void review(struct consumer *consumer)
{
    if (consumer->phase == DRAINING && holds_for_all(consumer, subscription_is_drained)) {
        finish_drain(consumer);
    } else if (consumer->phase == STOPPING && holds_for_all(consumer, subscription_has_left)) {
        move(consumer, STOPPED, "every lease has been let go");
        consumer->events->stopped(consumer->data);
    }
}

static void on_outdated(void *data)
{
    struct consumer *consumer = ((struct slot *)data)->consumer;
    consumer->events->outdated(consumer->data);
}

static void on_advanced(void *data);

static void equip(struct slot *slot, uint64_t consumed)
{
    static const struct subscription_events EVENTS = {on_outdated, on_advanced};
    const struct consumer *consumer = slot->consumer;
    const struct surroundings *surroundings = consumer->surroundings;
    slot->settings = surroundings->declared->feeds[slot->declaration];
    share_hold(slot->settings.share);
    slot->retiring = false;
    slot->subscription = subscription_new(surroundings, &slot->settings, consumed,
                                          consumer->purge_batch_size, &EVENTS, slot);
    if (surroundings->feeds_admitted[slot->declaration])
        subscription_admit(slot->subscription);
    if (consumer->phase == RUNNING)
        subscription_start(slot->subscription);
}

static void vacate(struct slot *slot)
{
    subscription_free(slot->subscription);
    share_drop(slot->settings.share);
}

static void on_advanced(void *data)
{
    struct slot *slot = data;
    struct consumer *consumer = slot->consumer;
    if (consumer->phase != RUNNING || !subscription_has_left(slot->subscription)) {
        review(consumer);
        return;
    }
    uint64_t consumed = subscription_stats(slot->subscription)->consumed;
    vacate(slot);
    if (slot->declaration != SIZE_MAX) {
        equip(slot, consumed);
    } else {
        DL_DELETE(consumer->slots, slot);
        free(slot);
    }
    consumer->events->retired(consumer->data);
}

/* Gives each declared feed the slot of its table and source, or else a new one. */
static void place_feeds(struct consumer *consumer)
{
    const struct declared *declared = consumer->surroundings->declared;
    for (struct slot *slot = consumer->slots; slot; slot = slot->next)
        slot->declaration = SIZE_MAX;
    free(consumer->declared);
    consumer->declared = memory_zeroed(declared->feed_count, sizeof(struct slot *));
    for (size_t i = 0; i < declared->feed_count; i++) {
        struct slot *slot = consumer->slots;
        while (slot && !feeds_share_lease(&slot->settings, &declared->feeds[i]))
            slot = slot->next;
        if (!slot) {
            slot = memory_copy(&(struct slot){.consumer = consumer}, sizeof *slot);
            DL_APPEND(consumer->slots, slot);
        }
        consumer->declared[i] = slot;
        slot->declaration = i;
        if (!slot->subscription)
            equip(slot, 0);
    }
}

struct consumer *consumer_new(const struct surroundings *surroundings, uint64_t purge_batch_size,
                              const struct part_events *events, void *data)
{
    struct consumer *consumer = memory_zeroed(1, sizeof *consumer);
    *consumer = (struct consumer){surroundings, events, data, purge_batch_size};
    place_feeds(consumer);
    return consumer;
}

static void tell_all(struct consumer *consumer, enum phase phase, const char *reason,
                     void (*tell)(struct subscription *subscription))
{
    move(consumer, phase, reason);
    for (struct slot *slot = consumer->slots; slot; slot = slot->next)
        tell(slot->subscription);
    review(consumer);
}

void consumer_start(struct consumer *consumer)
{
    tell_all(consumer, RUNNING, "the schema is up to date", subscription_start);
}

void consumer_wake(struct consumer *consumer)
{
    for (struct slot *slot = consumer->slots; slot; slot = slot->next)
        if (!slot->retiring && consumer->surroundings->feeds_admitted[slot->declaration])
            subscription_admit(slot->subscription);
}

void consumer_follow(struct consumer *consumer)
{
    const struct feed_settings *feeds = consumer->surroundings->declared->feeds;
    place_feeds(consumer);
    for (struct slot *slot = consumer->slots; slot; slot = slot->next) {
        if (slot->declaration != SIZE_MAX && feeds[slot->declaration].share == slot->settings.share)
            continue;
        slot->retiring = true;
        subscription_leave(slot->subscription);
    }
}

bool consumer_is_retiring(const struct consumer *consumer)
{
    const struct slot *slot = consumer->slots;
    while (slot && !slot->retiring)
        slot = slot->next;
    return slot != NULL;
}

void consumer_drain(struct consumer *consumer)
{
    if (consumer->phase == RUNNING)
        tell_all(consumer, DRAINING, "it was asked to drain", subscription_drain);
}

void consumer_stop(struct consumer *consumer)
{
    tell_all(consumer, STOPPING, "the sidecar is stopping", subscription_leave);
}

void consumer_free(struct consumer *consumer)
{
    for (struct slot *slot = consumer->slots, *next; slot; slot = next) {
        next = slot->next;
        vacate(slot);
        free(slot);
    }
    free(consumer->declared);
    free(consumer);
}

const struct feed_stats *consumer_stats(const struct consumer *consumer, size_t index)
{
    return subscription_stats(consumer->declared[index]->subscription);
}
