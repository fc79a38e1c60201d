/* `run --drain`: finding out when all that was committed before the start has gone. */
#include "publisher/term.h"

#include "runtime/pg/result.h"

#define ASK_EVERY_MS 250

static void conclude(struct outbox *outbox, enum drain_state state)
{
    outbox->drain.state = state;
    publisher_review(outbox->publisher);
}

static void on_answered(struct pg_request *request)
{
    struct outbox *outbox = request->data;
    outbox->drain.asking = false;
    outbox->drain.ask_at = timer_now() + ASK_EVERY_MS;
    outbox_poke(outbox);
    if (request->error.class != ERROR_NONE) {
        outbox_failed(outbox, &request->error);
        return;
    }
    const PGresult *result = pg_result(request, 0);
    bool left = pg_text(result, 0, "last") != NULL;
    outbox->drain.through = pg_integer(result, 0, "last");
    if (left && !outbox->drain.bounded)
        outbox->stats.to_drain =
            (uint64_t)outbox->drain.through - (uint64_t)pg_integer(result, 0, "first") + 1;
    outbox->drain.bounded = true;
    if (outbox->drain.state == DRAIN_RUNNING && !pg_bool(result, 0, "deliverable"))
        conclude(outbox, left ? DRAIN_STUCK : DRAIN_DONE);
}

/* Whether this process has just seen the outbox empty, with nothing waiting anywhere. */
static bool seen_empty(const struct term *term)
{
    uint64_t revision;
    return term->caught_up && !term->batches && !term->table.failures && !term->table.paused &&
           term->sink.type->blocked(term->sink.state, &revision)->count == 0 &&
           revision == term->read.blocked_revision;
}

/* Asking walks over all that has been delivered, so it waits while the backlog is still moving. */
static bool is_moving(const struct outbox *outbox)
{
    const struct term *term = outbox->term;
    if (!term || !outbox->drain.bounded)
        return false;
    if (term->batches && term->batches->rows->id <= outbox->drain.through)
        return true;
    return (term->read.open || outbox->prev) && term->read_through < outbox->drain.through;
}

void drain_advance(struct outbox *outbox)
{
    const struct term *term = outbox->term;
    if (outbox->drain.state != DRAIN_RUNNING)
        return;
    if (term && seen_empty(term)) {
        conclude(outbox, DRAIN_DONE);
        return;
    }
    if (outbox->drain.asking || is_moving(outbox))
        return;
    if (timer_now() < outbox->drain.ask_at) {
        outbox_poke_at(outbox, outbox->drain.ask_at);
        return;
    }
    struct pg_request *request = pg_request_new(on_answered, outbox);
    pg_request_add(request, "SELECT * FROM pgcrier.backlog($1::text::regclass, $2)", PG_PLAIN);
    pg_bind_text(request, outbox->settings->queue.sql);
    pg_bind_integer(request, outbox->drain.bounded ? outbox->drain.through : INT64_MAX);
    outbox->drain.asking = true;
    pg_pool_send(outbox->surroundings->pool, request);
}
