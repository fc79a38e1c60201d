#include "consumer/consumer.h"

#include "consumer/subscription.h"
#include "runtime/state.h"

enum phase { STARTING, RUNNING, DRAINING, STOPPING, STOPPED };

static const struct state_rule PHASES[] = {
    [STARTING] = {"starting", STATE_TO(RUNNING) | STATE_TO(STOPPING)},
    [RUNNING] = {"running", STATE_TO(DRAINING) | STATE_TO(STOPPING)},
    [DRAINING] = {"draining", STATE_TO(RUNNING) | STATE_TO(STOPPING)},
    [STOPPING] = {"stopping", STATE_TO(STOPPED)},
    [STOPPED] = {"stopped", 0},
};

struct consumer {
    const struct surroundings *surroundings;
    const struct part_events *events;
    void *data;
    struct subscription **subscriptions;
    size_t count;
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
    for (size_t i = 0; i < consumer->count; i++)
        if (!test(consumer->subscriptions[i]))
            return false;
    return true;
}

static void finish_drain(struct consumer *consumer)
{
    struct error error = {0};
    for (size_t i = 0; i < consumer->count; i++)
        if (subscription_has_stop(consumer->subscriptions[i]))
            error_set(&error, ERROR_FATAL, "a record that needs a person stops %s",
                      consumer->surroundings->declared->feeds[i].name);
    move(consumer, RUNNING, "all has been taken in");
    consumer->events->finished(consumer->data, error.class ? &error : NULL);
}

static void review(void *data)
{
    struct consumer *consumer = data;
    if (consumer->phase == DRAINING && holds_for_all(consumer, subscription_is_drained)) {
        finish_drain(consumer);
    } else if (consumer->phase == STOPPING && holds_for_all(consumer, subscription_has_left)) {
        move(consumer, STOPPED, "every lease has been let go");
        consumer->events->stopped(consumer->data);
    }
}

static void on_outdated(void *data)
{
    struct consumer *consumer = data;
    consumer->events->outdated(consumer->data);
}

struct consumer *consumer_new(const struct surroundings *surroundings, uint64_t purge_batch_size,
                              const struct part_events *events, void *data)
{
    static const struct subscription_events EVENTS = {on_outdated, review};
    struct consumer *consumer = memory_zeroed(1, sizeof *consumer);
    *consumer = (struct consumer){surroundings, events, data};
    for (size_t i = 0; i < surroundings->declared->feed_count; i++)
        *APPEND(consumer->subscriptions, consumer->count) =
            subscription_new(surroundings, i, purge_batch_size, &EVENTS, consumer);
    return consumer;
}

static void tell_all(struct consumer *consumer, enum phase phase, const char *reason,
                     void (*tell)(struct subscription *subscription))
{
    move(consumer, phase, reason);
    for (size_t i = 0; i < consumer->count; i++)
        tell(consumer->subscriptions[i]);
    review(consumer);
}

void consumer_start(struct consumer *consumer)
{
    tell_all(consumer, RUNNING, "the schema is up to date", subscription_start);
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
    for (size_t i = 0; i < consumer->count; i++)
        subscription_free(consumer->subscriptions[i]);
    free(consumer->subscriptions);
    free(consumer);
}

const struct feed_stats *consumer_stats(const struct consumer *consumer, size_t index)
{
    return subscription_stats(consumer->subscriptions[index]);
}
