#include "publisher/core/core.h"

#include "publisher/core/heartbeat.h"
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
    struct orders orders;
    struct outbox **outboxes;
    bool *sinks_ready; /* As each was when it last changed. */
    size_t count;
    const bool *admitted;
    struct heartbeat *heartbeat; /* NULL until it starts. */
    struct store_call leave;
};

static void move(struct core *core, enum phase phase, const char *reason)
{
    core->phase = state_move(PHASES, core->phase, phase, core->commons.log, "publisher", reason);
}

static bool is_admitted(const struct core *core, size_t outbox)
{
    return !core->admitted || core->admitted[outbox];
}

struct core *core_new(const struct core_setup *setup)
{
    size_t count = setup->outbox_count;
    struct core *core = memory_zeroed(1, sizeof *core);
    *core = (struct core){.commons = {.host = setup->host,
                                      .roster = setup->roster,
                                      .log = setup->log,
                                      .batch_size = setup->batch_size,
                                      .outbox_count = count,
                                      .heartbeat_alarm = count,
                                      .ringing.outboxes = count,
                                      .window.size = setup->window_size},
                          .outboxes = memory_zeroed(count, sizeof(struct outbox *)),
                          .sinks_ready = memory_zeroed(count, sizeof(bool)),
                          .count = count,
                          .admitted = setup->admitted};
    uint64_t now = setup->host->now_us(setup->host) / 1000;
    for (size_t i = 0; i < count; i++) {
        const struct core_outbox *given = &setup->outboxes[i];
        core->outboxes[i] = outbox_new(&(struct context){.commons = &core->commons,
                                                         .index = i,
                                                         .name = given->settings->queue.display,
                                                         .log = setup->log,
                                                         .settings = given->settings,
                                                         .store = given->store,
                                                         .sink = given->sink,
                                                         .letter_sink = given->letter_sink,
                                                         .rota = rota_for(i, count, now)},
                                       &core->orders);
    }
    return core;
}

void core_free(struct core *core)
{
    if (core->heartbeat)
        heartbeat_free(core->heartbeat);
    for (size_t i = 0; i < core->count; i++)
        outbox_free(core->outboxes[i]);
    free(core->outboxes);
    free(core->sinks_ready);
    free(core);
}

void core_look_around(struct core *core)
{
    commons_beat_soon(&core->commons);
    for (size_t i = 0; i < core->count; i++)
        context_wake(outbox_context(core->outboxes[i]));
}

void core_start(struct core *core, bool drain)
{
    move(core, drain ? DRAINING : RUNNING, "it has been started");
    core->heartbeat = heartbeat_new(&core->commons, core->outboxes, core->count, core->admitted);
    for (size_t i = 0; i < core->count && drain; i++)
        outbox_begin_drain(core->outboxes[i]);
    core_look_around(core);
}

void core_stop(struct core *core, uint64_t grace_ms)
{
    uint64_t now = core->commons.host->now_us(core->commons.host) / 1000;
    move(core, STOPPING, "it has been told to stop");
    core->orders = (struct orders){.stopping = true,
                                   .last_read_at = now + grace_ms * 4 / 10,
                                   .abort_at = now + grace_ms * 7 / 10};
    for (size_t i = 0; i < core->count; i++)
        context_wake(outbox_context(core->outboxes[i]));
}

static void on_left(struct store_call *call)
{
    struct host *host = ((struct core *)call->owner)->commons.host;
    host->stopped(host);
}

static void review_stop(struct core *core)
{
    struct roster *roster = core->commons.roster;
    for (size_t i = 0; i < core->count; i++)
        if (!outbox_is_at_rest(core->outboxes[i]))
            return;
    move(core, LEAVING, "it holds no lease");
    core->leave = (struct store_call){.done = on_left, .owner = core};
    /* The others may have left a lease alone because this sidecar still seemed fit to take it. */
    if (core->heartbeat && !roster->is_away(roster))
        roster->leave(roster, &core->leave);
    else
        on_left(&core->leave);
}

static void review_drain(struct core *core)
{
    for (size_t i = 0; i < core->count; i++)
        if (is_admitted(core, i) && outbox_drain_state(core->outboxes[i]) == DRAIN_RUNNING)
            return;
    struct buffer stuck = {0};
    for (size_t i = 0; i < core->count; i++) {
        if (outbox_drain_state(core->outboxes[i]) != DRAIN_STUCK)
            continue;
        buffer_separate(&stuck, ", ");
        buffer_add_text(&stuck, outbox_context(core->outboxes[i])->name);
    }
    struct error error;
    error_set(&error, ERROR_FATAL, "rows that need a person are left in %s", buffer_text(&stuck));
    error_hint(&error, "pgcrier status says why, and pgcrier quarantine list shows them");
    move(core, DRAINED, "no more rows can go");
    core->commons.host->finished(core->commons.host, stuck.size ? &error : NULL);
    buffer_free(&stuck);
}

void core_alarm(struct core *core, size_t alarm)
{
    if (core->phase == IDLE || core->phase == LEAVING)
        return;
    if (alarm == core->commons.heartbeat_alarm) {
        if (core->heartbeat)
            heartbeat_advance(core->heartbeat);
        return;
    }
    if (is_admitted(core, alarm))
        outbox_advance(core->outboxes[alarm]);
    if (core->phase == STOPPING)
        review_stop(core);
    else if (core->phase == DRAINING)
        review_drain(core);
}

void core_lease_released(struct core *core)
{
    commons_beat_soon(&core->commons);
}

void core_sink_changed(struct core *core, size_t outbox)
{
    struct sink *sink = outbox_context(core->outboxes[outbox])->sink;
    bool ready = sink->type->status(sink).ready;
    if (ready != core->sinks_ready[outbox])
        commons_beat_soon(&core->commons);
    core->sinks_ready[outbox] = ready;
    outbox_sink_changed(core->outboxes[outbox]);
}

void core_rung(struct core *core, unsigned table)
{
    uint64_t now = core->commons.host->now_us(core->commons.host) / 1000;
    bool pressing = ringing_heard(&core->commons.ringing, now);
    for (size_t i = 0; i < core->count; i++)
        outbox_rung(core->outboxes[i], table, pressing, now);
}

void core_bell_answered(struct core *core, size_t outbox, bool armed)
{
    outbox_bell_answered(core->outboxes[outbox], armed);
}

const struct outbox_stats *core_stats(const struct core *core, size_t outbox)
{
    return &outbox_context(core->outboxes[outbox])->stats;
}

size_t core_window_used(const struct core *core)
{
    return core->commons.window.used;
}
