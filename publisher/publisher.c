/* Puts the core on the loop: it gives it alarms, doorbells, and a store and a sink for each outbox.
 */
#include "publisher/publisher.h"

#include "publisher/core/core.h"
#include "publisher/sink/finisher.h"
#include "publisher/store/store.h"
#include "runtime/random.h"

/* One for each outbox, and a last one whose timer is the heartbeat's. */
struct slot {
    struct doorbell doorbell; /* It comes first, so that its callback finds the slot. */
    struct publisher *publisher;
    size_t index;
    struct timer *timer;
    struct store *store;
    struct finisher *finisher;
};

struct publisher {
    struct host host; /* It comes first, so that the core's calls find the publisher. */
    const struct surroundings *surroundings;
    const struct publisher_settings *settings;
    const struct part_events *events;
    void *data;
    struct database database;
    struct sinks sinks;
    struct listener *listener;
    struct core *core;
    struct slot *slots;
    size_t outbox_count;
};

static uint64_t now_us(struct host *host)
{
    (void)host;
    return uv_hrtime() / 1000;
}

static uint64_t draw(struct host *host)
{
    (void)host;
    return random_bits();
}

static void set_alarm(struct host *host, size_t alarm, uint64_t when)
{
    timer_by(((struct publisher *)host)->slots[alarm].timer, when);
}

static enum hearing hearing(struct host *host)
{
    const struct listener *listener = ((struct publisher *)host)->listener;
    return !listener_hears(listener)              ? HEARING_NOTHING
           : listener_endangers_prepare(listener) ? HEARING_RINGS_AT_A_RISK
                                                  : HEARING_RINGS;
}

static bool want_bell(struct host *host, size_t outbox, unsigned table, bool tries)
{
    struct publisher *publisher = (struct publisher *)host;
    struct doorbell *doorbell = &publisher->slots[outbox].doorbell;
    doorbell->wanted = table;
    doorbell->ask = doorbell->ask || tries;
    if (doorbell->armed != table)
        listener_update(publisher->listener);
    return table && doorbell->armed == table;
}

static void outdated(struct host *host)
{
    struct publisher *publisher = (struct publisher *)host;
    publisher->events->outdated(publisher->data);
}

static void finished(struct host *host, const struct error *error)
{
    struct publisher *publisher = (struct publisher *)host;
    publisher->events->finished(publisher->data, error);
}

static void stopped(struct host *host)
{
    struct publisher *publisher = (struct publisher *)host;
    publisher->events->stopped(publisher->data);
}

static void on_alarm(void *data)
{
    struct slot *slot = data;
    core_alarm(slot->publisher->core, slot->index);
}

static void on_sink_changed(void *data)
{
    struct slot *slot = data;
    core_sink_changed(slot->publisher->core, slot->index);
}

static void on_doorbell_answered(struct doorbell *doorbell, bool armed)
{
    struct slot *slot = (struct slot *)doorbell;
    core_bell_answered(slot->publisher->core, slot->index, armed);
}

static void on_rung(void *publisher, unsigned table)
{
    core_rung(((struct publisher *)publisher)->core, table);
}

static void on_lease_released(void *publisher)
{
    core_lease_released(((struct publisher *)publisher)->core);
}

static void on_listener_changed(void *publisher)
{
    publisher_wake(publisher);
}

static bool has_own_session(void *publisher)
{
    return listener_is_watched(((struct publisher *)publisher)->listener);
}

static struct core_outbox equip(struct publisher *publisher, struct slot *slot)
{
    const struct outbox_settings *settings =
        &publisher->surroundings->declared->outboxes[slot->index];
    struct sink *sink = sinks_attach(&publisher->sinks, settings, on_sink_changed, slot);
    slot->finisher = finisher_wrap(&sink, settings, publisher->surroundings, on_sink_changed, slot);
    slot->store = store_new(&publisher->database, settings, sink->abilities.max_record,
                            publisher->settings->purge_batch_size);
    slot->doorbell = (struct doorbell){
        .answered = on_doorbell_answered,
        .next = slot->index + 1 < publisher->outbox_count ? &slot[1].doorbell : NULL};
    return (struct core_outbox){
        settings, slot->store, sink,
        settings->dead_letter_topic
            ? sinks_attach(&publisher->sinks, settings, on_sink_changed, slot)
            : NULL};
}

static void make_core(struct publisher *publisher)
{
    const struct surroundings *surroundings = publisher->surroundings;
    size_t count = publisher->outbox_count;
    struct core_outbox *outboxes = memory_zeroed(count, sizeof *outboxes);
    publisher->slots = memory_zeroed(count + 1, sizeof *publisher->slots);
    for (size_t i = 0; i <= count; i++) {
        struct slot *slot = &publisher->slots[i];
        *slot = (struct slot){.publisher = publisher,
                              .index = i,
                              .timer = timer_new(surroundings->loop, on_alarm, slot)};
        if (i < count)
            outboxes[i] = equip(publisher, slot);
    }
    publisher->core = core_new(&(struct core_setup){.host = &publisher->host,
                                                    .roster = &publisher->database.roster,
                                                    .log = surroundings->log,
                                                    .window_size = publisher->settings->window_size,
                                                    .batch_size = publisher->settings->batch_size,
                                                    .outboxes = outboxes,
                                                    .outbox_count = count,
                                                    .admitted = surroundings->outboxes_admitted});
    free(outboxes);
}

struct publisher *publisher_new(const struct surroundings *surroundings,
                                const struct publisher_settings *settings,
                                const struct part_events *events, void *data, struct error *error)
{
    struct destination_setup setup = {surroundings, settings->transactional_prefix,
                                      events->finished, data};
    struct sinks sinks;
    if (!sinks_open(&sinks, &setup, error))
        return NULL;
    struct publisher *publisher = memory_zeroed(1, sizeof *publisher);
    *publisher = (struct publisher){
        .host = {now_us, draw, set_alarm, hearing, want_bell, outdated, finished, stopped},
        .surroundings = surroundings,
        .settings = settings,
        .events = events,
        .data = data,
        .sinks = sinks,
        .outbox_count = surroundings->declared->outbox_count};
    database_init(&publisher->database, surroundings, has_own_session, publisher);
    make_core(publisher);
    return publisher;
}

void publisher_start(struct publisher *publisher, bool drain)
{
    static const struct listener_events EVENTS = {on_rung, on_lease_released, on_listener_changed};
    const struct surroundings *surroundings = publisher->surroundings;
    bool listens = false;
    for (size_t i = 0; i < publisher->outbox_count; i++)
        listens = listens || surroundings->declared->outboxes[i].wake != WAKE_POLL;
    if (listens && publisher->settings->listen.enabled)
        publisher->listener =
            listener_new(surroundings->loop, &publisher->settings->listen, surroundings->database,
                         surroundings->pool, &publisher->slots->doorbell, &EVENTS, publisher);
    core_start(publisher->core, drain);
}

void publisher_wake(struct publisher *publisher)
{
    core_look_around(publisher->core);
}

void publisher_stop(struct publisher *publisher, uint64_t grace_ms)
{
    core_stop(publisher->core, grace_ms);
}

void publisher_free(struct publisher *publisher)
{
    listener_free(publisher->listener);
    sinks_free(&publisher->sinks);
    core_free(publisher->core);
    for (size_t i = 0; i <= publisher->outbox_count; i++) {
        if (publisher->slots[i].store)
            store_free(publisher->slots[i].store);
        finisher_free(publisher->slots[i].finisher);
        timer_free(publisher->slots[i].timer);
    }
    database_free(&publisher->database);
    free(publisher->slots);
    free(publisher);
}

struct publisher_health publisher_health(const struct publisher *publisher)
{
    struct publisher_health health = {
        .listens = publisher->listener != NULL,
        .hears = listener_hears(publisher->listener),
        .listen_reconnects = listener_reconnects(publisher->listener),
        .window_used = core_window_used(publisher->core),
    };
    for (int kind = 0; kind < SINK_KINDS; kind++)
        health.sinks[kind] = sinks_reach(&publisher->sinks, (enum sink_kind)kind);
    return health;
}

const struct outbox_stats *publisher_stats(const struct publisher *publisher, size_t index)
{
    return core_stats(publisher->core, index);
}
