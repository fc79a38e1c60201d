#include "sim/run.h"

#include "sim/mishaps.h"
#include "sim/receipts.h"
#include "sim/sidecar.h"

#include <inttypes.h>

#define WATCH_EVERY (500 * MS)
/* The promises: a stall is reported within a minute, and a healthy row arrives within 2 s. */
#define REPORTED_WITHIN (60 * SECOND)
#define HEALTHY_WITHIN (2 * SECOND)
/* As in pgcrier.health(). */
#define UNPROVED_FOR (25 * SECOND)
/* Once the faults have ended, and what was frozen or hanging has had time to come back. */
#define RESUMES_WITHIN (90 * SECOND)
#define STOPS_WITHIN (5 * SECOND)

struct script {
    /* Only faults that concern one row, one topic or the second table, so the rest must flow. */
    bool local;
    uint64_t writing; /* How long writers and new faults go on. */
    uint64_t longest; /* How long a fault can last. */
    uint64_t defect_odds;
    size_t sidecars;
};

static struct outbox_settings draw_settings(int table, bool local)
{
    static char names[TABLES][8] = {"table 0", "table 1"};
    return (struct outbox_settings){.queue.display = names[table],
                                    .topic = once_in(4) ? TOPIC_NAMES[table * TOPICS] : NULL,
                                    .delivery = DELIVERY_EXACTLY_ONCE,
                                    .retention_ms = once_in(4) ? 20000 : DURATION_FOREVER,
                                    .poll_interval_ms = PICK(500, 5000, 5000),
                                    .quick_poll_interval_ms = local ? 100 : 400,
                                    .lease_ms = PICK(2000, 10000),
                                    .max_attempts = PICK(1, 3),
                                    .retry_delay_ms = PICK(20, 300),
                                    .dead_letter_topic = once_in(4) ? "dead" : NULL};
}

static struct script draw_script(void)
{
    struct script script = {.local = once_in(6)};
    script.writing = draw_between(200 * MS, 3 * SECOND);
    script.longest = once_in(16)    ? 80 * SECOND
                     : script.local ? 3 * SECOND
                                    : PICK(300 * MS, 3 * SECOND);
    script.defect_odds = PICK(0, 0, 20, 3);
    script.sidecars = script.local ? 1 : draw_between(1, 3);

    memset(&model, 0, sizeof model);
    model.table_count = script.local || once_in(2) ? 2 : 1;
    model.window_size = PICK(100000, 1000000, 16000000);
    model.batch_size = PICK(1, 3, 8, 4096);
    model.has_floor = !once_in(4);
    model.has_bells = !once_in(8);
    model.forecasts = once_in(2);
    model.strictly_once = once_in(2);
    model.may_crash = !script.local && once_in(3);
    model.crash_odds = model.may_crash ? PICK(0, 4) : 0;
    model.has_standby = once_in(6);
    model.fault_odds = script.local ? 0 : PICK(0, 100, 25, 8);
    model.delay_odds = script.local ? 0 : PICK(0, 100, 15);
    for (int i = 0; i < model.table_count; i++) {
        model.settings[i] = draw_settings(i, script.local);
        if (!model.strictly_once && once_in(2))
            model.settings[i].sink = (int)PICK(SINK_WEBHOOK, SINK_NATS, SINK_RABBITMQ);
        model.tables[i].schedule_at = once_in(6) ? world_now() + draw(script.writing) : NEVER;
        model.tables[i].has_receipts = !once_in(3);
        model.topics[i * TOPICS + 1].compacted = once_in(5);
    }
    return script;
}

static void on_writer(void *data)
{
    const struct script *script = data;
    write_rows(script->defect_odds, script->local);
}

static void on_mishap(void *data)
{
    const struct script *script = data;
    (script->local ? cause_local_mishap : cause_any_mishap)(script->longest);
}

/* Whether it is pending, and no failure of its own or of its key says why. */
static bool is_unexplained(const struct model_table *table, const struct model_row *row)
{
    return row->state == ROW_PENDING && !row->failed && !row_is_held(table, row);
}

static bool status_is_ok(const struct model_table *table)
{
    return table->owner && !table->owner->actor.dead && table->expires_at > world_now() &&
           !table->troubled && !table->paused && world_now() >= model.database_down_until &&
           (!table->unproved_since || world_now() < table->unproved_since + UNPROVED_FOR);
}

static void watch_row(const struct model_table *table, const struct model_row *row)
{
    struct event *event = event_of(row);
    bool stuck = row->state == ROW_PENDING && is_unexplained(table, row);
    /* Nothing can know of a hidden row while the audit fails. That failure is logged. */
    if (row_is_hidden(table, row) && model.afflictions[event->table].until > world_now())
        stuck = false;
    if (!stuck || !status_is_ok(table))
        event->unexplained_since = 0;
    else if (!event->unexplained_since)
        event->unexplained_since = world_now();
    if (!event->unexplained_since)
        return;
    if (world_now() > event->unexplained_since + REPORTED_WITHIN)
        fail("silent stall: row %" PRId64 " of table %d has waited a minute while status said ok",
             event->id, event->table);
}

/* A row that was ever behind a failure has an excuse for being late. */
static void watch_health(const struct model_table *table, const struct model_row *row)
{
    struct event *event = event_of(row);
    if (row->state == ROW_PENDING && (row->failed || row_is_held(table, row)))
        event->excused = true;
    if (row->state == ROW_PENDING && !event->excused && !event->arrived && event->defect == SOUND &&
        event->topic < TOPICS - 1 && world_now() > event->committed_at + HEALTHY_WITHIN)
        fail("held up: healthy row %" PRId64 " of table 0 has not arrived in time", event->id);
}

/* Checks the promises about time, and restarts sidecars as a supervisor would. */
static void on_watch(void *data)
{
    const struct script *script = data;
    for (int i = 0; i < model.table_count; i++) {
        const struct model_table *table = &model.tables[i];
        for (int row = 0; row < table->row_count; row++) {
            watch_row(table, &table->rows[row]);
            if (script->local && i == 0)
                watch_health(table, &table->rows[row]);
        }
    }
    if (sidecars_alive() < script->sidecars)
        sidecar_start(false);
    world_after(WATCH_EVERY, NULL, on_watch, data);
}

/* Why the outboxes have not come to rest, or NULL. Rows with defects may stay unless `mended`. */
static const char *find_unrest(bool mended)
{
    for (int i = 0; i < model.table_count; i++) {
        const struct model_table *table = &model.tables[i];
        for (const struct model_row *row = table->rows; row < table->rows + table->row_count;
             row++) {
            bool quarantined = row->failed && row->next_try_at == NEVER && !row->delivered;
            if (row->state == ROW_UNCOMMITTED || is_unexplained(table, row))
                return "a row is pending";
            if (row->failed &&
                (mended || !(quarantined || row->delivered || row_is_held(table, row))))
                return "a failed row is left";
            if (quarantined && model.settings[i].dead_letter_topic && !row->announced)
                return "a quarantined row is not announced";
        }
        if (table->claim_count)
            return "a claim is open";
        if (!status_is_ok(table))
            return "status is not ok";
        if (table->schedule_at != NEVER)
            return "a schedule has not fired";
    }
    return NULL;
}

static void await_rest(bool mended, uint64_t from)
{
    uint64_t deadline = (from > world_now() ? from : world_now()) + RESUMES_WITHIN;
    for (uint64_t step = 50 * MS; find_unrest(mended); step += step < SECOND ? step : 0) {
        if (world_now() > deadline)
            fail("no recovery: the faults have ended, and %s", find_unrest(mended));
        world_run(step);
        /* A row that was on its way when the others were mended may fail once more. */
        if (mended)
            mend_rows();
    }
}

static void stop_all(struct script *script)
{
    script->sidecars = 0;
    for (size_t i = 0; i < model.sidecar_count; i++)
        sidecar_stop(model.sidecars[i]);
    for (uint64_t began = world_now();; world_run(100 * MS)) {
        bool alive = false;
        for (size_t i = 0; i < model.sidecar_count; i++)
            alive = alive || (!model.sidecars[i]->actor.dead &&
                              model.sidecars[i]->actor.frozen_until < began);
        if (!alive)
            return;
        if (world_now() > began + STOPS_WITHIN && script->longest < STOPS_WITHIN &&
            !model.has_been_mute)
            fail("an idle sidecar does not stop");
        if (world_now() > began + STOPS_WITHIN)
            return;
    }
}

void run_seed(uint64_t seed, bool tracing, struct tally *tally)
{
    world_begin(seed, tracing);
    struct script script = draw_script();
    trace("%d tables, batches of %zu, a window of %zu, %s", model.table_count, model.batch_size,
          model.window_size, model.strictly_once ? "exactly once" : "any mode of delivery");
    for (size_t i = 0; i < script.sidecars; i++)
        sidecar_start(false);
    world_after(WATCH_EVERY, NULL, on_watch, &script);
    for (uint64_t count = draw_between(3, 20); count > 0; count--)
        world_after(draw(script.writing), NULL, on_writer, &script);
    for (uint64_t count = draw(script.local ? 3 : 7); count > 0; count--)
        world_after(draw(script.writing), NULL, on_mishap, &script);
    world_run(script.writing);
    uint64_t calm_at = world_now() + script.longest;
    model.fault_odds = model.delay_odds = model.crash_odds = 0;
    world_run(script.longest > 10 * SECOND || script.local ? script.longest : draw(script.longest));

    end_mishaps();
    await_rest(false, calm_at);
    mend_rows();
    await_rest(true, calm_at);
    for (int i = 0; i < model.event_count; i++)
        if (!model.events[i].withdrawn && !model.events[i].arrived)
            fail("lost: row %" PRId64 " of table %d never arrived", model.events[i].id,
                 model.events[i].table);
    stop_all(&script);

    tally->runs++;
    tally->events += (uint64_t)model.event_count;
    tally->sidecars += model.sidecar_count;
    tally->virtual_seconds += world_now() / SECOND;
}
