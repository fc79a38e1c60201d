#include "publisher/term.h"

struct term *term_new(struct outbox *outbox)
{
    struct term *term = memory_zeroed(1, sizeof *term);
    *term = (struct term){
        .outbox = outbox,
        .sink = outbox->publisher->sink,
        .pace = {.ringing = &outbox->publisher->ringing,
                 .poll_ms = outbox->settings->poll_interval_ms,
                 .quick_poll_ms = outbox->settings->quick_poll_interval_ms,
                 .due = true},
        .read = {.until = INT64_MAX, .retry_at = TIMER_NEVER},
        .read_through = INT64_MIN,
        .dead_letters.due = true,
        .schedules = {.at = TIMER_NEVER,
                      .outage = {.log = outbox->surroundings->log, .subject = outbox->name}},
        .purge = {.outage = {.log = outbox->surroundings->log, .subject = outbox->name}},
    };
    ration_init(&term->ration, outbox->publisher->settings->batch_size);
    return term;
}

void term_free(struct term *term)
{
    encoder_free(&term->encoder);
    statements_free(&term->statements);
    mapping_free(&term->mapping);
    scan_free(&term->scan);
    ranges_free(&term->read.scan.ranges);
    list_free(&term->troubled_topics);
    free(term->read.holders);
    free(term->transaction.id);
    PQclear(term->transaction.claims);
    free(term);
}

void term_rewind(struct term *term)
{
    if (!term->rewinding)
        outbox_poke(term->outbox);
    term->rewinding = true;
    term->caught_up = term->flushed = false;
}

void term_end(struct term *term, const struct error *error)
{
    if (term->phase == TERM_ENDING)
        return;
    outbox_poke(term->outbox);
    if (error)
        outbox_failed(term->outbox, error);
    term->phase = TERM_ENDING;
    term_rewind(term);
}

bool term_is_over(const struct term *term)
{
    const struct sink *transactional = &term->outbox->transactional;
    return term->phase == TERM_ENDING && !term->tasks && !term->batches &&
           (!transactional->state || kafka_producer_is_closed(transactional->state));
}

void term_send(struct term *term, struct pg_request *request)
{
    term->tasks++;
    pg_pool_send(term->outbox->surroundings->pool, request);
}

void term_answered(struct term *term)
{
    term->tasks--;
    outbox_poke(term->outbox);
}

void term_bind_lease(const struct term *term, struct pg_request *request)
{
    pg_bind_integer(request, term->table.oid);
    pg_bind_text(request, term->outbox->surroundings->name);
    pg_bind_integer(request, term->epoch);
}

void term_add_fence(const struct term *term, struct pg_request *request)
{
    pg_request_add(request, "SELECT pgcrier.fence($1::oid, $2, $3)", PG_PLAIN);
    term_bind_lease(term, request);
}

void term_add_tidy(const struct term *term, struct pg_request *request, int64_t first, int64_t last)
{
    pg_request_add(request, "SELECT pgcrier.tidy($1::oid, $2, $3)", PG_PREPARED);
    pg_bind_integer(request, term->table.oid);
    pg_bind_integer(request, first);
    pg_bind_integer(request, last);
}

void term_leave_out_batches(const struct term *term, struct ranges *ids)
{
    for (const struct batch *batch = term->batches; batch; batch = batch->next)
        ranges_subtract(ids, &batch->ids);
}

struct flaw *term_add_culprit(struct term *term, int64_t id)
{
    struct batch *batch = memory_zeroed(1, sizeof *batch);
    batch->stage = BATCH_FINISHED;
    batch->count = 1;
    batch->rows = memory_copy(&(struct batch_row){.id = id}, sizeof *batch->rows);
    batch_open(batch, term);
    term_rewind(term);
    return encoded_add_flaw(&batch->encoded, 0, true);
}

bool term_upgrade(struct term *term)
{
    struct outbox *outbox = term->outbox;
    if (term->transaction.on || outbox->settings->delivery != DELIVERY_AUTO)
        return false;
    log_write(outbox->surroundings->log, LOG_LEVEL_INFO, outbox->name,
              "delivering exactly once, because a late resend would survive on a compacted topic");
    outbox->compacted = true;
    term_end(term, NULL);
    return true;
}
