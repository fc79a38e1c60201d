/* Announcing quarantined rows on the dead-letter topic, at least once. The rows stay quarantined.
 */
#include "publisher/core/chores/chore.h"

#define RETRY_MS 5000
/* A predecessor's last request can quarantine a row without a word to this tenure. */
#define LOOK_AGAIN_MS 30000
/* The sink starts afresh if it has not answered for the letters by then. */
#define SILENCE_MS 30000

struct dead_letters {
    struct chore chore;
    struct record_sender sender;
    struct store_letters letters;
    struct store_call announcing;
    size_t unresolved;
    size_t delivered;
    uint64_t abort_at;
    uint64_t looked_at;
    uint64_t at; /* NEVER while none is known to be due. */
};

static bool topic_is_ready(const struct context *context)
{
    struct sink *sink = context->letter_sink;
    return topic_state_is_ready(
        sink->type->topic(sink, context->settings->dead_letter_topic, NULL));
}

static void rest(struct dead_letters *state, uint64_t delay_ms)
{
    uint64_t at = context_after(state->chore.context, delay_ms);
    state->at = delay_ms == NEVER ? state->at : at;
    state->chore.busy = false;
    free(state->letters.rows.items);
    state->letters.rows = (struct store_rows){0};
    encoded_free(&state->letters.encoded);
    context_wake(state->chore.context);
}

static void on_announced(struct store_call *call)
{
    rest(call->owner, call->fault ? RETRY_MS : 0);
}

static void on_resolved(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct dead_letters *state =
        (struct dead_letters *)((char *)record->sender - offsetof(struct dead_letters, sender));
    struct store *store = state->chore.context->store;
    (void)reason;
    state->letters.rows.items[record - state->letters.encoded.records].delivered =
        outcome == RECORD_DELIVERED;
    state->delivered += outcome == RECORD_DELIVERED;
    /* What this topic cannot take is announced without its content. */
    if (outcome == RECORD_REFUSED)
        state->letters.bare = true;
    if (--state->unresolved > 0)
        return;
    if (state->delivered)
        store->type->announced(store, &state->announcing, &state->letters.rows);
    else
        rest(state, RETRY_MS);
}

static void on_found(struct store_call *call)
{
    struct dead_letters *state = call->owner;
    struct context *context = state->chore.context;
    size_t count = state->letters.rows.count;
    bool well = !call->fault && topic_is_ready(context);
    state->letters.bare = call->fault == STORE_BAD_ROW;
    if (!well || count == 0) {
        rest(state, well ? NEVER : RETRY_MS);
        return;
    }
    state->unresolved = count;
    state->delivered = 0;
    state->abort_at = context_after(context, SILENCE_MS);
    context_wake_at(context, state->abort_at);
    for (size_t i = 0; i < count; i++) {
        struct record *record = &state->letters.encoded.records[i];
        record->sender = &state->sender;
        context->letter_sink->type->send(context->letter_sink, record);
    }
}

static void abort_letters(struct chore *chore)
{
    if (((struct dead_letters *)chore)->unresolved)
        chore->context->letter_sink->type->abort(chore->context->letter_sink);
}

static void advance(struct chore *chore, const struct briefing *briefing)
{
    struct dead_letters *state = (struct dead_letters *)chore;
    struct context *context = chore->context;
    struct sink *sink = context->letter_sink;
    if (state->at == NEVER &&
        (briefing->new_failures || (briefing->survey->has_failures &&
                                    context_is_due(context, state->looked_at + LOOK_AGAIN_MS))))
        state->at = 0;
    if (state->unresolved && context_is_due(context, state->abort_at) &&
        !sink->type->status(sink).away) {
        state->abort_at = context_after(context, SILENCE_MS);
        sink->type->abort(sink);
    }
    if (chore->busy || !context_is_due(context, state->at) || !topic_is_ready(context))
        return;
    chore->busy = true;
    state->at = NEVER;
    state->looked_at = context_now(context);
    context->store->type->letters(context->store, &state->letters);
}

struct chore *chore_dead_letters(struct context *context)
{
    if (!context->letter_sink)
        return NULL;
    struct dead_letters *state = memory_zeroed(1, sizeof *state);
    *state = (struct dead_letters){.chore = {context, advance, abort_letters},
                                   .sender = {on_resolved},
                                   .letters.call = {.done = on_found, .owner = state},
                                   .announcing = {.done = on_announced, .owner = state}};
    return &state->chore;
}
