#include "sim/sidecar.h"

#include "sim/broker.h"
#include "sim/carrier.h"
#include "sim/database.h"

#include <inttypes.h>

#define GRACE_MS 10000

static struct sidecar *sidecar_of(struct host *host)
{
    return (struct sidecar *)host;
}

static uint64_t now_us(struct host *host)
{
    (void)host;
    return world_now();
}

static uint64_t random_number(struct host *host)
{
    (void)host;
    return draw_bits();
}

static void on_alarm(void *data)
{
    struct alarm *alarm = data;
    if (alarm->when > world_now() / MS)
        return;
    alarm->when = NEVER;
    core_alarm(alarm->sidecar->core, alarm->number);
}

static void set_alarm(struct host *host, size_t number, uint64_t when)
{
    struct alarm *alarm = &sidecar_of(host)->alarms[number];
    if (when >= alarm->when)
        return;
    alarm->when = when;
    world_after(when * MS > world_now() ? when * MS - world_now() : 5, &alarm->sidecar->actor,
                on_alarm, alarm);
}

static enum hearing hearing(struct host *host)
{
    return sidecar_of(host)->hears ? HEARING_RINGS : HEARING_NOTHING;
}

bool bell_is_armed(int table)
{
    for (size_t i = 0; i < model.sidecar_count; i++)
        if (!model.sidecars[i]->actor.dead && model.sidecars[i]->bells[table].armed)
            return true;
    return false;
}

/* The lock can be had only if no silent writer is open. */
static void on_bell_tried(void *data)
{
    struct sim_bell *bell = data;
    const struct model_table *table = &model.tables[bell->table];
    bool armed = bell->wanted && bell->sidecar->hears && !bell_is_armed(bell->table);
    for (int i = 0; i < table->row_count; i++)
        if (table->rows[i].state == ROW_UNCOMMITTED && !event_of(&table->rows[i])->rings)
            armed = false;
    bell->trying = false;
    bell->armed = armed;
    core_bell_answered(bell->sidecar->core, (size_t)bell->table, armed);
}

static bool want_bell(struct host *host, size_t outbox, unsigned table, bool tries)
{
    struct sim_bell *bell = &sidecar_of(host)->bells[outbox];
    bell->wanted = table != 0;
    bell->may_try = bell->may_try || tries;
    bell->armed = bell->armed && bell->wanted;
    if (bell->wanted && !bell->armed && bell->may_try && !bell->trying) {
        bell->may_try = false;
        bell->trying = true;
        world_after(draw_between(50, 500), &bell->sidecar->actor, on_bell_tried, bell);
    }
    return bell->armed;
}

static void on_rung(void *data)
{
    struct sim_bell *bell = data;
    core_rung(bell->sidecar->core, (unsigned)bell->table + 1);
}

static void on_lease_released(void *sidecar)
{
    core_lease_released(((struct sidecar *)sidecar)->core);
}

void notify_sidecars(int table)
{
    for (size_t i = 0; i < model.sidecar_count; i++) {
        struct sidecar *sidecar = model.sidecars[i];
        if (sidecar->actor.dead || !sidecar->hears)
            continue;
        if (table < 0)
            world_after(100, &sidecar->actor, on_lease_released, sidecar);
        else
            world_after(100, &sidecar->actor, on_rung, &sidecar->bells[table]);
    }
}

static void on_hearing(void *data)
{
    struct sidecar *sidecar = data;
    sidecar->hears = true;
    core_look_around(sidecar->core);
}

static void on_deaf(void *data)
{
    struct sidecar *sidecar = data;
    for (int table = 0; table < model.table_count; table++)
        core_bell_answered(sidecar->core, (size_t)table, false);
    core_look_around(sidecar->core);
}

void sidecar_deafen(struct sidecar *sidecar, uint64_t duration)
{
    if (!sidecar->hears)
        return;
    sidecar->hears = false;
    for (int table = 0; table < model.table_count; table++)
        sidecar->bells[table].armed = false;
    world_after(0, &sidecar->actor, on_deaf, sidecar);
    world_after(duration, &sidecar->actor, on_hearing, sidecar);
}

static void outdated(struct host *host)
{
    (void)host;
    trace("asks for a migration");
}

static void finished(struct host *host, const struct error *error)
{
    struct sidecar *sidecar = sidecar_of(host);
    if (sidecar->drains_events < 0)
        fail("a sidecar that does not drain has finished: %s", error ? error->message : "");
    trace("has drained%s%s", error ? ": " : "", error ? error->message : "");
    /* A crash of the database may have made finished rows pending again, so arrival is the test. */
    for (int i = 0; i < sidecar->drains_events && !error; i++) {
        const struct event *event = &model.events[i];
        if (event->committed_at && event->committed_at < sidecar->started_at && !event->withdrawn &&
            !event->arrived)
            fail("a drain has ended well without row %" PRId64 " of table %d", event->id,
                 event->table);
    }
    sidecar_stop(sidecar);
}

static void on_stopped(void *data)
{
    struct sidecar *sidecar = data;
    if (core_window_used(sidecar->core))
        fail("a sidecar has stopped with %zu bytes of its window in use",
             core_window_used(sidecar->core));
    core_free(sidecar->core);
    sidecar_kill(sidecar, "it has stopped");
}

static void stopped(struct host *host)
{
    world_after(0, &sidecar_of(host)->actor, on_stopped, host);
}

void sidecar_kill(struct sidecar *sidecar, const char *why)
{
    trace("%s ends: %s", sidecar->actor.name, why);
    sidecar->actor.dead = true;
}

static void on_grace_over(void *sidecar)
{
    sidecar_kill(sidecar, "its grace is over");
}

static void on_told_to_stop(void *data)
{
    struct sidecar *sidecar = data;
    core_stop(sidecar->core, GRACE_MS);
    world_after(GRACE_MS * MS, &sidecar->actor, on_grace_over, sidecar);
}

void sidecar_stop(struct sidecar *sidecar)
{
    if (!sidecar->stopping)
        world_after(0, &sidecar->actor, on_told_to_stop, sidecar);
    sidecar->stopping = true;
}

size_t sidecars_alive(void)
{
    size_t alive = 0;
    for (size_t i = 0; i < model.sidecar_count; i++)
        alive += !model.sidecars[i]->actor.dead && !model.sidecars[i]->stopping &&
                 model.sidecars[i]->drains_events < 0;
    return alive;
}

static void on_told_to_reload(void *data)
{
    struct sim_bell *bell = data;
    if (!bell->sidecar->stopping)
        core_retire(bell->sidecar->core, (size_t)bell->table, GRACE_MS);
}

void sidecar_reload(struct sidecar *sidecar, int table)
{
    trace("%s reloads table %d", sidecar->actor.name, table);
    if (sidecar->drains_events < 0)
        world_after(MS, &sidecar->actor, on_told_to_reload, &sidecar->bells[table]);
}

static void add_outbox(struct sidecar *sidecar, size_t table)
{
    /* A deployment may change the mode, so each kind of owner has to follow each other kind. */
    if (!model.strictly_once)
        sidecar->settings[table].delivery = (int)PICK(
            DELIVERY_AT_LEAST_ONCE, DELIVERY_AT_LEAST_ONCE, DELIVERY_AUTO, DELIVERY_EXACTLY_ONCE);
    core_add(sidecar->core, table, &sidecar->outboxes[table]);
    core_admit(sidecar->core, table);
}

static void retired(struct host *host, size_t table, const struct outbox_stats *stats)
{
    (void)stats;
    trace("has retired table %zu", table);
    add_outbox(sidecar_of(host), table);
}

static struct core_outbox equip(struct sidecar *sidecar, int table)
{
    struct outbox_settings *settings = &sidecar->settings[table];
    *settings = model.settings[table];
    sidecar->bells[table] = (struct sim_bell){sidecar, table};
    sim_store_init(&sidecar->stores[table], sidecar, table);
    sim_sink_init(&sidecar->sinks[table], sidecar, table);
    if (settings->sink != SINK_KAFKA)
        return (struct core_outbox){
            settings, &sidecar->stores[table].store, sim_carrier_new(sidecar, table),
            settings->dead_letter_topic ? sim_carrier_new(sidecar, table) : NULL};
    if (settings->dead_letter_topic)
        sim_sink_init(&sidecar->letter_sinks[table], sidecar, table);
    return (struct core_outbox){
        settings, &sidecar->stores[table].store, &sidecar->sinks[table].sink,
        settings->dead_letter_topic ? &sidecar->letter_sinks[table].sink : NULL};
}

static void on_started(void *data)
{
    struct sidecar *sidecar = data;
    core_start(sidecar->core, sidecar->drains_events >= 0);
}

struct sidecar *sidecar_start(bool drain)
{
    if (model.sidecar_count == MAX_SIDECARS)
        return NULL;
    struct sidecar *sidecar = world_allocate(sizeof *sidecar);
    sidecar->host = (struct host){now_us,   random_number, set_alarm, hearing, want_bell,
                                  outdated, finished,      stopped,   retired};
    sidecar->drains_events = drain ? model.event_count : -1;
    sidecar->started_at = world_now();
    snprintf(sidecar->actor.name, sizeof sidecar->actor.name, "s%u",
             (unsigned)model.sidecar_count % MAX_SIDECARS);
    model.sidecars[model.sidecar_count++] = sidecar;
    trace("%s starts%s", sidecar->actor.name, drain ? " to drain" : "");
    sim_roster_init(sidecar);
    for (int table = 0; table < model.table_count; table++)
        sidecar->outboxes[table] = equip(sidecar, table);
    for (size_t i = 0; i <= TABLES; i++)
        sidecar->alarms[i] = (struct alarm){sidecar, i, NEVER};
    /* The core only passes its log on, to functions that the simulator replaces. */
    sidecar->core = core_new(&(struct core_setup){.host = &sidecar->host,
                                                  .roster = &sidecar->roster,
                                                  .log = (struct log *)sidecar,
                                                  .window_size = model.window_size,
                                                  .batch_size = model.batch_size,
                                                  .heartbeat_alarm = TABLES});
    core_expect(sidecar->core, (size_t)model.table_count);
    for (int table = 0; table < model.table_count; table++)
        add_outbox(sidecar, (size_t)table);
    world_after(0, &sidecar->actor, on_started, sidecar);
    if (model.has_bells)
        world_after(draw_between(MS, 20 * MS), &sidecar->actor, on_hearing, sidecar);
    return sidecar;
}
