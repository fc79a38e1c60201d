#include "publisher/core/dispatcher.h"

#include "runtime/invariant.h"

/* A batch waits this long to hear about its topics, before their rows are set aside. */
#define TOPIC_PATIENCE_MS 300
/* A sink that is silent for this long, and gives no reason, starts afresh. */
#define SILENCE_MS 30000
/* After a refusal the sink stays apart from the other outboxes' for this long. */
#define ISOLATION_MS 60000
/* A full read takes at least this part of the window, or these bytes beside other outboxes. Each is
 * half of what the sizer aims at, since it has to guess the size of the rows. */
#define FULL_READS_PER_WINDOW 10
#define FULL_SMALL_READ 32768

enum verdict { VERDICT_SEND, VERDICT_WAIT, VERDICT_RELEASE };

struct dispatcher {
    struct crew *crew;
    struct transaction *transaction;
    enum { UPGRADE_NEVER, UPGRADE_IF_COMPACTED, UPGRADE_NOW } upgrade;
    uint64_t undecided_since; /* Of the next batch; NEVER unless it waits for an answer. */
    uint64_t isolated_until;
    unsigned vouchings;
    struct {
        int64_t claim;
        size_t unresolved;
        uint64_t since;
    } silence; /* Of the sink, about the oldest batch that it has. */
};

struct vouching {
    struct store_call call;
    struct dispatcher *dispatcher;
};

struct dispatcher *dispatcher_new(struct crew *crew, struct transaction *transaction, bool upgrades)
{
    struct dispatcher dispatcher = {.crew = crew,
                                    .transaction = transaction,
                                    .upgrade = upgrades ? UPGRADE_IF_COMPACTED : UPGRADE_NEVER,
                                    .undecided_since = NEVER};
    return memory_copy(&dispatcher, sizeof dispatcher);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    INVARIANT(dispatcher_is_idle(dispatcher));
    free(dispatcher);
}

bool dispatcher_is_idle(const struct dispatcher *dispatcher)
{
    return dispatcher->vouchings == 0;
}

bool dispatcher_wants_exactly_once(const struct dispatcher *dispatcher)
{
    return dispatcher->upgrade == UPGRADE_NOW;
}

static void note_trouble(const struct crew *crew)
{
    bypass_troubled(crew->bypass, crew->context->stats.published, context_now(crew->context));
}

static void refuse(struct batch *batch, size_t index, const char *reason)
{
    const struct record *record = &batch->encoded.records[index];
    flaw_set(encoded_add_flaw(&batch->encoded, index, false), "refused",
             "topic %.100s refused it (%zu bytes): %s", record->topic, record_size(record), reason);
}

static void take_setback(struct dispatcher *dispatcher, struct batch *batch, size_t index,
                         enum record_outcome outcome, const char *reason)
{
    struct crew *crew = dispatcher->crew;
    if (outcome == RECORD_REFUSED) {
        refuse(batch, index, reason);
        note_trouble(crew);
        dispatcher->isolated_until = context_after(crew->context, ISOLATION_MS);
    } else if (outcome == RECORD_DEFERRED) {
        struct encoded *encoded = &batch->encoded;
        flaw_set(encoded_add_flaw(encoded, index, false), "deferred",
                 "it keeps failing, and makes way for other keys: %s", reason);
        encoded->flaws[encoded->flaw_count - 1].spared = true;
        note_trouble(crew);
    } else if (pipeline_flow(crew->pipeline) == FLOW_FORWARD) {
        char what[400];
        snprintf(what, sizeof what, "records keep coming back from the sink%s%s",
                 reason ? ": " : "", reason ? reason : "");
        health_stumbled(crew->health, what);
    }
    pipeline_rewind(crew->pipeline, "a record was not delivered");
}

static void on_resolved(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct batch *batch = (struct batch *)record->sender;
    struct dispatcher *dispatcher = batch->handler;
    size_t index = (size_t)(record - batch->encoded.records);
    INVARIANT(batch->unresolved > 0);
    if (outcome == RECORD_DELIVERED) {
        batch->rows.items[index].delivered = true;
        batch->delivered++;
        batch->delivered_bytes += record->key.size + record->value.size;
    } else {
        take_setback(dispatcher, batch, index, outcome, reason);
    }
    if (--batch->unresolved > 0)
        return;
    if (dispatcher->transaction)
        transaction_resolved(dispatcher->transaction, batch);
    else
        pipeline_move(dispatcher->crew->pipeline, batch, BATCH_FINISHED, NULL);
}

static enum topic_state ask_topic(struct dispatcher *dispatcher, const char *topic,
                                  const char **why)
{
    struct context *context = dispatcher->crew->context;
    enum topic_state state = context->sink->type->topic(context->sink, topic, why);
    if (state == TOPIC_COMPACTED && dispatcher->upgrade == UPGRADE_IF_COMPACTED) {
        log_write(
            context->log, LOG_LEVEL_INFO, context->name,
            "delivering exactly once, because a late resend would survive on a compacted topic");
        dispatcher->upgrade = UPGRADE_NOW;
        pipeline_end(dispatcher->crew->pipeline, "a topic is compacted");
    }
    return state;
}

/* Gives the row a flaw if its ready topic cannot take it. False if the sink cannot tell yet. */
static bool screen(struct sink *sink, struct batch *batch, size_t index, enum topic_state state)
{
    struct record *record = &batch->encoded.records[index];
    const char *why = NULL;
    if (state == TOPIC_COMPACTED && !record->key.data) {
        flaw_set(encoded_add_flaw(&batch->encoded, index, true), "no_key",
                 "it has no key, which compacted topic %.150s needs", record->topic);
        record->topic = NULL;
        return true;
    }
    enum record_forecast forecast =
        sink->type->forecast ? sink->type->forecast(sink, record, &why) : RECORD_ACCEPTABLE;
    if (forecast == RECORD_UNACCEPTABLE) {
        refuse(batch, index, why);
        record->topic = NULL;
    }
    return forecast != RECORD_UNDECIDED;
}

/* With `impatient`, a topic of which the sink knows nothing yet counts as blocked. */
static enum verdict judge(struct dispatcher *dispatcher, struct batch *batch, bool impatient)
{
    struct crew *crew = dispatcher->crew;
    const char *topic = NULL;
    enum topic_state state = TOPIC_UNKNOWN;
    bool undecided = false;
    bool set_aside = false;
    for (size_t i = 0; i < batch->rows.count; i++) {
        const struct record *record = &batch->encoded.records[i];
        if (!record->topic)
            continue;
        if (!topic || (topic != record->topic && strcmp(topic, record->topic) != 0)) {
            topic = record->topic;
            state = ask_topic(dispatcher, topic, NULL);
            if (state == TOPIC_BLOCKED || (state == TOPIC_UNKNOWN && impatient)) {
                topics_set_aside(crew->topics, topic);
                set_aside = true;
            }
        }
        if (topic_state_is_ready(state) ? !screen(crew->context->sink, batch, i, state)
                                        : state == TOPIC_UNKNOWN)
            undecided = true;
    }
    if (set_aside || pipeline_flow(crew->pipeline) != FLOW_FORWARD)
        return VERDICT_RELEASE;
    if (undecided)
        return VERDICT_WAIT;
    return batch->encoded.flaw_count ? VERDICT_RELEASE : VERDICT_SEND;
}

static enum verdict judge_next(struct dispatcher *dispatcher, struct batch *batch)
{
    struct context *context = dispatcher->crew->context;
    bool ready = context->sink->type->status(context->sink).ready;
    bool impatient = ready && dispatcher->undecided_since != NEVER &&
                     context_is_due(context, dispatcher->undecided_since + TOPIC_PATIENCE_MS);
    enum verdict verdict = judge(dispatcher, batch, impatient);
    if (verdict != VERDICT_WAIT || !ready) {
        dispatcher->undecided_since = NEVER;
    } else if (dispatcher->undecided_since == NEVER) {
        dispatcher->undecided_since = context_now(context);
        context_wake_at(context, dispatcher->undecided_since + TOPIC_PATIENCE_MS);
    }
    return verdict;
}

static void on_vouched(struct store_call *call)
{
    struct vouching *vouching = call->owner;
    vouching->dispatcher->vouchings--;
    context_wake(vouching->dispatcher->crew->context);
    free(vouching);
}

/* Whatever ends the process from now on, an outage for one, these rows did not. */
static void vouch(struct dispatcher *dispatcher, int64_t claim)
{
    struct store *store = dispatcher->crew->context->store;
    struct vouching *vouching = memory_zeroed(1, sizeof *vouching);
    *vouching = (struct vouching){{.done = on_vouched, .owner = vouching}, dispatcher};
    dispatcher->vouchings++;
    store->type->vouch(store, &vouching->call, claim);
}

static bool is_full_read(const struct context *context, const struct batch *batch)
{
    size_t fetched = sizer_cost(batch->rows.count, batch->rows.memory);
    size_t cost = fetched > batch->cost ? fetched : batch->cost;
    return batch->kind == BATCH_SUSPECT || batch->rows.count >= context->commons->batch_size ||
           cost >= context->commons->window.size / FULL_READS_PER_WINDOW ||
           (cost >= FULL_SMALL_READ && !context_is_alone(context));
}

static void send_batch(struct dispatcher *dispatcher, struct batch *batch)
{
    struct crew *crew = dispatcher->crew;
    struct sink *sink = crew->context->sink;
    bool is_full = is_full_read(crew->context, batch);
    batch->sender.resolved = on_resolved;
    batch->handler = dispatcher;
    batch->unresolved = batch->rows.count;
    batch->sent_at = context_now(crew->context);
    pipeline_move(crew->pipeline, batch, BATCH_SENT, NULL);
    for (size_t i = 0; i < batch->rows.count; i++) {
        struct record *record = &batch->encoded.records[i];
        record->sender = &batch->sender;
        record->is_of_full_read = is_full;
        /* Once a record has come back, no later one may go. */
        if (pipeline_flow(crew->pipeline) == FLOW_FORWARD)
            sink->type->send(sink, record);
        else
            on_resolved(record, RECORD_RETURNED, NULL);
    }
    if (batch->kind == BATCH_SUSPECT)
        vouch(dispatcher, batch->claim);
}

static void release_batch(struct dispatcher *dispatcher, struct batch *batch)
{
    struct pipeline *pipeline = dispatcher->crew->pipeline;
    const char *reason = "a batch has a bad row, or a topic that takes no records";
    if (pipeline_flow(pipeline) == FLOW_FORWARD) {
        note_trouble(dispatcher->crew);
        /* The next read stops where this one did, so newer bad rows cannot keep these waiting. */
        if (batch->kind == BATCH_OVERTAKER)
            pipeline_rewind(pipeline, reason);
        else
            pipeline_rewind_to(pipeline, batch->rows.items[batch->rows.count - 1].id, reason);
    }
    dispatcher->undecided_since = NEVER;
    pipeline_move(pipeline, batch, BATCH_FINISHED, "it is released unsent");
}

static void drop_records(struct dispatcher *dispatcher, struct batch *batch)
{
    struct store *store = dispatcher->crew->context->store;
    free(batch->encoded.records);
    batch->encoded.records = NULL;
    buffer_free(&batch->encoded.bytes);
    store->type->drop(store, &batch->rows);
    /* Without a transaction its bytes still count, so the window bounds what a crash sends again.
     */
    pipeline_charge(dispatcher->crew->pipeline, batch,
                    batch->rows.count * sizeof *batch->rows.items +
                        (dispatcher->transaction ? 0 : batch->rows.bytes));
}

static void send_in_order(struct dispatcher *dispatcher)
{
    struct pipeline *pipeline = dispatcher->crew->pipeline;
    struct transaction *transaction = dispatcher->transaction;
    for (struct batch *batch = pipeline_first(pipeline); batch; batch = batch->next) {
        bool forward = pipeline_flow(pipeline) == FLOW_FORWARD;
        if (batch->stage > BATCH_SENT && batch->encoded.records)
            drop_records(dispatcher, batch);
        if (batch->stage > BATCH_READY || (batch->stage < BATCH_READY && !forward))
            continue;
        if (batch->stage < BATCH_READY ||
            (forward && transaction && transaction_is_committing(transaction)))
            return;
        enum verdict verdict = forward ? judge_next(dispatcher, batch) : VERDICT_RELEASE;
        if (verdict == VERDICT_RELEASE)
            release_batch(dispatcher, batch);
        else if (verdict == VERDICT_WAIT || (transaction && !transaction_admit(transaction, batch)))
            return;
        else
            send_batch(dispatcher, batch);
    }
}

static void watch_silence(struct dispatcher *dispatcher, const struct batch *batch)
{
    struct context *context = dispatcher->crew->context;
    struct sink_status status = context->sink->type->status(context->sink);
    bool heard = batch->claim != dispatcher->silence.claim ||
                 batch->unresolved != dispatcher->silence.unresolved || status.away ||
                 status.throttled;
    if (!heard && !context_is_due(context, dispatcher->silence.since + SILENCE_MS))
        return;
    dispatcher->silence.claim = batch->claim;
    dispatcher->silence.unresolved = batch->unresolved;
    dispatcher->silence.since = context_now(context);
    context_wake_at(context, dispatcher->silence.since + SILENCE_MS);
    if (heard)
        return;
    log_write(context->log, LOG_LEVEL_WARNING, context->name,
              "records have had no answer for %d s, so the sink starts afresh", SILENCE_MS / 1000);
    context->sink->type->abort(context->sink);
}

void dispatcher_advance(struct dispatcher *dispatcher)
{
    struct context *context = dispatcher->crew->context;
    struct pipeline *pipeline = dispatcher->crew->pipeline;
    if (context->sink->type->isolate && !dispatcher->transaction && pipeline_count(pipeline) == 0)
        context->sink->type->isolate(context->sink,
                                     !context_is_due(context, dispatcher->isolated_until));
    send_in_order(dispatcher);
    const struct batch *sent = pipeline_find(pipeline, BATCH_SENT);
    if (sent)
        watch_silence(dispatcher, sent);
}

bool dispatcher_takes_rows(struct dispatcher *dispatcher, const char *fixed_topic)
{
    struct sink *sink = dispatcher->crew->context->sink;
    const char *why = NULL;
    enum topic_state state = fixed_topic ? ask_topic(dispatcher, fixed_topic, &why) : TOPIC_READY;
    if (fixed_topic && state != TOPIC_UNKNOWN)
        topics_note_fixed(dispatcher->crew->topics, why);
    struct sink_status status = sink->type->status(sink);
    return topic_state_is_ready(state) && status.ready && !status.full;
}
