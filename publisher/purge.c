/* Retention: deleting delivered rows in small chunks, from the lowest id up, until only young ones
 * are left. */
#include "publisher/term.h"

#include "schema/sql.h"

#define MIN_PAUSE_MS 1000
#define MAX_PAUSE_MS 60000
/* Rows can carry any time, so a term's first pass looks further before it gives up. */
#define FIRST_PATIENCE 100
/* After a chunk with nothing to delete, and the same while rows wait to be published. */
#define FRUITLESS_MS 10
#define YIELDING_MS 250

static void end_pass(struct term *term)
{
    uint64_t pause = term->outbox->settings->retention_ms / 2;
    term->purge.at = timer_now() + (pause < MIN_PAUSE_MS   ? MIN_PAUSE_MS
                                    : pause > MAX_PAUSE_MS ? MAX_PAUSE_MS
                                                           : pause);
    term->purge.passing = false;
}

static void on_purged(struct pg_request *request)
{
    struct term *term = request->data;
    term_answered(term);
    term->purge.open = false;
    if (request->error.class != ERROR_NONE) {
        error_wrap(&request->error, "cannot delete expired rows");
        if (!error_passes(&request->error))
            outage_begin(&term->purge.outage, &request->error);
        end_pass(term);
        return;
    }
    outage_end(&term->purge.outage);
    const PGresult *result = pg_result(request, 1);
    uint64_t purged = (uint64_t)pg_integer(result, 0, "purged");
    term->outbox->stats.purged += purged;
    term->purge.after = pg_integer(result, 0, "last");
    bool fruitless = !purged && !pg_bool(result, 0, "old");
    if ((uint64_t)pg_integer(result, 0, "seen") <
            term->outbox->publisher->settings->purge_batch_size ||
        (fruitless && term->purge.patience-- == 0))
        end_pass(term);
    else if (!purged)
        term->purge.at =
            timer_now() +
            (term->caught_up && !term->outbox->publisher->line ? FRUITLESS_MS : YIELDING_MS);
}

void purge_advance(struct term *term)
{
    struct outbox *outbox = term->outbox;
    const struct outbox_settings *settings = outbox->settings;
    if (term->purge.open || settings->retention_ms == DURATION_FOREVER)
        return;
    if (timer_loop_now(outbox->timer) < term->purge.at) {
        outbox_poke_at(outbox, term->purge.at);
        return;
    }
    bool starting = !term->purge.passing;
    if (starting) {
        term->purge.passing = true;
        term->purge.patience = term->purge.at ? 0 : FIRST_PATIENCE;
        term->purge.after = INT64_MIN;
    }
    bool dated = settings->layout != LAYOUT_CUSTOM || settings->custom.published_at;
    struct pg_request *request = pg_request_new(on_purged, term);
    pg_request_add(request, "SELECT set_config('synchronous_commit', 'off', true)", PG_PREPARED);
    char *sql = statements_fill(sql_outbox_purge, &term->mapping);
    pg_request_add(request, sql, PG_PREPARED);
    free(sql);
    pg_bind_integer(request, term->purge.after);
    pg_bind_integer(request, dated ? (int64_t)outbox->publisher->settings->purge_batch_size : 0);
    pg_bind_integer(request, (int64_t)settings->retention_ms);
    if (starting) {
        pg_request_add(request, sql_outbox_purge_discarded, PG_PREPARED);
        pg_bind_integer(request, term->table.oid);
        pg_bind_integer(request, (int64_t)settings->retention_ms);
    }
    term->purge.open = true;
    term_send(term, request);
}
