#include "publisher/core/settler.h"

#include "runtime/invariant.h"

#include <inttypes.h>
#include <math.h>

#define PARALLEL_SETTLES 2
/* Small batches share a transaction, up to about this many rows. */
#define ROWS_PER_REQUEST 1024
#define SMALL_EVERY_MS 10
/* After so many rejections in a row batches are stranded, unless waiting or a grant can help. */
#define MOST_REJECTIONS 3
/* So many failed rows of a batch get a line in the log each. */
#define MOST_LOGGED 100

struct settler {
    struct crew *crew;
    unsigned open;
    unsigned rejections; /* Since rows were last finished. */
    bool wary; /* The last batch left rows unfinished, so the next goes row by row at once. */
    uint64_t small_at;
    uint64_t failures;
};

struct request {
    struct store_settle settle;
    struct settler *settler;
};

struct settler *settler_new(struct crew *crew)
{
    return memory_copy(&(struct settler){.crew = crew}, sizeof(struct settler));
}

void settler_free(struct settler *settler)
{
    INVARIANT(settler->open == 0);
    free(settler);
}

uint64_t settler_failures(const struct settler *settler)
{
    return settler->failures;
}

static void count_delivery(struct context *context, const struct batch *batch)
{
    context->stats.published += batch->delivered;
    context->stats.published_bytes += batch->delivered_bytes;
    for (size_t i = 0; i < batch->rows.count && context->settings->timed; i++) {
        const struct store_row *row = &batch->rows.items[i];
        if (row->delivered && row->created_at > 0 && row->created_at < INT64_MAX)
            histogram_add(&context->stats.delay,
                          fmax(0, (double)(batch->finished_at - row->created_at) / 1e6));
    }
}

static void log_failures(const struct context *context, const struct batch *batch,
                         const struct store_settlement *item)
{
    for (size_t i = 0; i < item->failure_count && i < MOST_LOGGED; i++) {
        const struct store_failure *failure = &item->failures[i];
        const struct row_flaw *flaw = &batch->encoded.flaws[failure->flaw];
        log_write(context->log, failure->quarantined ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
                  context->name, "row %" PRId64 " %s (%s, attempt %" PRId64 "): %s",
                  batch->rows.items[flaw->index].id,
                  failure->quarantined ? "is quarantined" : "failed and will be tried again",
                  flaw->flaw.tag, failure->attempts, flaw->flaw.message);
    }
    if (item->failure_count > MOST_LOGGED)
        log_write(context->log, LOG_LEVEL_WARNING, context->name,
                  "%zu more rows of that batch have failed; pgcrier quarantine list shows them",
                  item->failure_count - MOST_LOGGED);
    if (item->unfinished)
        log_write(context->log, LOG_LEVEL_WARNING, context->name,
                  "%zu delivered rows could not be finished, and their keys wait: %s",
                  item->unfinished, item->why_unfinished);
}

/* Deferring a row is no progress: in an outage it can happen to one after the other. */
static bool has_blamed_a_row(const struct batch *batch, const struct store_settlement *item)
{
    for (size_t i = 0; i < item->failure_count; i++)
        if (!batch->encoded.flaws[item->failures[i].flaw].spared)
            return true;
    return false;
}

static void take_settlement(struct settler *settler, const struct batch *batch,
                            const struct store_settlement *item)
{
    struct crew *crew = settler->crew;
    struct context *context = crew->context;
    if (!item->held) {
        /* A predecessor may have settled its own claim at the last moment. */
        if (batch->kind == BATCH_RECOVERED)
            return;
        pipeline_end(crew->pipeline, "a claim has gone");
        /* An earlier attempt may have settled it. */
        if (batch->failed_settles)
            return;
        context->stats.lost_claims++;
        log_write(context->log, LOG_LEVEL_WARNING, context->name,
                  "lost a claim of %zu rows to another owner, which sends them", batch->rows.count);
        return;
    }
    if (batch->kind != BATCH_RECOVERED)
        count_delivery(context, batch);
    context->stats.failed += item->failure_count + item->unfinished;
    settler->failures +=
        item->failure_count || item->unfinished || (batch->has_failures && batch->delivered);
    log_failures(context, batch, item);
    /* Other rows may have their ids by now, and the scan has passed those. */
    if (item->gone && batch->kind != BATCH_RECOVERED)
        pipeline_end(crew->pipeline, "delivered rows are no longer in the table");
    if (batch->delivered) {
        settler->rejections = 0;
        settler->wary = item->unfinished > 0;
    }
    if (batch->delivered || has_blamed_a_row(batch, item))
        health_progressed(crew->health);
}

static void take_fault(struct settler *settler, struct batch *batch, const struct store_call *call)
{
    struct crew *crew = settler->crew;
    bool may_pass = error_passes(call->error) || call->fault == STORE_DENIED;
    batch->failed_settles++;
    batch->rejected = batch->rejected || call->fault != STORE_AWAY;
    if (call->fault != STORE_FENCED && (may_pass || settler->rejections < MOST_REJECTIONS)) {
        pipeline_move(crew->pipeline, batch, BATCH_FINISHED, "its settling has failed");
        return;
    }
    pipeline_end(crew->pipeline, "a batch cannot be settled");
    /* It stays in the pipeline, since a transaction that is still open has to name its claim. */
    pipeline_move(crew->pipeline, batch, BATCH_STRANDED, "it cannot be settled");
}

/* Once one batch is stranded, trying the other rejected ones in turn would only put off the next
 * tenure. */
static void strand_rejected(struct pipeline *pipeline)
{
    if (!pipeline_find(pipeline, BATCH_STRANDED))
        return;
    for (struct batch *batch = pipeline_first(pipeline); batch; batch = batch->next)
        if (batch->stage == BATCH_FINISHED && batch->rejected)
            pipeline_move(pipeline, batch, BATCH_STRANDED, "another batch cannot be settled");
}

static void on_settled(struct store_call *call)
{
    struct request *request = call->owner;
    struct settler *settler = request->settler;
    struct crew *crew = settler->crew;
    struct store_settlement *item = request->settle.items;
    settler->open--;
    settler->rejections += call->fault && request->settle.row_by_row;
    /* A first rejection is no news, since going row by row may get round it at once. */
    if (call->fault == STORE_AWAY ||
        (call->fault && call->fault != STORE_FENCED && request->settle.row_by_row))
        health_store_failed(crew->health, call);
    if (call->fault == STORE_FENCED)
        health_stumbled(crew->health, call->error->message);
    for (struct batch *batch = pipeline_first(crew->pipeline), *next; batch; batch = next) {
        next = batch->next;
        if (batch->settling != request)
            continue;
        batch->settling = NULL;
        if (call->fault) {
            take_fault(settler, batch, call);
        } else {
            take_settlement(settler, batch, item);
            pipeline_remove(crew->pipeline, batch);
        }
        free(item++->failures);
    }
    strand_rejected(crew->pipeline);
    INVARIANT(item == request->settle.items + request->settle.count);
    free(request->settle.items);
    free(request);
}

static struct batch *next_finished(struct batch *batch)
{
    while (batch && batch->stage != BATCH_FINISHED)
        batch = batch->next;
    return batch;
}

static void add_batch(struct request *request, struct batch *batch)
{
    *APPEND(request->settle.items, request->settle.count) =
        (struct store_settlement){.claim = batch->claim,
                                  .rows = &batch->rows,
                                  .encoded = &batch->encoded,
                                  .has_failures = batch->has_failures};
    batch->settling = request;
    pipeline_move(request->settler->crew->pipeline, batch, BATCH_SETTLING, NULL);
}

/* Settles that batch and maybe later ones. Returns the next that is finished. */
static struct batch *send_request(struct settler *settler, struct batch *batch, bool durable)
{
    struct store *store = settler->crew->context->store;
    struct request *request = memory_zeroed(1, sizeof *request);
    *request = (struct request){.settle = {.call = {.done = on_settled, .owner = request},
                                           .durable = durable,
                                           .row_by_row = batch->rejected || settler->wary},
                                .settler = settler};
    size_t rows = 0;
    do {
        rows += batch->rows.count;
        add_batch(request, batch);
        batch = next_finished(batch);
    } while (batch && rows < ROWS_PER_REQUEST && !request->settle.row_by_row && !batch->rejected);
    settler->open++;
    store->type->settle(store, &request->settle);
    return batch;
}

void settler_advance(struct settler *settler, bool durable, bool caught_up)
{
    struct crew *crew = settler->crew;
    struct batch *batch = pipeline_find(crew->pipeline, BATCH_FINISHED);
    if (!batch || (caught_up && !context_is_due(crew->context, settler->small_at)))
        return;
    /* Small batches gain more from waiting for each other than from a second connection. */
    while (batch && settler->open < (batch->rows.count < ROWS_PER_REQUEST ? 1 : PARALLEL_SETTLES) &&
           (!batch->failed_settles || health_may_retry(crew->health))) {
        batch = send_request(settler, batch, durable);
        settler->small_at = context_after(crew->context, SMALL_EVERY_MS);
    }
}
