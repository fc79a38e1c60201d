#include "publisher/core/outbox.h"

#include "publisher/core/bell.h"
#include "runtime/invariant.h"

struct orders {
    bool stopping;
    uint64_t last_read_at; /* While it stops, no read starts after this, */
    uint64_t abort_at;     /* and what the sink has not acknowledged by then is given up. */
};

struct outbox {
    struct context context;
    struct orders orders;
    struct heritage heritage;
    struct health *health;
    struct topics *topics;
    struct bypass bypass;
    struct bell bell;
    struct tenure *tenure; /* NULL while it stands by, or backs off. */
    struct drain *drain;   /* NULL unless the sidecar drains. */
    struct store_call release;
    bool admitted;
    bool has_seen_lease;
    bool sink_was_ready; /* When it last changed. */
};

struct outbox *outbox_new(const struct context *context)
{
    const struct outbox_settings *settings = context->settings;
    struct outbox *outbox = memory_zeroed(1, sizeof *outbox);
    outbox->context = *context;
    outbox->heritage =
        (struct heritage){.lease = lease_new(context->log, context->name, settings->lease_ms),
                          .sidecar = context_random(context),
                          .exactly_once = settings->delivery == DELIVERY_EXACTLY_ONCE &&
                                          context->sink->abilities.transactions,
                          .budget = budget_new(context->commons->window.size)};
    outbox->health = health_new(&outbox->context);
    outbox->topics = topics_new(&outbox->context);
    return outbox;
}

void outbox_free(struct outbox *outbox)
{
    INVARIANT(!outbox->tenure);
    drain_free(outbox->drain);
    topics_free(outbox->topics);
    health_free(outbox->health);
    pairs_free(&outbox->heritage.markers);
    free(outbox);
}

static struct tenure_view view_of(const struct outbox *outbox)
{
    return outbox->tenure ? tenure_view(outbox->tenure) : (struct tenure_view){0};
}

/* Why its rows are not moving, or NULL. It lives until the sink is next asked something. */
static const char *find_trouble(const struct outbox *outbox)
{
    struct sink *sink = outbox->context.sink;
    bool held = lease_is_held(&outbox->heritage.lease);
    struct sink_status status = sink->type->status(sink);
    const struct error *failure = health_failure(outbox->health);
    const char *topic = held ? topics_trouble(outbox->topics) : NULL;
    if (status.away)
        return status.trouble;
    /* A blocked topic also makes calls fail, and the sink's word on it says more. */
    if (failure && (!topic || !error_passes(failure)))
        return failure->message;
    const char *stall = topic ? topic : health_stall(outbox->health);
    const struct outage *tending = &outbox->context.tending;
    return !stall && held && outage_is_on(tending) ? tending->cause.message : stall;
}

/* While the outbox stops, a tenure goes on until it has sent what was committed before. */
static void consider_stopping(struct outbox *outbox)
{
    struct context *context = &outbox->context;
    struct roster *roster = context->commons->roster;
    struct tenure_view view = view_of(outbox);
    if (view.flushed || (outbox->drain && !view.has_batches))
        tenure_end(outbox->tenure, "the outbox stops, and all has been sent");
    else if (find_trouble(outbox) || (view.survey && view.survey->paused) ||
             roster->is_away(roster))
        tenure_end(outbox->tenure, "the outbox stops, and no more can be sent");
    else if (context_is_due(context, outbox->orders.last_read_at))
        tenure_end(outbox->tenure, "the outbox stops, and its time is up");
}

static void advance_tenure(struct outbox *outbox)
{
    struct context *context = &outbox->context;
    const struct orders *orders = &outbox->orders;
    enum lease_state lease = outbox->heritage.lease.state;
    if (lease == LEASE_YIELDING)
        tenure_end(outbox->tenure, "the lease is to be handed over");
    if (orders->stopping)
        consider_stopping(outbox);
    struct tenure_view view = view_of(outbox);
    /* Records that wait for an absent sink would keep the tenure from ending. */
    if (view.ending && (lease != LEASE_HELD || orders->stopping) &&
        (context->sink->type->status(context->sink).away ||
         (orders->stopping && context_is_due(context, orders->abort_at))))
        tenure_abort(outbox->tenure);
    tenure_advance(outbox->tenure, bell_tend(&outbox->bell, context, &view), orders->stopping);
    if (tenure_view(outbox->tenure).over) {
        tenure_free(outbox->tenure);
        outbox->tenure = NULL;
    }
}

static void on_released(struct store_call *call)
{
    struct outbox *outbox = call->owner;
    lease_released(&outbox->heritage.lease);
    context_wake(&outbox->context);
}

static void advance_lease(struct outbox *outbox)
{
    struct context *context = &outbox->context;
    struct lease *lease = &outbox->heritage.lease;
    uint64_t now = context_now(context);
    if (outbox->orders.stopping)
        lease_yield(lease, now, "the outbox stops");
    if (lease->state == LEASE_YIELDING) {
        lease_releasing(lease);
        outbox->release = (struct store_call){.done = on_released, .owner = outbox};
        context->store->type->release(context->store, &outbox->release);
    } else if (!outbox->orders.stopping && lease_may_take(lease, now) &&
               health_may_retry(outbox->health)) {
        struct crew crew = {context, outbox->health, outbox->topics, &outbox->bypass};
        health_begin_tenure(outbox->health);
        outbox->tenure = tenure_begin(crew, &outbox->heritage);
    }
}

static void watch_health(struct outbox *outbox)
{
    struct context *context = &outbox->context;
    const struct lease *lease = &outbox->heritage.lease;
    uint64_t stuck_since = NEVER;
    const char *awaited = outbox->tenure ? tenure_awaited(outbox->tenure, &stuck_since)
                          : lease->state == LEASE_STANDING_BY ? NULL
                                                              : "another attempt to take the lease";
    health_watch(outbox->health, awaited, stuck_since);
    context->stats.owned = lease_is_held(lease);
    bool stalled = lease->state != LEASE_STANDING_BY && find_trouble(outbox);
    if (stalled != context->stats.stalled)
        commons_beat_soon(context->commons);
    context->stats.stalled = stalled;
}

static bool expects_takeover(const struct outbox *outbox)
{
    struct sink *sink = outbox->context.sink;
    if (!outbox->tenure)
        return (!outbox->has_seen_lease || outbox->heritage.lease.state == LEASE_VACANT) &&
               !find_trouble(outbox);
    return !view_of(outbox).publishing && !health_failure(outbox->health) &&
           !sink->type->status(sink).away;
}

void outbox_advance(struct outbox *outbox)
{
    if (!outbox->admitted)
        return;
    if (outbox->tenure)
        advance_tenure(outbox);
    if (!outbox->tenure) {
        bell_tend(&outbox->bell, &outbox->context, &(struct tenure_view){0});
        advance_lease(outbox);
    }
    if (outbox->drain && !outbox->orders.stopping)
        drain_advance(outbox->drain, outbox->tenure, expects_takeover(outbox));
    watch_health(outbox);
}

void outbox_admit(struct outbox *outbox)
{
    if (outbox->admitted)
        return;
    outbox->admitted = true;
    commons_beat_soon(outbox->context.commons);
    context_wake(&outbox->context);
}

bool outbox_is_admitted(const struct outbox *outbox)
{
    return outbox->admitted;
}

void outbox_stop(struct outbox *outbox, uint64_t grace_ms)
{
    uint64_t now = context_now(&outbox->context);
    if (!outbox->orders.stopping)
        outbox->orders = (struct orders){.stopping = true,
                                         .last_read_at = now + grace_ms * 4 / 10,
                                         .abort_at = now + grace_ms * 7 / 10};
    context_wake(&outbox->context);
}

void outbox_begin_drain(struct outbox *outbox)
{
    outbox->context.drains = true;
    outbox->drain = drain_new(&outbox->context);
}

void outbox_sink_changed(struct outbox *outbox)
{
    struct sink *sink = outbox->context.sink;
    bool ready = sink->type->status(sink).ready;
    if (ready != outbox->sink_was_ready)
        commons_beat_soon(outbox->context.commons);
    outbox->sink_was_ready = ready;
    topics_doubt(outbox->topics);
    context_wake(&outbox->context);
}

void outbox_rung(struct outbox *outbox, unsigned table, bool pressing, uint64_t now)
{
    if (!outbox->tenure || tenure_table(outbox->tenure) != table)
        return;
    struct pace *pace = view_of(outbox).pace;
    if (pace)
        pace_rung(pace, pressing, now);
    context_wake(&outbox->context);
}

void outbox_bell_answered(struct outbox *outbox, bool armed)
{
    struct pace *pace = view_of(outbox).pace;
    if (pace)
        pace_armed(pace, armed);
    context_wake(&outbox->context);
}

struct roster_entry outbox_report(struct outbox *outbox, bool owner)
{
    struct context *context = &outbox->context;
    struct sink_status sink = context->sink->type->status(context->sink);
    struct tenure_view view = view_of(outbox);
    /* An owner makes way only once it has been cut off from the sink for a whole lease. */
    bool fit =
        owner ? !sink.away || context_now(context) < sink.away_since + context->settings->lease_ms
              : sink.ready;
    return (struct roster_entry){.outbox = context->index,
                                 .table = context->settings->queue.sql,
                                 .fit = fit && !outbox->orders.stopping,
                                 .listens = bell_works(context, &view),
                                 .trouble = find_trouble(outbox),
                                 .proved = view.epoch && health_is_proved(outbox->health)};
}

void outbox_take_verdict(struct outbox *outbox, const struct roster_entry *verdict)
{
    outbox->has_seen_lease = true;
    struct context *context = &outbox->context;
    struct lease *lease = &outbox->heritage.lease;
    int64_t epoch = view_of(outbox).epoch;
    if (epoch && verdict->epoch > epoch) {
        heritage_lose_lease(&outbox->heritage, context, "it has a later epoch");
        tenure_end(outbox->tenure, "the lease has been lost");
    }
    lease_observed(lease, verdict->vacant);
    /* What went wrong here says nothing about the sidecar that publishes now. */
    if (lease->state == LEASE_STANDING_BY && !outbox->tenure)
        health_progressed(outbox->health);
    if (verdict->surplus && lease->state == LEASE_HELD && !outbox->orders.stopping) {
        log_write(context->log, LOG_LEVEL_INFO, context->name, "handing over to another sidecar");
        lease_yield(lease, context_now(context), "another sidecar should have it");
    }
    context_wake(context);
}

const struct context *outbox_context(const struct outbox *outbox)
{
    return &outbox->context;
}

const struct lease *outbox_lease(const struct outbox *outbox)
{
    return &outbox->heritage.lease;
}

bool outbox_has_stopped(const struct outbox *outbox)
{
    return outbox->orders.stopping && !outbox->tenure && !lease_is_held(&outbox->heritage.lease);
}

enum drain_state outbox_drain_state(const struct outbox *outbox)
{
    return drain_state(outbox->drain);
}
