#include "publisher/core/drain.h"

#include "runtime/outage.h"
#include "runtime/state.h"

#define ASK_EVERY_MS 250

static const struct state_rule STATES[] = {
    [DRAIN_RUNNING] = {"draining", STATE_TO(DRAIN_DONE) | STATE_TO(DRAIN_STUCK)},
    [DRAIN_DONE] = {"drained", 0},
    [DRAIN_STUCK] = {"drain stuck", 0},
};

struct drain {
    struct context *context;
    enum drain_state state;
    struct store_backlog backlog; /* Its `through` is INT64_MAX until the first answer. */
    uint64_t ask_at;              /* NEVER while a question is open. */
    bool early;                   /* That question was. */
    struct outage outage;
};

static void conclude(struct drain *drain, enum drain_state state, const char *reason)
{
    const struct context *context = drain->context;
    drain->state = state_move(STATES, drain->state, state, context->log, context->name, reason);
}

static void on_answered(struct store_call *call)
{
    struct drain *drain = call->owner;
    struct store_backlog *backlog = &drain->backlog;
    drain->ask_at = context_after(drain->context, ASK_EVERY_MS);
    context_wake(drain->context);
    if (call->fault) {
        /* A row that cannot be read stops mattering once it is quarantined. */
        if (!error_passes(call->error) && call->fault != STORE_BAD_ROW)
            outage_begin(&drain->outage, call->error);
        return;
    }
    outage_end(&drain->outage);
    if (drain->early && !backlog->any)
        return;
    if (backlog->any && backlog->through == INT64_MAX)
        drain->context->stats.to_drain = (uint64_t)backlog->last - (uint64_t)backlog->first + 1;
    backlog->through = backlog->last;
    if (drain->state == DRAIN_RUNNING && !backlog->deliverable)
        conclude(drain, backlog->any ? DRAIN_STUCK : DRAIN_DONE, "no more rows can go");
}

struct drain *drain_new(struct context *context)
{
    struct drain *drain = memory_zeroed(1, sizeof *drain);
    *drain = (struct drain){
        .context = context,
        .backlog = {.call = {.done = on_answered, .owner = drain}, .through = INT64_MAX},
        .outage = {.log = context->log, .subject = context->name}};
    return drain;
}

void drain_free(struct drain *drain)
{
    free(drain);
}

void drain_advance(struct drain *drain, const struct tenure *tenure, bool early)
{
    struct context *context = drain->context;
    int64_t through = drain->backlog.through;
    if (drain->state != DRAIN_RUNNING)
        return;
    if (tenure && tenure_view(tenure).empty) {
        conclude(drain, DRAIN_DONE, "the outbox is empty");
        return;
    }
    /* Asking walks over all that has been delivered, so it waits while the backlog is moving. */
    if ((tenure && through != INT64_MAX && tenure_is_moving(tenure, through)) ||
        !context_is_due(context, drain->ask_at))
        return;
    drain->ask_at = NEVER;
    drain->early = early;
    context->store->type->backlog(context->store, &drain->backlog);
}

enum drain_state drain_state(const struct drain *drain)
{
    return drain->state;
}
