#include "publisher/core/core.h"

#include "publisher/core/heartbeat.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

enum phase { IDLE, RUNNING, DRAINING, DRAINED, STOPPING, LEAVING };

static const struct state_rule PHASES[] = {
    [IDLE] = {"idle", STATE_TO(RUNNING) | STATE_TO(DRAINING) | STATE_TO(STOPPING)},
    [RUNNING] = {"running", STATE_TO(STOPPING)},
    [DRAINING] = {"draining", STATE_TO(DRAINED) | STATE_TO(STOPPING)},
    [DRAINED] = {"drained", STATE_TO(STOPPING)},
    [STOPPING] = {"stopping", STATE_TO(LEAVING)},
    [LEAVING] = {"leaving", 0},
};

struct core {
    struct commons commons;
    enum phase phase;
    uint64_t began_at;
    struct outboxes outboxes;
    struct heartbeat *heartbeat; /* NULL until it starts. */
    struct store_call leave;
};

static void move(struct core *core, enum phase phase, const char *reason)
{
    core->phase = state_move(PHASES, core->phase, phase, core->commons.log, "publisher", reason);
}

struct core *core_new(const struct core_setup *setup)
{
    struct core *core = memory_zeroed(1, sizeof *core);
    *core = (struct core){.commons = {.host = setup->host,
                                      .roster = setup->roster,
                                      .log = setup->log,
                                      .batch_size = setup->batch_size,
                                      .heartbeat_alarm = setup->heartbeat_alarm,
                                      .window.size = setup->window_size},
                          .began_at = setup->host->now_us(setup->host) / 1000};
    return core;
}

void core_free(struct core *core)
{
    if (core->heartbeat)
        heartbeat_free(core->heartbeat);
    for (size_t i = 0; i < core->outboxes.count; i++)
        if (core->outboxes.items[i])
            outbox_free(core->outboxes.items[i]);
    free(core->outboxes.items);
    free(core);
}

void core_expect(struct core *core, size_t outboxes)
{
    core->commons.outbox_count = core->commons.ringing.outboxes = outboxes;
}

void core_add(struct core *core, size_t outbox, const struct core_outbox *given)
{
    struct outboxes *outboxes = &core->outboxes;
    if (outbox == outboxes->count)
        *APPEND(outboxes->items, outboxes->count) = NULL;
    INVARIANT(core->phase <= RUNNING && outbox < outboxes->count && !outboxes->items[outbox]);
    struct outbox_stats none = {.batch_rows.bounds = HISTOGRAM_ROWS,
                                .delay.bounds = HISTOGRAM_SECONDS};
    outboxes->items[outbox] = outbox_new(
        &(struct context){.commons = &core->commons,
                          .index = outbox,
                          .name = given->settings->queue.display,
                          .log = core->commons.log,
                          .settings = given->settings,
                          .store = given->store,
                          .sink = given->sink,
                          .letter_sink = given->letter_sink,
                          .rota = rota_for(outbox, core->commons.outbox_count, core->began_at),
                          .stats = given->stats ? *given->stats : none});
}

void core_admit(struct core *core, size_t outbox)
{
    outbox_admit(core->outboxes.items[outbox]);
}

void core_retire(struct core *core, size_t outbox, uint64_t grace_ms)
{
    INVARIANT(core->phase == RUNNING);
    outbox_stop(core->outboxes.items[outbox], grace_ms);
}

void core_look_around(struct core *core)
{
    commons_beat_soon(&core->commons);
    for (size_t i = 0; i < core->outboxes.count; i++)
        if (core->outboxes.items[i])
            context_wake(outbox_context(core->outboxes.items[i]));
}

void core_start(struct core *core, bool drain)
{
    move(core, drain ? DRAINING : RUNNING, "it has been started");
    core->heartbeat = heartbeat_new(&core->commons, &core->outboxes);
    for (size_t i = 0; i < core->outboxes.count && drain; i++)
        outbox_begin_drain(core->outboxes.items[i]);
    core_look_around(core);
}

void core_stop(struct core *core, uint64_t grace_ms)
{
    move(core, STOPPING, "it has been told to stop");
    for (size_t i = 0; i < core->outboxes.count; i++)
        if (core->outboxes.items[i])
            outbox_stop(core->outboxes.items[i], grace_ms);
    /* There may be no outbox to be woken. */
    core->commons.host->set_alarm(core->commons.host, core->commons.heartbeat_alarm, 0);
}

static void on_left(struct store_call *call)
{
    struct host *host = ((struct core *)call->owner)->commons.host;
    host->stopped(host);
}

static void review_stop(struct core *core)
{
    struct roster *roster = core->commons.roster;
    for (size_t i = 0; i < core->outboxes.count; i++)
        if (core->outboxes.items[i] && !outbox_has_stopped(core->outboxes.items[i]))
            return;
    move(core, LEAVING, "it holds no lease");
    core->leave = (struct store_call){.done = on_left, .owner = core};
    /* The others may have left a lease alone because this sidecar still seemed fit to take it. */
    if (core->heartbeat && core->outboxes.count && !roster->is_away(roster))
        roster->leave(roster, &core->leave);
    else
        on_left(&core->leave);
}

static void review_drain(struct core *core)
{
    struct outbox *const *outboxes = core->outboxes.items;
    for (size_t i = 0; i < core->outboxes.count; i++)
        if (outbox_is_admitted(outboxes[i]) && outbox_drain_state(outboxes[i]) == DRAIN_RUNNING)
            return;
    struct buffer stuck = {0};
    for (size_t i = 0; i < core->outboxes.count; i++) {
        if (outbox_drain_state(outboxes[i]) != DRAIN_STUCK)
            continue;
        buffer_separate(&stuck, ", ");
        buffer_add_text(&stuck, outbox_context(outboxes[i])->name);
    }
    struct error error;
    error_set(&error, ERROR_FATAL, "rows that need a person are left in %s", buffer_text(&stuck));
    error_hint(&error, "pgcrier status says why, and pgcrier quarantine list shows them");
    move(core, DRAINED, "no more rows can go");
    core->commons.host->finished(core->commons.host, stuck.size ? &error : NULL);
    buffer_free(&stuck);
}

static void remove_outbox(struct core *core, size_t index)
{
    struct outbox *outbox = core->outboxes.items[index];
    struct outbox_stats stats = outbox_context(outbox)->stats;
    INVARIANT(!outbox_context(outbox)->charged && !context_is_in_line(outbox_context(outbox)));
    outbox_free(outbox);
    core->outboxes.items[index] = NULL;
    /* The others must learn that this sidecar does not want it. */
    commons_beat_soon(&core->commons);
    core->commons.host->retired(core->commons.host, index, &stats);
}

void core_alarm(struct core *core, size_t alarm)
{
    if (core->phase == IDLE || core->phase == LEAVING)
        return;
    bool is_heartbeat = alarm == core->commons.heartbeat_alarm;
    struct outbox *outbox = is_heartbeat ? NULL : core->outboxes.items[alarm];
    if (is_heartbeat && core->heartbeat)
        heartbeat_advance(core->heartbeat);
    if (outbox)
        outbox_advance(outbox);
    if (core->phase == STOPPING)
        review_stop(core);
    else if (core->phase == DRAINING)
        review_drain(core);
    else if (outbox && outbox_has_stopped(outbox))
        remove_outbox(core, alarm);
}

void core_lease_released(struct core *core)
{
    commons_beat_soon(&core->commons);
}

void core_sink_changed(struct core *core, size_t outbox)
{
    if (core->outboxes.items[outbox])
        outbox_sink_changed(core->outboxes.items[outbox]);
}

void core_rung(struct core *core, unsigned table)
{
    uint64_t now = core->commons.host->now_us(core->commons.host) / 1000;
    bool pressing = ringing_heard(&core->commons.ringing, now);
    for (size_t i = 0; i < core->outboxes.count; i++)
        if (core->outboxes.items[i])
            outbox_rung(core->outboxes.items[i], table, pressing, now);
}

void core_bell_answered(struct core *core, size_t outbox, bool armed)
{
    if (core->outboxes.items[outbox])
        outbox_bell_answered(core->outboxes.items[outbox], armed);
}

const struct outbox_stats *core_stats(const struct core *core, size_t outbox)
{
    return &outbox_context(core->outboxes.items[outbox])->stats;
}

size_t core_window_used(const struct core *core)
{
    return core->commons.window.used;
}
