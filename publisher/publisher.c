/* Puts the core on the loop: it gives it alarms, doorbells, and a store and a sink for each outbox.
 */
#include "publisher/publisher.h"

#include "publisher/core/core.h"
#include "publisher/sink/finisher.h"
#include "publisher/store/store.h"
#include "runtime/random.h"

#include <uthash.h>

#define HEARTBEAT_ALARM SIZE_MAX

/* The place of one table, under one set of settings after another. Its doorbell may be part of an
 * open request at any time, so a slot is never freed, and is used again for a later table. */
struct slot {
    struct doorbell doorbell; /* It comes first, so that its callback finds the slot. */
    struct publisher *publisher;
    size_t index; /* In the core. */
    struct timer *timer;
    struct outbox_settings settings;
    struct store *store; /* NULL while the slot is free. */
    struct sink *sink, *letter_sink;
    struct finisher *finisher;
    bool retiring;
    size_t declaration; /* The index of its table in the settings; SIZE_MAX if it has none. */
    UT_hash_handle hh;  /* By the table's name. */
};

struct publisher {
    struct host host; /* It comes first, so that the core's calls find the publisher. */
    const struct surroundings *surroundings;
    const struct publisher_settings *settings;
    const struct part_events *events;
    void *data;
    struct database database;
    struct sinks sinks;
    struct destination_setup sink_setup;
    struct listener *listener;
    struct core *core;
    struct timer *heartbeat_timer;
    struct slot **slots; /* By their indexes. */
    size_t slot_count;
    struct slot *taken;     /* By their tables. */
    struct slot **declared; /* By the declarations' indexes. */
    size_t retiring;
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
    struct publisher *publisher = (struct publisher *)host;
    timer_by(alarm == HEARTBEAT_ALARM ? publisher->heartbeat_timer : publisher->slots[alarm]->timer,
             when);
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
    struct doorbell *doorbell = &publisher->slots[outbox]->doorbell;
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

static void on_heartbeat_alarm(void *publisher)
{
    core_alarm(((struct publisher *)publisher)->core, HEARTBEAT_ALARM);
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
    core_look_around(((struct publisher *)publisher)->core);
}

static bool has_own_session(void *publisher)
{
    return listener_is_watched(((struct publisher *)publisher)->listener);
}

/* Puts the outbox of the slot's declaration into the core. */
static void equip(struct slot *slot, const struct outbox_stats *stats)
{
    struct publisher *publisher = slot->publisher;
    const struct surroundings *surroundings = publisher->surroundings;
    const struct outbox_settings *settings = &slot->settings;
    slot->settings = surroundings->declared->outboxes[slot->declaration];
    share_hold(settings->share);
    HASH_ADD_KEYPTR(hh, publisher->taken, settings->queue.sql, strlen(settings->queue.sql), slot);
    struct sink *sink = slot->sink =
        sinks_attach(&publisher->sinks, settings, on_sink_changed, slot);
    slot->finisher = finisher_wrap(&sink, settings, surroundings, on_sink_changed, slot);
    slot->letter_sink = settings->dead_letter_topic
                            ? sinks_attach(&publisher->sinks, settings, on_sink_changed, slot)
                            : NULL;
    slot->store = store_new(&publisher->database, settings, sink->abilities.max_record,
                            publisher->settings->purge_batch_size);
    core_add(publisher->core, slot->index,
             &(struct core_outbox){settings, slot->store, sink, slot->letter_sink, stats});
    if (surroundings->outboxes_admitted[slot->declaration])
        core_admit(publisher->core, slot->index);
}

static void vacate(struct slot *slot)
{
    struct publisher *publisher = slot->publisher;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table holds the slot
    HASH_DEL(publisher->taken, slot);
    sinks_detach(&publisher->sinks, &slot->settings, slot->sink);
    if (slot->letter_sink)
        sinks_detach(&publisher->sinks, &slot->settings, slot->letter_sink);
    finisher_free(slot->finisher);
    store_free(slot->store);
    slot->store = NULL;
    share_drop(slot->settings.share);
}

static void retired(struct host *host, size_t outbox, const struct outbox_stats *stats)
{
    struct publisher *publisher = (struct publisher *)host;
    struct slot *slot = publisher->slots[outbox];
    slot->retiring = false;
    publisher->retiring--;
    vacate(slot);
    if (slot->declaration != SIZE_MAX)
        equip(slot, stats);
    sinks_prune(&publisher->sinks, publisher->surroundings->declared);
    publisher->events->retired(publisher->data);
}

/* The search starts at `*from`, which it moves on. */
static struct slot *find_free_slot(struct publisher *publisher, size_t *from)
{
    while (*from < publisher->slot_count && publisher->slots[*from]->store)
        ++*from;
    if (*from < publisher->slot_count)
        return publisher->slots[*from];
    struct slot *slot = memory_zeroed(1, sizeof *slot);
    *slot = (struct slot){.doorbell.answered = on_doorbell_answered,
                          .publisher = publisher,
                          .index = *from,
                          .timer = timer_new(publisher->surroundings->loop, on_alarm, slot)};
    if (*from)
        publisher->slots[*from - 1]->doorbell.next = &slot->doorbell;
    *APPEND(publisher->slots, publisher->slot_count) = slot;
    return slot;
}

/* Gives each declared outbox the slot of its table, or else a free one. */
static void place_outboxes(struct publisher *publisher)
{
    const struct declared *declared = publisher->surroundings->declared;
    for (size_t i = 0; i < publisher->slot_count; i++)
        publisher->slots[i]->declaration = SIZE_MAX;
    free(publisher->declared);
    publisher->declared = memory_zeroed(declared->outbox_count, sizeof(struct slot *));
    core_expect(publisher->core, declared->outbox_count);
    for (size_t i = 0, from = 0; i < declared->outbox_count; i++) {
        struct slot *slot;
        HASH_FIND_STR(publisher->taken, declared->outboxes[i].queue.sql, slot);
        slot = publisher->declared[i] = slot ? slot : find_free_slot(publisher, &from);
        slot->declaration = i;
        if (!slot->store)
            equip(slot, NULL);
    }
}

static void listen_if_wanted(struct publisher *publisher)
{
    static const struct listener_events EVENTS = {on_rung, on_lease_released, on_listener_changed};
    const struct surroundings *surroundings = publisher->surroundings;
    bool listens = false;
    for (size_t i = 0; i < surroundings->declared->outbox_count; i++)
        listens = listens || surroundings->declared->outboxes[i].wake != WAKE_POLL;
    if (listens && publisher->settings->listen.enabled && !publisher->listener)
        publisher->listener =
            listener_new(surroundings->loop, &publisher->settings->listen, surroundings->database,
                         surroundings->pool, &publisher->slots[0]->doorbell, &EVENTS, publisher);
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
        .host = {now_us, draw, set_alarm, hearing, want_bell, outdated, finished, stopped, retired},
        .surroundings = surroundings,
        .settings = settings,
        .events = events,
        .data = data,
        .sinks = sinks,
        .sink_setup = setup,
        .heartbeat_timer = timer_new(surroundings->loop, on_heartbeat_alarm, publisher)};
    database_init(&publisher->database, surroundings, has_own_session, publisher);
    publisher->core = core_new(&(struct core_setup){.host = &publisher->host,
                                                    .roster = &publisher->database.roster,
                                                    .log = surroundings->log,
                                                    .window_size = settings->window_size,
                                                    .batch_size = settings->batch_size,
                                                    .heartbeat_alarm = HEARTBEAT_ALARM});
    place_outboxes(publisher);
    return publisher;
}

void publisher_start(struct publisher *publisher, bool drain)
{
    listen_if_wanted(publisher);
    core_start(publisher->core, drain);
}

void publisher_wake(struct publisher *publisher)
{
    const struct surroundings *surroundings = publisher->surroundings;
    for (size_t i = 0; i < surroundings->declared->outbox_count; i++)
        if (surroundings->outboxes_admitted[i] && !publisher->declared[i]->retiring)
            core_admit(publisher->core, publisher->declared[i]->index);
}

bool publisher_prepare(struct publisher *publisher, const struct declared *declared,
                       struct error *error)
{
    return sinks_prepare(&publisher->sinks, &publisher->sink_setup, declared, error);
}

void publisher_follow(struct publisher *publisher, uint64_t grace_ms)
{
    const struct declared *declared = publisher->surroundings->declared;
    place_outboxes(publisher);
    for (struct slot *slot = publisher->taken; slot; slot = slot->hh.next) {
        if (slot->retiring || (slot->declaration != SIZE_MAX &&
                               declared->outboxes[slot->declaration].share == slot->settings.share))
            continue;
        slot->retiring = true;
        publisher->retiring++;
        core_retire(publisher->core, slot->index, grace_ms);
    }
    sinks_prune(&publisher->sinks, declared);
    sinks_reread(&publisher->sinks);
    listen_if_wanted(publisher);
}

bool publisher_is_retiring(const struct publisher *publisher)
{
    return publisher->retiring > 0;
}

void publisher_stop(struct publisher *publisher, uint64_t grace_ms)
{
    core_stop(publisher->core, grace_ms);
}

void publisher_free(struct publisher *publisher)
{
    listener_free(publisher->listener);
    for (size_t i = publisher->slot_count; i-- > 0;)
        if (publisher->slots[i]->store)
            vacate(publisher->slots[i]);
    sinks_free(&publisher->sinks);
    core_free(publisher->core);
    for (size_t i = 0; i < publisher->slot_count; i++) {
        timer_free(publisher->slots[i]->timer);
        free(publisher->slots[i]);
    }
    timer_free(publisher->heartbeat_timer);
    database_free(&publisher->database);
    free(publisher->declared);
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
    return core_stats(publisher->core, publisher->declared[index]->index);
}
