/* Firing an outbox's schedules. Each survey tells when the next is due, so having none costs
 * nothing. */
#include "publisher/term.h"

/* A due schedule that another transaction has locked is skipped, and stays due. */
#define LEAST_PAUSE_MS 2
#define RETRY_MS 1000

void schedules_expect(struct term *term, const PGresult *result, const char *column)
{
    int64_t delay = pg_integer(result, 0, column);
    term->schedules.at =
        pg_text(result, 0, column)
            ? timer_now() + (delay > LEAST_PAUSE_MS ? (uint64_t)delay : LEAST_PAUSE_MS)
            : TIMER_NEVER;
}

static void on_fired(struct pg_request *request)
{
    struct term *term = request->data;
    term_answered(term);
    term->schedules.open = false;
    struct error error = request->error;
    if (error.class == ERROR_NONE) {
        schedules_expect(term, pg_result(request, 0), "next_in");
        pace_wake(&term->pace);
        term->outbox->stats.fired += (uint64_t)pg_integer(pg_result(request, 0), 0, "fired");
        if (pg_integer(pg_result(request, 0), 0, "failed") == 0) {
            outage_end(&term->schedules.outage);
            return;
        }
        error_set(&error, ERROR_FATAL, "a schedule's event cannot be inserted");
        error_hint(&error, "pgcrier schedule list shows which");
    } else {
        term->schedules.at = timer_now() + RETRY_MS;
    }
    if (!error_passes(&error))
        outage_begin(&term->schedules.outage, &error);
}

void schedules_advance(struct term *term)
{
    if (term->schedules.open)
        return;
    if (timer_loop_now(term->outbox->timer) < term->schedules.at) {
        outbox_poke_at(term->outbox, term->schedules.at);
        return;
    }
    struct pg_request *request = pg_request_new(on_fired, term);
    pg_request_add(request, "SELECT * FROM pgcrier.schedule_fire($1::oid)", PG_PREPARED);
    pg_bind_integer(request, term->table.oid);
    term->schedules.open = true;
    term_send(term, request);
}
