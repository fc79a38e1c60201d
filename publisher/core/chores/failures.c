/* Somebody may delete a failed row by hand, or remove what kept a delivered row from being
 * finished. Nothing tells the owner of that, so it looks now and then. */
#include "publisher/core/chores/chore.h"

#include "runtime/outage.h"

#define FINISH_EVERY_MS 500
/* Each review may take one part in this many of a connection's time. */
#define PRUNE_SHARE 20
#define FINISH_SHARE 4
/* One slow answer must not put the next review off for long. */
#define MOST_REST_MS 30000

struct failures {
    struct chore chore;
    struct store_call call;
    enum store_review review;
    uint64_t at[2]; /* By review. */
    struct outage outage;
};

static void on_reviewed(struct store_call *call)
{
    struct failures *failures = call->owner;
    struct context *context = failures->chore.context;
    bool prunes = failures->review == STORE_PRUNE;
    uint64_t pause = prunes ? context->settings->poll_interval_ms : FINISH_EVERY_MS;
    uint64_t rest = (prunes ? PRUNE_SHARE : FINISH_SHARE) * call->took_us / 1000;
    rest = call->fault ? 0 : rest < MOST_REST_MS ? rest : MOST_REST_MS;
    failures->at[failures->review] = context_after(context, rest > pause ? rest : pause);
    failures->chore.busy = false;
    failures->chore.wants_read = true;
    context_wake(context);
    if (!call->fault)
        outage_end(&failures->outage);
    else if (!error_passes(call->error))
        outage_begin(&failures->outage, call->error);
}

static void advance(struct chore *chore, const struct briefing *briefing)
{
    struct failures *failures = (struct failures *)chore;
    struct context *context = chore->context;
    /* The next survey tells whether rows have come free, when the next try is, and whether any is
     * unfinished. */
    chore->wants_read = chore->wants_read || briefing->new_failures;
    if (chore->busy)
        return;
    if (briefing->survey->has_failures && context_is_due(context, failures->at[STORE_PRUNE]))
        failures->review = STORE_PRUNE;
    else if (briefing->survey->has_unfinished &&
             context_is_due(context, failures->at[STORE_FINISH]))
        failures->review = STORE_FINISH;
    else
        return;
    chore->busy = true;
    context->store->type->review(context->store, &failures->call, failures->review);
}

struct chore *chore_failures(struct context *context)
{
    struct failures *failures = memory_zeroed(1, sizeof *failures);
    *failures = (struct failures){.chore = {context, advance},
                                  .call = {.done = on_reviewed, .owner = failures},
                                  .at[STORE_PRUNE] =
                                      context_after(context, context->settings->poll_interval_ms),
                                  .outage = {.log = context->log, .subject = context->name}};
    return &failures->chore;
}
