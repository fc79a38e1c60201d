#include "publisher/core/pipeline.h"

#include "runtime/invariant.h"
#include "runtime/state.h"

#include <utlist.h>

static const struct state_rule STAGES[] = {
    [BATCH_CLAIMING] = {"claiming", STATE_TO(BATCH_ENCODING)},
    [BATCH_ENCODING] = {"encoding", STATE_TO(BATCH_READY)},
    [BATCH_READY] = {"ready", STATE_TO(BATCH_SENT) | STATE_TO(BATCH_FINISHED)},
    [BATCH_SENT] = {"sent", STATE_TO(BATCH_ACKNOWLEDGED) | STATE_TO(BATCH_FINISHED)},
    [BATCH_ACKNOWLEDGED] = {"acknowledged", STATE_TO(BATCH_FINISHED) | STATE_TO(BATCH_STRANDED)},
    [BATCH_FINISHED] = {"finished", STATE_TO(BATCH_SETTLING) | STATE_TO(BATCH_STRANDED)},
    [BATCH_SETTLING] = {"settling", STATE_TO(BATCH_FINISHED) | STATE_TO(BATCH_STRANDED)},
    [BATCH_STRANDED] = {"stranded", 0},
};

static const struct state_rule FLOWS[] = {
    [FLOW_FORWARD] = {"going forward", STATE_TO(FLOW_REWINDING) | STATE_TO(FLOW_ENDING)},
    [FLOW_REWINDING] = {"rewinding", STATE_TO(FLOW_FORWARD) | STATE_TO(FLOW_ENDING)},
    [FLOW_ENDING] = {"ending", 0},
};

static const struct departures NO_DEPARTURES = {INT64_MIN, INT64_MAX, INT64_MAX};

struct pipeline {
    struct context *context;
    enum flow flow;
    struct batch *batches;
    size_t count;
    struct departures departures;
    struct {
        const struct batch *batch;
        size_t unresolved;
        uint64_t since;
    } oldest;
};

struct pipeline *pipeline_new(struct context *context)
{
    struct pipeline pipeline = {.context = context, .departures = NO_DEPARTURES};
    return memory_copy(&pipeline, sizeof pipeline);
}

void pipeline_free(struct pipeline *pipeline)
{
    INVARIANT(pipeline_is_drained(pipeline));
    while (pipeline->batches)
        pipeline_remove(pipeline, pipeline->batches);
    free(pipeline);
}

struct batch *pipeline_add(struct pipeline *pipeline, enum batch_kind kind, int64_t claim,
                           struct store_rows rows)
{
    bool finished = kind == BATCH_RECOVERED || kind == BATCH_CULPRITS || kind == BATCH_DECLINED;
    INVARIANT(rows.count > 0 && (finished || pipeline->flow == FLOW_FORWARD));
    struct batch *batch = memory_zeroed(1, sizeof *batch);
    *batch = (struct batch){.kind = kind,
                            .stage = finished ? BATCH_FINISHED : BATCH_CLAIMING,
                            .claim = claim,
                            .rows = rows};
    for (size_t i = 0; i < rows.count; i++) {
        ranges_append(&batch->ids, rows.items[i].id, rows.items[i].id);
        batch->delivered += rows.items[i].delivered;
    }
    DL_APPEND(pipeline->batches, batch);
    pipeline->count++;
    pipeline_charge(pipeline, batch,
                    finished ? rows.count * sizeof *rows.items
                             : sizer_cost(rows.count, rows.memory));
    return batch;
}

void pipeline_add_culprits(struct pipeline *pipeline, const struct ranges *ids,
                           const struct flaw *flaw)
{
    struct store_rows rows = {0};
    for (const struct range *range = ids->items; range < ids->items + ids->count; range++)
        for (int64_t i = 0; i <= range->last - range->first; i++)
            APPEND(rows.items, rows.count)->id = range->first + i;
    struct batch *batch = pipeline_add(pipeline, BATCH_CULPRITS, 0, rows);
    for (size_t i = 0; i < rows.count; i++)
        *encoded_add_flaw(&batch->encoded, i, true) = *flaw;
    pipeline_rewind(pipeline, "rows are to be quarantined");
}

void pipeline_move(struct pipeline *pipeline, struct batch *batch, enum batch_stage stage,
                   const char *reason)
{
    struct context *context = pipeline->context;
    /* A move without a reason is on the normal path, which is too busy to log. */
    batch->stage = state_move(STAGES, batch->stage, stage, reason ? context->log : NULL,
                              context->name, reason ? reason : "as usual");
    INVARIANT(stage != BATCH_SENT || pipeline->flow == FLOW_FORWARD);
    INVARIANT(stage != BATCH_STRANDED || pipeline->flow == FLOW_ENDING);
    INVARIANT(stage <= BATCH_SENT || batch->unresolved == 0);
    if (stage == BATCH_FINISHED && !batch->finished_at)
        batch->finished_at = (int64_t)context_now_us(context) + batch->clock_gap;
    /* Settling is started by a step, and its answer wakes the outbox. */
    if (stage != BATCH_SETTLING)
        context_wake(context);
}

void pipeline_charge(struct pipeline *pipeline, struct batch *batch, size_t cost)
{
    context_charge(pipeline->context, batch->cost, cost);
    batch->cost = cost;
}

static void note_departure(struct pipeline *pipeline, const struct batch *batch)
{
    struct departures *departures = &pipeline->departures;
    int64_t first = batch->rows.items[0].id;
    int64_t last = batch->rows.items[batch->rows.count - 1].id;
    if (batch->delivered < batch->rows.count) {
        /* Later rows of its keys must not have gone ahead. */
        INVARIANT(pipeline->flow != FLOW_FORWARD || batch->kind == BATCH_RECOVERED);
        if (first < departures->lowest_released)
            departures->lowest_released = first;
    } else if (batch->kind == BATCH_ORDINARY && last > departures->highest_settled) {
        departures->highest_settled = last;
    }
}

void pipeline_remove(struct pipeline *pipeline, struct batch *batch)
{
    struct store *store = pipeline->context->store;
    note_departure(pipeline, batch);
    pipeline_charge(pipeline, batch, 0);
    DL_DELETE(pipeline->batches, batch);
    pipeline->count--;
    if (pipeline->oldest.batch == batch)
        pipeline->oldest.batch = NULL;
    context_wake(pipeline->context);
    store->type->drop(store, &batch->rows);
    free(batch->rows.items);
    encoded_free(&batch->encoded);
    ranges_free(&batch->ids);
    free(batch);
}

struct batch *pipeline_first(const struct pipeline *pipeline)
{
    return pipeline->batches;
}

struct batch *pipeline_find(const struct pipeline *pipeline, enum batch_stage stage)
{
    struct batch *batch = pipeline->batches;
    while (batch && batch->stage != stage)
        batch = batch->next;
    return batch;
}

size_t pipeline_count(const struct pipeline *pipeline)
{
    return pipeline->count;
}

bool pipeline_is_drained(const struct pipeline *pipeline)
{
    for (const struct batch *batch = pipeline->batches; batch; batch = batch->next)
        if (batch->stage != BATCH_STRANDED)
            return false;
    return true;
}

void pipeline_subtract(const struct pipeline *pipeline, struct ranges *ids)
{
    for (const struct batch *batch = pipeline->batches; batch; batch = batch->next)
        ranges_subtract(ids, &batch->ids);
}

uint64_t pipeline_stuck_since(struct pipeline *pipeline)
{
    const struct batch *batch = pipeline->batches;
    if (!batch)
        return NEVER;
    if (batch != pipeline->oldest.batch || batch->unresolved != pipeline->oldest.unresolved) {
        pipeline->oldest.batch = batch;
        pipeline->oldest.unresolved = batch->unresolved;
        pipeline->oldest.since = context_now(pipeline->context);
    }
    return pipeline->oldest.since;
}

enum flow pipeline_flow(const struct pipeline *pipeline)
{
    return pipeline->flow;
}

static void set_flow(struct pipeline *pipeline, enum flow flow, const char *reason)
{
    struct context *context = pipeline->context;
    pipeline->flow = state_move(FLOWS, pipeline->flow, flow, context->log, context->name, reason);
    context_wake(context);
}

void pipeline_rewind(struct pipeline *pipeline, const char *reason)
{
    if (pipeline->flow == FLOW_FORWARD)
        set_flow(pipeline, FLOW_REWINDING, reason);
}

void pipeline_rewind_to(struct pipeline *pipeline, int64_t last, const char *reason)
{
    pipeline->departures.read_until = last;
    pipeline_rewind(pipeline, reason);
}

void pipeline_end(struct pipeline *pipeline, const char *reason)
{
    if (pipeline->flow != FLOW_ENDING)
        set_flow(pipeline, FLOW_ENDING, reason);
}

void pipeline_resume(struct pipeline *pipeline)
{
    INVARIANT(pipeline->count == 0);
    set_flow(pipeline, FLOW_FORWARD, "every batch has been settled or released");
}

struct departures pipeline_take_departures(struct pipeline *pipeline)
{
    struct departures departures = pipeline->departures;
    pipeline->departures = NO_DEPARTURES;
    return departures;
}
