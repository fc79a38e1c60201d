#include "publisher/core/claim.h"

static void on_encoded(struct store_call *call)
{
    struct batch *batch = call->owner;
    struct crew *crew = batch->handler;
    pipeline_charge(crew->pipeline, batch,
                    sizer_cost(batch->rows.count, batch->encoded.bytes.size));
    pipeline_move(crew->pipeline, batch, BATCH_READY, NULL);
}

static void on_claimed(struct store_call *call)
{
    struct batch *batch = call->owner;
    struct crew *crew = batch->handler;
    struct store *store = crew->context->store;
    if (call->fault) {
        /* It may have committed. Only a new epoch can make sure that later rows do not overtake. */
        crew_give_up(crew, call, "a claim has failed");
        pipeline_remove(crew->pipeline, batch);
        return;
    }
    ringing_committed(&crew->context->commons->ringing, call->took_us);
    pipeline_move(crew->pipeline, batch, BATCH_ENCODING, NULL);
    batch->call.done = on_encoded;
    store->type->encode(store, &batch->call, &batch->rows, &batch->encoded);
}

struct batch *claim_rows(struct crew *crew, enum batch_kind kind, struct store_rows rows,
                         bool exactly_once)
{
    struct context *context = crew->context;
    int64_t claim = (int64_t)(context_random(context) >> 1) | 1;
    struct batch *batch = pipeline_add(crew->pipeline, kind, claim, rows);
    histogram_add(&context->stats.batch_rows, (double)rows.count);
    batch->handler = crew;
    batch->call = (struct store_call){.done = on_claimed, .owner = batch};
    context->store->type->claim(context->store, &batch->call, claim, &batch->rows, exactly_once);
    return batch;
}
