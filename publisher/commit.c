/* Exactly-once delivery: batches go out in Kafka transactions, one at a time.
 *
 * Each commit carries a marker that names its claims, and the earlier ones that are not yet durably
 * settled. If anything goes wrong the term ends. Batches whose commit was never asked for are
 * released; those in doubt keep their claims, and the next term looks at the marker. */
#include "publisher/term.h"

#include "runtime/kafka/transaction.h"

#include <inttypes.h>

/* Each transaction costs some 20 ms at the broker, so under a backlog it stays open for a while.
 * Its claims are settled during the next. */
#define LONGEST_MS 250
#define MOST_BATCHES (RATION_MAX_BATCHES * 3 / 8)

_Static_assert(RATION_MAX_BATCHES * sizeof "0123456789abcdef" <= KAFKA_MAX_MARKER,
               "a marker must be able to name every open claim");

static bool is_full(const struct term *term)
{
    return term->transaction.batches >= MOST_BATCHES || timer_now() >= term->transaction.ends_at;
}

bool commit_admit(struct term *term, const struct batch *batch)
{
    if (!term->transaction.on)
        return true;
    struct error error;
    if (term->transaction.state == TRANSACTION_NONE) {
        if (!kafka_transaction_begin(kafka_producer_client(term->sink.state), &error)) {
            term_end(term, &error);
            return false;
        }
        term->transaction.state = TRANSACTION_OPEN;
        term->transaction.batches = 0;
        term->transaction.ends_at = timer_now() + LONGEST_MS;
        snprintf(term->transaction.topic, sizeof term->transaction.topic, "%s",
                 batch->encoded.records->topic);
    }
    if (term->transaction.state != TRANSACTION_OPEN || (term->transaction.batches && is_full(term)))
        return false;
    term->transaction.batches++;
    return true;
}

static void on_committed(void *data, const struct error *error, const char *markers)
{
    struct term *term = data;
    (void)markers;
    if (term->transaction.state != TRANSACTION_COMMITTING)
        return;
    if (error) {
        term->transaction.failed = true;
        term_end(term, error);
        return;
    }
    term->transaction.state = TRANSACTION_NONE;
    kafka_producer_committed(term->sink.state);
    for (struct batch *batch = term->batches; batch; batch = batch->next)
        if (batch->stage == BATCH_ACKNOWLEDGED)
            batch_move(batch, BATCH_FINISHED);
}

static void commit(struct term *term)
{
    struct buffer marker = {0};
    for (const struct batch *batch = term->batches; batch; batch = batch->next)
        if (batch->delivered)
            buffer_format(&marker, "%016" PRIx64 " ", (uint64_t)batch->claim);
    term->transaction.state = TRANSACTION_COMMITTING;
    kafka_transaction_commit(kafka_producer_client(term->sink.state), term->transaction.id,
                             term->transaction.topic, buffer_text(&marker), on_committed, term);
    buffer_free(&marker);
}

static void abandon(struct term *term)
{
    bool in_doubt = term->transaction.state == TRANSACTION_COMMITTING;
    for (struct batch *batch = term->batches, *next; batch; batch = next) {
        next = batch->next;
        if (batch->stage != BATCH_ACKNOWLEDGED)
            continue;
        if (in_doubt) {
            term->outbox->stats.lost_claims++;
            batch_close(batch);
            continue;
        }
        for (size_t i = 0; i < batch->count; i++)
            batch->rows[i].delivered = false;
        batch->delivered = batch->delivered_bytes = 0;
        batch_move(batch, BATCH_FINISHED);
    }
    term->transaction.state = TRANSACTION_NONE;
}

static bool any_at(const struct term *term, enum batch_stage stage)
{
    for (const struct batch *batch = term->batches; batch; batch = batch->next)
        if (batch->stage == stage)
            return true;
    return false;
}

static void consider_commit(struct term *term)
{
    if (any_at(term, BATCH_SENT))
        return;
    if (term->caught_up || term->rewinding || term->ration.careful_rows || is_full(term))
        commit(term);
    else
        outbox_poke_at(term->outbox, term->transaction.ends_at);
}

void commit_advance(struct term *term)
{
    struct kafka_producer *producer = term->outbox->transactional.state;
    if (!term->transaction.id)
        return;
    bool needed = term->transaction.on || (term->phase == TERM_STARTING && !term->tasks);
    if (needed && !kafka_producer_client(producer) && term->phase != TERM_ENDING) {
        /* The producer has said why, if anybody needs to know. */
        term_end(term,
                 term->phase == TERM_STARTING ? &(struct error){.class = ERROR_CONNECTION} : NULL);
    }
    term->transaction.failed =
        term->transaction.failed || (needed && !kafka_producer_client(producer));
    if (term->transaction.failed) {
        term_end(term, NULL);
        abandon(term);
    }
    if (term->phase == TERM_ENDING && term->transaction.state == TRANSACTION_NONE)
        kafka_producer_abort(producer);
    else if (term->transaction.state == TRANSACTION_OPEN)
        consider_commit(term);
}
