#include "publisher/core/takeover.h"

#include "publisher/core/marker.h"
#include "publisher/core/recovery.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

enum step {
    INSPECTING,
    ACQUIRING,
    FENCING,
    RECOVERING,
    LEAVING,
    TENDING,
    PRUNING,
    COMPLETE,
    FAILED
};

static const struct state_rule STEPS[] = {
    [INSPECTING] = {"a look at the table", STATE_TO(ACQUIRING) | STATE_TO(FAILED)},
    [ACQUIRING] = {"the lease", STATE_TO(FENCING) | STATE_TO(RECOVERING) | STATE_TO(FAILED)},
    [FENCING] = {"the sink to fence the last owner", STATE_TO(RECOVERING) | STATE_TO(FAILED)},
    [RECOVERING] = {"the recovery of open claims", STATE_TO(LEAVING) | STATE_TO(TENDING)},
    [LEAVING] = {"the sink to leave its transactions", STATE_TO(TENDING)},
    [TENDING] = {"an audit of the receipts", STATE_TO(PRUNING) | STATE_TO(FAILED)},
    [PRUNING] = {"a review of the failed rows", STATE_TO(COMPLETE) | STATE_TO(FAILED)},
    [COMPLETE] = {"takeover complete", 0},
    [FAILED] = {"another attempt to take the lease", 0},
};

struct takeover {
    struct crew *crew;
    struct heritage *heritage;
    enum step step;
    struct inventory inventory;
    struct store_open open;
    struct store_acquire acquire;
    struct sink_fence fence;
    struct recovery *recovery;
    struct store_tend tend;
    struct store_call prune;
};

static void move(struct takeover *takeover, enum step step, const char *reason)
{
    const struct context *context = takeover->crew->context;
    takeover->step = state_move(STEPS, takeover->step, step, context->log, context->name, reason);
    if (step == FAILED)
        pipeline_end(takeover->crew->pipeline, reason);
    context_wake(context);
}

/* Starts a store's callback. False if the takeover is not to go on. */
static bool take_answer(struct takeover *takeover, const struct store_call *call)
{
    struct crew *crew = takeover->crew;
    struct host *host = crew->context->commons->host;
    if (call->fault == STORE_UNMIGRATED)
        host->outdated(host);
    if (call->fault == STORE_BARRED)
        host->finished(host, call->error);
    else if (call->fault)
        crew_give_up(crew, call, "the takeover has failed");
    if (!call->fault && pipeline_flow(crew->pipeline) != FLOW_ENDING)
        return true;
    move(takeover, FAILED, call->fault ? "the store has failed" : "the tenure is ending");
    return false;
}

static void on_pruned(struct store_call *call)
{
    if (take_answer(call->owner, call))
        move(call->owner, COMPLETE, "the failures are up to date");
}

static void on_tended(struct store_call *call)
{
    struct takeover *takeover = call->owner;
    const struct context *context = takeover->crew->context;
    struct store *store = context->store;
    if (!take_answer(takeover, call))
        return;
    /* A drain does not stay for the audit in the background. */
    if (takeover->tend.urgent || (takeover->tend.auditing && context->drains)) {
        takeover->tend.starting = takeover->tend.afresh = false;
        store->type->tend(store, &takeover->tend);
        return;
    }
    takeover->inventory.audited_writes = takeover->tend.auditing ? 0 : takeover->tend.writes;
    takeover->inventory.last_settled = takeover->tend.top;
    move(takeover, PRUNING, "reads can go by the receipts");
    store->type->review(store, &takeover->prune, STORE_PRUNE);
}

static void recover(struct takeover *takeover, const char *reason)
{
    struct store_acquire *acquire = &takeover->acquire;
    move(takeover, RECOVERING, reason);
    takeover->recovery = recovery_begin(takeover->crew, acquire->claims, acquire->claim_count,
                                        &takeover->fence.markers);
    acquire->claims = NULL;
    acquire->claim_count = 0;
}

/* The stranger may be a successor, if this fence was slow. The next grant tells. */
static bool meets_stranger(struct takeover *takeover)
{
    struct heritage *heritage = takeover->heritage;
    const struct pairs *markers = &takeover->fence.markers;
    if (heritage->knows_markers &&
        markers_show_stranger(markers, &heritage->markers, heritage->sidecar))
        heritage->shared_in_epoch = heritage->epoch;
    pairs_free(&heritage->markers);
    pairs_add_all(&heritage->markers, markers);
    heritage->knows_markers = true;
    return heritage->shared_in_epoch != 0;
}

static void on_fenced(struct sink_call *call, const struct error *error)
{
    struct takeover *takeover = call->owner;
    struct crew *crew = takeover->crew;
    if (pipeline_flow(crew->pipeline) == FLOW_ENDING) {
        move(takeover, FAILED, "the tenure is ending");
    } else if (error) {
        health_failed(crew->health, error);
        move(takeover, FAILED, "the sink could not fence the last owner");
    } else if (meets_stranger(takeover)) {
        move(takeover, FAILED, "somebody else has written markers");
    } else {
        recover(takeover, "earlier owners are fenced");
    }
}

static void fence(struct takeover *takeover)
{
    struct sink *sink = takeover->crew->context->sink;
    if (!sink->abilities.transactions) {
        struct error error;
        error_set(&error, ERROR_FATAL,
                  "exactly-once claims are open, which this sink cannot check");
        health_failed(takeover->crew->health, &error);
        move(takeover, FAILED, error.message);
        return;
    }
    takeover->fence =
        (struct sink_fence){.call = {on_fenced, takeover}, .identity = takeover->acquire.identity};
    move(takeover, FENCING, "delivery is exactly once, or was");
    sink->type->fence(sink, &takeover->fence);
}

static void note_grant(struct takeover *takeover)
{
    const struct store_acquire *acquire = &takeover->acquire;
    struct heritage *heritage = takeover->heritage;
    const struct context *context = takeover->crew->context;
    lease_granted(&heritage->lease);
    bool unbroken = acquire->epoch == heritage->epoch + 1;
    if (unbroken && heritage->shared_in_epoch)
        log_write(context->log, LOG_LEVEL_WARNING, context->name,
                  "a copy of this database publishes under the same identity, so this one has "
                  "taken a new identity");
    heritage->knows_markers = heritage->knows_markers && unbroken && !heritage->shared_in_epoch;
    heritage->shared_in_epoch = 0;
    heritage->epoch = takeover->inventory.epoch = acquire->epoch;
    takeover->inventory.deaths = acquire->deaths;
    takeover->inventory.suspect_through = acquire->suspect_through;
    ringing_committed(&context->commons->ringing, acquire->call.took_us);
}

void heritage_lose_lease(struct heritage *heritage, const struct context *context,
                         const char *reason)
{
    if (lease_is_held(&heritage->lease))
        log_write(context->log, LOG_LEVEL_WARNING, context->name,
                  "another sidecar has taken the lease");
    lease_lost(&heritage->lease, reason);
}

static void on_acquired(struct store_call *call)
{
    struct takeover *takeover = call->owner;
    const struct store_acquire *acquire = &takeover->acquire;
    if (!call->fault && !acquire->granted) {
        heritage_lose_lease(takeover->heritage, takeover->crew->context,
                            "another sidecar was quicker");
        move(takeover, FAILED, "the lease is taken");
        return;
    }
    if (!call->fault)
        note_grant(takeover);
    if (!take_answer(takeover, call))
        return;
    if (acquire->has_culprit) {
        struct flaw flaw;
        flaw_set(&flaw, "crash",
                 "four owners in a row died with it claimed, the last with nothing else");
        struct range culprit = {acquire->culprit, acquire->culprit};
        pipeline_add_culprits(takeover->crew->pipeline, &(struct ranges){&culprit, 1}, &flaw);
    }
    if (takeover->heritage->exactly_once || acquire->claim_count)
        fence(takeover);
    else
        recover(takeover, "the lease is granted");
}

static void on_inspected(struct store_call *call)
{
    struct takeover *takeover = call->owner;
    struct context *context = takeover->crew->context;
    if (!take_answer(takeover, call))
        return;
    takeover->inventory = (struct inventory){.table = takeover->open.table,
                                             .has_floor = takeover->open.has_floor,
                                             .has_receipts = takeover->open.has_receipts,
                                             .fixed_topic = takeover->open.fixed_topic};
    takeover->acquire =
        (struct store_acquire){.call = {.done = on_acquired, .owner = takeover},
                               .lasting = context->sink->abilities.lasting,
                               .shared_in_epoch = takeover->heritage->shared_in_epoch};
    move(takeover, ACQUIRING, "the table can be published");
    context->store->type->acquire(context->store, &takeover->acquire);
}

struct takeover *takeover_begin(struct crew *crew, struct heritage *heritage)
{
    struct takeover *takeover = memory_zeroed(1, sizeof *takeover);
    *takeover = (struct takeover){.crew = crew,
                                  .heritage = heritage,
                                  .open.call = {.done = on_inspected, .owner = takeover},
                                  .tend = {.call = {.done = on_tended, .owner = takeover},
                                           .starting = true,
                                           .afresh = crew->context->drains,
                                           .audits = true},
                                  .prune = {.done = on_pruned, .owner = takeover}};
    crew->context->store->type->open(crew->context->store, &takeover->open);
    return takeover;
}

bool takeover_advance(struct takeover *takeover)
{
    struct context *context = takeover->crew->context;
    struct pipeline *pipeline = takeover->crew->pipeline;
    struct sink *sink = context->sink;
    if (pipeline_flow(pipeline) == FLOW_ENDING)
        return false;
    /* No transaction may commit before the old claims are settled: its marker would omit them. */
    bool recovered = takeover->step == RECOVERING && recovery_is_done(takeover->recovery) &&
                     pipeline_count(pipeline) == 0;
    if (recovered && takeover->fence.identity && !takeover->heritage->exactly_once) {
        move(takeover, LEAVING, "delivery is at least once from here on");
        sink->type->leave(sink);
    }
    if (takeover->step == LEAVING ? sink->type->mode(sink) == SINK_PLAIN : recovered) {
        move(takeover, TENDING, "no claim is open");
        context->store->type->tend(context->store, &takeover->tend);
    }
    return takeover->step == COMPLETE;
}

bool takeover_is_idle(const struct takeover *takeover)
{
    if (takeover->step == RECOVERING)
        return recovery_is_done(takeover->recovery);
    return takeover->step == LEAVING || takeover->step == COMPLETE || takeover->step == FAILED;
}

void takeover_free(struct takeover *takeover)
{
    INVARIANT(takeover_is_idle(takeover));
    for (size_t i = 0; i < takeover->acquire.claim_count; i++)
        free(takeover->acquire.claims[i].rows.items);
    free(takeover->acquire.claims);
    if (takeover->recovery)
        recovery_free(takeover->recovery);
    pairs_free(&takeover->fence.markers);
    free(takeover);
}

const struct inventory *takeover_inventory(const struct takeover *takeover)
{
    return &takeover->inventory;
}

const char *takeover_awaited(const struct takeover *takeover)
{
    return STEPS[takeover->step].name;
}
