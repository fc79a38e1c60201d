/* Settling: ending a claim and finishing its delivered rows, in one transaction.
 *
 * It is safe to repeat and safe after a takeover, since it does nothing once the claim is gone. So
 * a batch is tried until it is settled, through any outage, and never sent again meanwhile. */
#include "publisher/term.h"

#include <inttypes.h>
#include <math.h>

#define PARALLEL_SETTLES 2
/* Small batches share a transaction, up to about this many rows. */
#define ROWS_PER_REQUEST 1024
#define SMALL_EVERY_MS 10
/* Walking over this many ids costs about as much as looking one up. */
#define IDS_PER_LOOKUP 4

static void count_delivery(struct outbox *outbox, const struct batch *batch)
{
    outbox->stats.published += batch->delivered;
    outbox->stats.published_bytes += batch->delivered_bytes;
    for (size_t i = 0; i < batch->count && outbox->settings->timed; i++) {
        const struct batch_row *row = &batch->rows[i];
        if (row->delivered && row->created_at > 0 && row->created_at < INT64_MAX)
            histogram_add(&outbox->stats.delay,
                          fmax(0, (double)(batch->finished_at - row->created_at) / 1e6));
    }
}

/* Returns whether all went as it should. */
static bool take_settlement(struct batch *batch, const PGresult *result)
{
    struct term *term = batch->term;
    struct outbox *outbox = term->outbox;
    if (!pg_bool(result, 0, "held")) {
        term_end(term, NULL);
        if (batch->unsure)
            return false;
        outbox->stats.lost_claims++;
        log_write(outbox->surroundings->log, LOG_LEVEL_WARNING, outbox->name,
                  "lost a claim of %zu rows to another owner, which sends them", batch->count);
        return false;
    }
    count_delivery(outbox, batch);
    int64_t missed = (int64_t)batch->delivered - pg_integer(result, 0, "finished");
    if (missed > 0) {
        struct error error;
        error_set(&error, ERROR_TRANSIENT,
                  "%" PRId64
                  " delivered rows could not be finished: they are gone, or still pending",
                  missed);
        error_hint(&error, "unless the table was emptied, look for a trigger or rule that undoes "
                           "it, and at custom.mark");
        term_end(term, &error);
    } else if (batch->delivered == batch->count) {
        scan_settled(&term->scan, batch->rows[batch->count - 1].id);
    }
    return missed <= 0;
}

static void take_failure(const struct batch *batch, const struct row_flaw *flaw,
                         const PGresult *result)
{
    struct outbox *outbox = batch->term->outbox;
    if (PQntuples(result) == 0)
        return;
    outbox->stats.failed++;
    bool quarantined = pg_bool(result, 0, "quarantined");
    log_write(outbox->surroundings->log, quarantined ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
              outbox->name, "row %" PRId64 " %s (%s, attempt %s): %s", batch->rows[flaw->index].id,
              quarantined ? "is quarantined" : "failed and will be tried again", flaw->flaw.tag,
              pg_text(result, 0, "attempts"), flaw->flaw.message);
    batch->term->dead_letters.due = true;
}

static void fail_settling(struct term *term, const struct pg_request *request)
{
    struct error error = request->error;
    /* The statement no longer fits the table, or the lease has gone: the next term recovers. */
    bool hopeless = error.class == ERROR_FATAL && !error_is(&error, "42501");
    if (error_is(&error, "42501"))
        error_hint(&error,
                   "GRANT %s ON %s to pgcrier's role; pgcrier migrate --grants ROLE prints all "
                   "that it needs",
                   term->outbox->settings->after_publish == AFTER_PUBLISH_DELETE ? "DELETE"
                                                                                 : "UPDATE",
                   term->outbox->name);
    error_wrap(&error, "cannot settle");
    if (hopeless)
        term_end(term, error_is(&error, SQLSTATE_LEASE_LOST) ? NULL : &error);
    else
        outbox_failed(term->outbox, &error);
    for (struct batch *batch = term->batches, *next; batch; batch = next) {
        next = batch->next;
        if (batch->settling != request)
            continue;
        batch->settling = NULL;
        batch->unsure = batch->unsure || error.class == ERROR_CONNECTION;
        batch_move(batch, BATCH_FINISHED);
        if (hopeless)
            batch_close(batch);
    }
}

static void on_settled(struct pg_request *request)
{
    struct term *term = request->data;
    term_answered(term);
    term->settles--;
    if (request->error.class != ERROR_NONE) {
        fail_settling(term, request);
        return;
    }
    bool well = true;
    size_t delivered = 0;
    for (struct batch *batch = term->batches, *next; batch; batch = next) {
        next = batch->next;
        if (batch->settling != request)
            continue;
        size_t index = batch->first_result;
        if (batch->claim)
            well = take_settlement(batch, pg_result(request, index++)) && well;
        for (size_t i = 0; i < batch->encoded.flaw_count && !batch->unsure; i++)
            take_failure(batch, &batch->encoded.flaws[i], pg_result(request, index++));
        delivered += batch->delivered;
        batch_close(batch);
    }
    if (well && delivered)
        outbox_succeeded(term->outbox);
}

static void add_failure(const struct term *term, struct pg_request *request,
                        const struct batch *batch, const struct row_flaw *flaw)
{
    const struct outbox *outbox = term->outbox;
    const struct batch_row *row = &batch->rows[flaw->index];
    char *message = log_redact(outbox->surroundings->log, flaw->flaw.message);
    pg_request_add(request, "SELECT * FROM pgcrier.fail($1::oid, $2, $3, $4, $5, $6, $7)",
                   PG_PREPARED);
    pg_bind_integer(request, term->table.oid);
    pg_bind_integer(request, row->id);
    pg_bind_binary(request,
                   batch->claim ? (struct slice){row->event_id, UUID_SIZE} : (struct slice){0});
    pg_bind_text(request, flaw->flaw.tag);
    pg_bind_text(request, message);
    pg_bind_integer(request, flaw->final ? 1 : (int64_t)outbox->settings->max_attempts);
    pg_bind_integer(request, (int64_t)outbox->settings->retry_delay_ms);
    free(message);
}

static void add_batch(const struct term *term, struct pg_request *request, struct batch *batch)
{
    /* An attempt must not be counted twice. If it was not counted at all, the row fails again. */
    size_t flaws = batch->unsure ? 0 : batch->encoded.flaw_count;
    if (flaws)
        term_add_fence(term, request);
    int64_t first = batch->rows[0].id;
    int64_t last = batch->rows[batch->count - 1].id;
    batch->first_result = request->count;
    if (batch->claim) {
        bool close = (uint64_t)last - (uint64_t)first < IDS_PER_LOOKUP * batch->delivered;
        pg_request_add(request, close ? term->statements.settle_run : term->statements.settle_apart,
                       PG_PREPARED);
        pg_bind_integer(request, batch->claim);
        batch_bind_ids(batch, request, true);
        batch_bind_event_ids(batch, request, true);
    }
    for (size_t i = 0; i < flaws; i++)
        add_failure(term, request, batch, &batch->encoded.flaws[i]);
    if (batch->retries && batch->delivered)
        term_add_tidy(term, request, first, last);
    batch->settling = request;
    batch_move(batch, BATCH_SETTLING);
}

static struct batch *next_finished(struct batch *batch)
{
    while (batch && batch->stage != BATCH_FINISHED)
        batch = batch->next;
    return batch;
}

void settle_advance(struct term *term)
{
    struct batch *batch = next_finished(term->batches);
    uint64_t now = timer_loop_now(term->outbox->timer);
    if (batch && term->caught_up && now < term->settle_at) {
        outbox_poke_at(term->outbox, term->settle_at);
        return;
    }
    /* Small batches gain more from waiting for each other than from a second connection. */
    while (batch && term->settles < (batch->count < ROWS_PER_REQUEST ? 1 : PARALLEL_SETTLES) &&
           outbox_may_retry(term->outbox)) {
        struct pg_request *request = pg_request_new(on_settled, term);
        /* If a crash takes this commit back the rows are sent again, which only exactly-once minds.
         */
        if (!term->transaction.on)
            pg_request_add(request, "SELECT set_config('synchronous_commit', 'off', true)",
                           PG_PREPARED);
        for (size_t rows = 0; batch && rows < ROWS_PER_REQUEST; batch = next_finished(batch)) {
            rows += batch->count;
            add_batch(term, request, batch);
        }
        term->settles++;
        term->settle_at = now + SMALL_EVERY_MS;
        term_send(term, request);
    }
}
