/* The fallback poll: a look from the start of the table, for rows that turned up where the scan no
 * longer looks, because somebody chose an id or unmarked a row by hand.
 *
 * Usually the next read makes it. Where it has to walk over many dead or waiting rows, it runs
 * beside the reads instead, so that new rows do not wait for it. */
#include "publisher/term.h"

#define SLOW_MS 3
/* It may take this share of a connection's time at most. */
#define SHARE 20
/* In the middle of a backlog it can wait for this many more polls. */
#define BACKLOG_POLLS 12

void sweep_ended(struct term *term, const struct pg_request *request)
{
    uint64_t took = pg_request_age(request) / 1000;
    term->sweep.slow = took > SLOW_MS;
    term->sweep.at = timer_now() - took +
                     (SHARE * took > term->pace.poll_ms ? SHARE * took : term->pace.poll_ms);
}

static void on_swept(struct pg_request *request)
{
    struct term *term = request->data;
    term_answered(term);
    term->sweep.open = false;
    sweep_ended(term, request);
    /* A read knows what to do about an error. */
    if (request->error.class != ERROR_NONE || PQntuples(pg_result(request, 0)))
        term->read.rescan = true;
}

static void sweep_aside(struct term *term, const struct list *blocked)
{
    struct ranges passed = {0};
    ranges_append(&passed, INT64_MIN, INT64_MAX);
    ranges_subtract(&passed, &term->scan.holes);
    term_leave_out_batches(term, &passed);
    struct pg_request *request = pg_request_new(on_swept, term);
    request->timeout_ms = term->read.timeout_ms;
    batch_add_read(
        request, term->statements.peek,
        (struct read_bounds){
            .ids = &passed, .rows = 1, .bytes = 1, .blocked = blocked, .outbox = term->table.oid});
    ranges_free(&passed);
    term->sweep.open = true;
    term_send(term, request);
}

bool sweep_advance(struct term *term, const struct list *blocked)
{
    uint64_t due = term->sweep.at + (term->caught_up ? 0 : BACKLOG_POLLS * term->pace.poll_ms);
    if (term->sweep.open || !term->sweep.at || timer_now() < due)
        return false;
    term->read.tidies = true;
    if (!term->sweep.slow || term->scan.whole || term->read.rescan)
        return true;
    sweep_aside(term, blocked);
    return false;
}
