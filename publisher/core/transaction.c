#include "publisher/core/transaction.h"

#include "publisher/core/marker.h"
#include "runtime/invariant.h"
#include "runtime/state.h"

/* Each transaction costs some 20 ms at the broker, so under a backlog it stays open for a while.
 * Its claims are settled during the next. */
#define LONGEST_MS 250
#define MOST_BATCHES (SIZER_MAX_BATCHES * 3 / 8)
/* A marker goes with its topic, so it is kept on each, up to this many. */
#define MOST_MARKED_TOPICS 64

_Static_assert(MARKER_WRITER_SIZE + SIZER_MAX_BATCHES * MARKER_CLAIM_SIZE <= SINK_MAX_MARKER,
               "a marker must be able to name every open claim");

enum state { BETWEEN, OPEN, COMMITTING, ABANDONED, IN_DOUBT };

static const struct state_rule STATES[] = {
    [BETWEEN] = {"no transaction", STATE_TO(OPEN) | STATE_TO(ABANDONED)},
    [OPEN] = {"transaction open", STATE_TO(COMMITTING) | STATE_TO(ABANDONED)},
    [COMMITTING] = {"transaction committing", STATE_TO(BETWEEN) | STATE_TO(IN_DOUBT)},
    [ABANDONED] = {"transaction abandoned", 0},
    [IN_DOUBT] = {"transaction in doubt", 0},
};

struct transaction {
    struct crew *crew;
    struct budget *budget;
    uint64_t sidecar;
    int64_t epoch;
    enum state state;
    size_t batches;
    uint64_t ends_at;
    struct list topics;
    struct buffer marker;
    struct sink_call call;
};

/* Without a reason it is the normal path, which is too busy to log. */
static void move(struct transaction *transaction, enum state state, const char *reason)
{
    const struct context *context = transaction->crew->context;
    transaction->state = state_move(STATES, transaction->state, state, reason ? context->log : NULL,
                                    context->name, reason ? reason : "as usual");
    if (state == ABANDONED || state == IN_DOUBT)
        pipeline_end(transaction->crew->pipeline, reason);
}

struct transaction *transaction_new(struct crew *crew, struct budget *budget, uint64_t sidecar,
                                    int64_t epoch)
{
    struct transaction transaction = {
        .crew = crew, .budget = budget, .sidecar = sidecar, .epoch = epoch};
    return memory_copy(&transaction, sizeof transaction);
}

void transaction_free(struct transaction *transaction)
{
    INVARIANT(transaction_is_closed(transaction));
    list_free(&transaction->topics);
    buffer_free(&transaction->marker);
    free(transaction);
}

bool transaction_is_closed(const struct transaction *transaction)
{
    return transaction->state != OPEN && transaction->state != COMMITTING;
}

bool transaction_is_committing(const struct transaction *transaction)
{
    return transaction->state == COMMITTING;
}

/* In the measure that a read's size is given in. */
static size_t weight(const struct batch *batch)
{
    return sizer_cost(batch->rows.count, batch->rows.bytes);
}

size_t transaction_room(const struct transaction *transaction)
{
    size_t unanswered = 0;
    for (struct batch *batch = pipeline_first(transaction->crew->pipeline); batch;
         batch = batch->next)
        unanswered += batch->stage <= BATCH_SENT ? weight(batch) : 0;
    return budget_room(transaction->budget, unanswered);
}

static bool is_full(const struct transaction *transaction)
{
    return transaction->batches >= MOST_BATCHES ||
           context_is_due(transaction->crew->context, transaction->ends_at);
}

static bool begin(struct transaction *transaction)
{
    struct crew *crew = transaction->crew;
    struct sink *sink = crew->context->sink;
    struct error error;
    if (!sink->type->begin(sink, &error)) {
        health_failed(crew->health, &error);
        move(transaction, ABANDONED, "a transaction could not begin");
        return false;
    }
    move(transaction, OPEN, NULL);
    transaction->batches = 0;
    transaction->ends_at = context_after(crew->context, LONGEST_MS);
    list_free(&transaction->topics);
    return true;
}

static void note_topics(struct list *topics, const struct batch *batch)
{
    const char *last = NULL;
    for (size_t i = 0; i < batch->rows.count && topics->count < MOST_MARKED_TOPICS; i++) {
        const char *topic = batch->encoded.records[i].topic;
        if (topic != last && (!last || strcmp(topic, last) != 0) && !list_has(topics, topic))
            list_add(topics, topic);
        last = topic;
    }
}

bool transaction_admit(struct transaction *transaction, const struct batch *batch)
{
    if (transaction->state == BETWEEN && !begin(transaction))
        return false;
    if (transaction->state != OPEN || (transaction->batches && is_full(transaction)))
        return false;
    transaction->batches++;
    note_topics(&transaction->topics, batch);
    return true;
}

static bool is_throttled(const struct context *context)
{
    return context->sink->type->status(context->sink).throttled;
}

void transaction_resolved(struct transaction *transaction, struct batch *batch)
{
    struct context *context = transaction->crew->context;
    pipeline_move(transaction->crew->pipeline, batch, BATCH_ACKNOWLEDGED, NULL);
    uint64_t took = context_now(context) - batch->sent_at;
    if (batch->delivered == batch->rows.count)
        budget_answered(transaction->budget, weight(batch), took, is_throttled(context));
    else
        budget_failed(transaction->budget, took, is_throttled(context));
    if (batch->delivered < batch->rows.count && transaction->state == OPEN)
        move(transaction, ABANDONED, "a record of the transaction was not delivered");
}

static void on_committed(struct sink_call *call, const struct error *error)
{
    struct transaction *transaction = call->owner;
    struct crew *crew = transaction->crew;
    if (error) {
        health_failed(crew->health, error);
        budget_failed(transaction->budget, 0, is_throttled(crew->context));
    }
    move(transaction, error ? IN_DOUBT : BETWEEN, error ? "a commit has failed" : NULL);
    for (struct batch *batch; (batch = pipeline_find(crew->pipeline, BATCH_ACKNOWLEDGED));) {
        crew->context->stats.lost_claims += error != NULL;
        pipeline_move(crew->pipeline, batch, error ? BATCH_STRANDED : BATCH_FINISHED,
                      error ? "its commit is in doubt" : NULL);
    }
}

/* A claim leaves the pipeline only once it is durably settled, so the marker names all that a
 * successor could find. */
static void commit(struct transaction *transaction)
{
    struct sink *sink = transaction->crew->context->sink;
    transaction->marker.size = 0;
    marker_begin(&transaction->marker, transaction->sidecar, transaction->epoch);
    for (struct batch *batch = pipeline_first(transaction->crew->pipeline); batch;
         batch = batch->next) {
        INVARIANT(batch->delivered == 0 || batch->delivered == batch->rows.count);
        if (batch->delivered)
            marker_add_claim(&transaction->marker, batch->claim);
    }
    INVARIANT(transaction->marker.size <= SINK_MAX_MARKER);
    move(transaction, COMMITTING, NULL);
    transaction->call = (struct sink_call){on_committed, transaction};
    sink->type->commit(sink, &transaction->call, &transaction->topics,
                       buffer_text(&transaction->marker));
}

static void release_acknowledged(struct pipeline *pipeline)
{
    for (struct batch *batch; (batch = pipeline_find(pipeline, BATCH_ACKNOWLEDGED));) {
        for (size_t i = 0; i < batch->rows.count; i++)
            batch->rows.items[i].delivered = false;
        batch->delivered = batch->delivered_bytes = 0;
        pipeline_move(pipeline, batch, BATCH_FINISHED, "its transaction is abandoned");
    }
}

/* A marker that names a claim which a crash has taken back would not keep its rows from being sent
 * again. */
static enum claim_durability least_durability(const struct pipeline *pipeline)
{
    enum claim_durability least = CLAIM_DURABLE;
    for (struct batch *batch = pipeline_first(pipeline); batch; batch = batch->next)
        if (batch->stage == BATCH_ACKNOWLEDGED && batch->durability > least)
            least = batch->durability;
    return least;
}

void transaction_advance(struct transaction *transaction, bool hurry)
{
    struct crew *crew = transaction->crew;
    struct pipeline *pipeline = crew->pipeline;
    struct sink *sink = crew->context->sink;
    if ((transaction->state == BETWEEN || transaction->state == OPEN) &&
        sink->type->mode(sink) != SINK_TRANSACTIONAL) {
        if (pipeline_flow(pipeline) == FLOW_FORWARD)
            health_stumbled(crew->health, "the sink keeps losing its transactions");
        move(transaction, ABANDONED, "the sink has lost its transaction");
    }
    enum claim_durability durability = least_durability(pipeline);
    if (transaction->state == OPEN && durability == CLAIM_HASTY)
        move(transaction, ABANDONED, "a claim of the transaction is not durable");
    if (transaction->state == ABANDONED)
        release_acknowledged(pipeline);
    if (transaction->state != OPEN || pipeline_find(pipeline, BATCH_SENT) ||
        durability != CLAIM_DURABLE)
        return;
    if (hurry || pipeline_flow(pipeline) != FLOW_FORWARD ||
        pipeline_first(pipeline)->kind != BATCH_ORDINARY || is_full(transaction))
        commit(transaction);
}
