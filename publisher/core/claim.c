#include "publisher/core/claim.h"

#include "runtime/invariant.h"

/* The doorbell has to know how long a durable commit takes, and hasty claims do not show it. So
 * one is flushed after so many of them, and so much time, without a durable one. */
#define MEASURE_AFTER_CLAIMS 16
#define MEASURE_AFTER_MS 250

struct claimer {
    struct crew *crew;
    bool exactly_once;
    unsigned flushes; /* That are open. */
    size_t record_size;
};

struct flush {
    struct store_call call;
    struct claimer *claimer;
    int64_t claim;
};

struct claimer *claimer_new(struct crew *crew, bool exactly_once)
{
    return memory_copy(&(struct claimer){crew, exactly_once}, sizeof(struct claimer));
}

void claimer_free(struct claimer *claimer)
{
    INVARIANT(claimer_is_idle(claimer));
    free(claimer);
}

bool claimer_is_idle(const struct claimer *claimer)
{
    return claimer->flushes == 0;
}

size_t claimer_record_size(const struct claimer *claimer)
{
    return claimer->record_size;
}

static void on_flushed(struct store_call *call)
{
    struct flush *flush = call->owner;
    struct claimer *claimer = flush->claimer;
    struct crew *crew = claimer->crew;
    claimer->flushes--;
    if (!call->fault)
        ringing_committed(&crew->context->commons->ringing, call->took_us);
    else if (claimer->exactly_once)
        crew_give_up(crew, call, "a claim could not be made durable");
    for (struct batch *batch = pipeline_first(crew->pipeline); batch; batch = batch->next)
        if (batch->claim == flush->claim)
            batch->durability = call->fault ? CLAIM_HASTY : CLAIM_DURABLE;
    context_wake(crew->context);
    free(flush);
}

static bool is_measure_due(struct context *context)
{
    struct commons *commons = context->commons;
    uint64_t now = context_now(context);
    if (++commons->hasty_claims < MEASURE_AFTER_CLAIMS ||
        now < commons->measured_at + MEASURE_AFTER_MS)
        return false;
    commons->hasty_claims = 0;
    commons->measured_at = now;
    return true;
}

static void follow_haste(struct claimer *claimer, struct batch *batch)
{
    struct context *context = claimer->crew->context;
    batch->durability = CLAIM_HASTY;
    if (!claimer->exactly_once && !is_measure_due(context))
        return;
    struct flush *flush = memory_zeroed(1, sizeof *flush);
    *flush = (struct flush){{.done = on_flushed, .owner = flush}, claimer, batch->claim};
    batch->durability = CLAIM_FLUSHING;
    claimer->flushes++;
    context->store->type->flush(context->store, &flush->call);
}

static void on_encoded(struct store_call *call)
{
    struct batch *batch = call->owner;
    struct claimer *claimer = batch->handler;
    struct crew *crew = claimer->crew;
    size_t bytes = batch->encoded.bytes.size + (batch->encoded.borrows ? batch->rows.memory : 0) +
                   SIZER_HEADER_COPIES * batch->encoded.header_bytes;
    claimer->record_size = bytes / batch->rows.count;
    pipeline_charge(crew->pipeline, batch, sizer_cost(batch->rows.count, bytes));
    pipeline_move(crew->pipeline, batch, BATCH_READY, NULL);
}

static void encode(struct crew *crew, struct batch *batch)
{
    struct store *store = crew->context->store;
    pipeline_move(crew->pipeline, batch, BATCH_ENCODING, NULL);
    pipeline_charge(crew->pipeline, batch, sizer_cost(batch->rows.count, batch->rows.memory));
    batch->call = (struct store_call){.done = on_encoded, .owner = batch};
    store->type->encode(store, &batch->call, &batch->rows, &batch->encoded);
}

static void on_claimed(struct store_call *call)
{
    struct batch *batch = call->owner;
    struct claimer *claimer = batch->handler;
    struct crew *crew = claimer->crew;
    struct commons *commons = crew->context->commons;
    if (call->fault) {
        /* It may have committed. Only a new epoch can make sure that later rows do not overtake. */
        crew_give_up(crew, call, "a claim has failed");
        pipeline_remove(crew->pipeline, batch);
        return;
    }
    if (batch->claiming.hasty) {
        follow_haste(claimer, batch);
    } else {
        ringing_committed(&commons->ringing, call->took_us);
        commons->hasty_claims = 0;
    }
    encode(crew, batch);
}

static int64_t draw_claim(const struct claimer *claimer)
{
    return (int64_t)(context_random(claimer->crew->context) >> 1) | 1;
}

void claimer_allow_haste(struct claimer *claimer, struct store_read *read, bool at_once)
{
    read->notes_position = true;
    read->claim = at_once ? draw_claim(claimer) : 0;
    read->exactly_once = claimer->exactly_once;
}

void claimer_take(struct claimer *claimer, struct store_read *read, enum batch_kind kind)
{
    struct crew *crew = claimer->crew;
    struct context *context = crew->context;
    struct batch *batch = pipeline_add(
        crew->pipeline, kind, read->claimed ? read->claim : draw_claim(claimer), read->rows);
    read->rows = (struct store_rows){0};
    histogram_add(&context->stats.batch_rows, (double)batch->rows.count);
    batch->handler = claimer;
    batch->has_failures = read->survey.has_failures;
    batch->clock_gap = read->survey.clock_us - (int64_t)context_now_us(context);
    if (read->claimed) {
        follow_haste(claimer, batch);
        encode(crew, batch);
        return;
    }
    if (read->choice.size.wide)
        pipeline_charge(crew->pipeline, batch, batch->rows.memory);
    batch->claiming = (struct store_claim){.call = {.done = on_claimed, .owner = batch},
                                           .id = batch->claim,
                                           .rows = &batch->rows,
                                           .exactly_once = claimer->exactly_once,
                                           .position = read->position};
    context->store->type->claim(context->store, &batch->claiming);
}

bool claim_is_in_doubt(const struct store_read *read)
{
    enum store_fault fault = read->call.fault;
    return read->claim && fault != STORE_BAD_ROW && fault != STORE_BUSY && fault != STORE_SLOW;
}

void claimer_decline(struct claimer *claimer, struct store_read *read)
{
    struct pipeline *pipeline = claimer->crew->pipeline;
    if (!read->claimed || read->rows.count == 0)
        return;
    pipeline_add(pipeline, BATCH_DECLINED, read->claim, read->rows);
    read->rows = (struct store_rows){0};
    pipeline_rewind(pipeline, "a read has claimed rows that must not be sent yet");
}
