/* Firing an outbox's schedules. Each survey tells when the next is due, so having none costs
 * nothing. */
#include "publisher/core/chores/chore.h"

#include "runtime/outage.h"

/* A due schedule that another transaction has locked is skipped, and stays due. */
#define LEAST_PAUSE_MS 2
#define RETRY_MS 1000

struct schedules {
    struct chore chore;
    struct store_fire fire;
    uint64_t at;
    uint64_t retry_at;
    struct outage outage;
};

static void expect(struct schedules *schedules, uint64_t delay)
{
    schedules->at =
        context_after(schedules->chore.context, delay > LEAST_PAUSE_MS ? delay : LEAST_PAUSE_MS);
}

static void on_fired(struct store_call *call)
{
    struct schedules *schedules = call->owner;
    struct context *context = schedules->chore.context;
    schedules->chore.busy = false;
    context_wake(context);
    if (call->fault) {
        schedules->retry_at = context_after(context, RETRY_MS);
        if (!error_passes(call->error))
            outage_begin(&schedules->outage, call->error);
        return;
    }
    expect(schedules, schedules->fire.next_in_ms);
    schedules->chore.wants_read = true;
    context->stats.fired += schedules->fire.fired;
    if (schedules->fire.failed == 0) {
        outage_end(&schedules->outage);
        return;
    }
    struct error error;
    error_set(&error, ERROR_FATAL, "a schedule's event cannot be inserted");
    error_hint(&error, "pgcrier schedule list shows which");
    outage_begin(&schedules->outage, &error);
}

static void advance(struct chore *chore, const struct briefing *briefing)
{
    struct schedules *schedules = (struct schedules *)chore;
    struct context *context = chore->context;
    if (briefing->fresh) {
        uint64_t before = schedules->at;
        expect(schedules, briefing->survey->schedule_in_ms);
        /* Surveys can come so fast that a new pause after each would never end. */
        if (briefing->survey->schedule_in_ms <= LEAST_PAUSE_MS && before < schedules->at)
            schedules->at = before;
    }
    if (chore->busy || !context_is_due(context, schedules->at) ||
        !context_is_due(context, schedules->retry_at))
        return;
    chore->busy = true;
    context->store->type->fire(context->store, &schedules->fire);
}

struct chore *chore_schedules(struct context *context)
{
    struct schedules *schedules = memory_zeroed(1, sizeof *schedules);
    *schedules = (struct schedules){.chore = {context, advance},
                                    .fire.call = {.done = on_fired, .owner = schedules},
                                    .at = NEVER,
                                    .outage = {.log = context->log, .subject = context->name}};
    return &schedules->chore;
}
