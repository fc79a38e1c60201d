/* Retention deletes delivered rows in small chunks, from the lowest id up, until only young ones
 * are left. */
#include "publisher/core/chores/chore.h"

#include "runtime/outage.h"

#define MIN_PAUSE_MS 1000
#define MAX_PAUSE_MS 60000
/* Rows can carry any time, so a tenure's first pass looks further before it gives up. */
#define FIRST_PATIENCE 100
/* The pause after a chunk with nothing to delete, and the same while rows wait to be published. */
#define FRUITLESS_MS 10
#define YIELDING_MS 250

struct retention {
    struct chore chore;
    struct store_purge purge;
    uint64_t at;
    unsigned patience; /* How many more chunks of young rows to look at. */
    bool yields;
    struct outage outage;
};

static void end_pass(struct retention *retention)
{
    const struct context *context = retention->chore.context;
    uint64_t pause = context->settings->retention_ms / 2;
    pause = pause < MIN_PAUSE_MS ? MIN_PAUSE_MS : pause > MAX_PAUSE_MS ? MAX_PAUSE_MS : pause;
    retention->at = rota_next(&context->rota, context_now(context), pause);
    retention->patience = 0;
    retention->purge.starts_pass = true;
    retention->purge.after = INT64_MIN;
}

static void on_purged(struct store_call *call)
{
    struct retention *retention = call->owner;
    struct context *context = retention->chore.context;
    struct store_purge *purge = &retention->purge;
    retention->chore.busy = false;
    context_wake(context);
    if (call->fault) {
        call->idle = false;
        if (!error_passes(call->error))
            outage_begin(&retention->outage, call->error);
        end_pass(retention);
        return;
    }
    outage_end(&retention->outage);
    context->stats.purged += purge->purged;
    call->idle = purge->starts_pass && !purge->purged && !purge->more;
    purge->starts_pass = false;
    bool fruitless = !purge->purged && !purge->some_old;
    if (!purge->more || (fruitless && retention->patience-- == 0))
        end_pass(retention);
    else if (!purge->purged)
        retention->at = context_after(context, retention->yields ? YIELDING_MS : FRUITLESS_MS);
}

static void advance(struct chore *chore, const struct briefing *briefing)
{
    struct retention *retention = (struct retention *)chore;
    struct context *context = chore->context;
    retention->yields = !briefing->caught_up || context->commons->line;
    if (chore->busy || !context_is_due(context, retention->at))
        return;
    chore->busy = true;
    context->store->type->purge(context->store, &retention->purge);
}

struct chore *chore_retention(struct context *context)
{
    if (context->settings->retention_ms == DURATION_FOREVER)
        return NULL;
    struct retention *retention = memory_zeroed(1, sizeof *retention);
    *retention = (struct retention){.chore = {context, advance},
                                    .purge = {.call = {.done = on_purged, .owner = retention},
                                              .starts_pass = true,
                                              .after = INT64_MIN},
                                    .patience = FIRST_PATIENCE,
                                    .outage = {.log = context->log, .subject = context->name}};
    return &retention->chore;
}
