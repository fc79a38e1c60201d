#include "publisher/term.h"
#include <utlist.h>

#define MAX_PASSING_DELAY_MS 2000
#define MAX_LASTING_DELAY_MS 5000

void outbox_poke(struct outbox *outbox)
{
    timer_by(outbox->timer, 0);
}

void outbox_poke_at(struct outbox *outbox, uint64_t when)
{
    timer_by(outbox->timer, when);
}

void outbox_failed(struct outbox *outbox, const struct error *error)
{
    bool reported = error->class == ERROR_CONNECTION ||
                    (error_passes(error) && outage_is_on(outbox->surroundings->brokers));
    if (!reported)
        outage_begin(&outbox->outage, error);
    /* The pool paces what waits for the database. */
    if (error->class != ERROR_CONNECTION ||
        !outage_is_on(pg_pool_outage(outbox->surroundings->pool)))
        outbox->retry_at = timer_now() + backoff_brief(++outbox->failures,
                                                       error_passes(error) ? MAX_PASSING_DELAY_MS
                                                                           : MAX_LASTING_DELAY_MS);
}

void outbox_succeeded(struct outbox *outbox)
{
    outbox->failures = 0;
    outage_end(&outbox->outage);
}

bool outbox_may_retry(struct outbox *outbox)
{
    if (!outbox->retry_at || timer_now() >= outbox->retry_at) {
        outbox->retry_at = 0;
        return true;
    }
    outbox_poke_at(outbox, outbox->retry_at);
    return false;
}

/* Why the doorbell must not be used though LISTEN works; NULL if it may. */
static const char *bell_forbidden(const struct outbox *outbox)
{
    if (outbox->settings->wake == WAKE_AUTO &&
        listener_endangers_prepare(outbox->publisher->listener))
        return "max_prepared_transactions is above 0, and a NOTIFY would make the application's "
               "PREPARE TRANSACTION fail; if it prepares none, set wake: notify";
    if (outbox->term && outbox->term->table.files && !outbox->term->table.doorbell)
        return "the trigger " DOORBELL_TRIGGER " is missing or disabled";
    return NULL;
}

static bool has_bell(const struct outbox *outbox)
{
    return outbox->settings->wake != WAKE_POLL && listener_hears(outbox->publisher->listener) &&
           !bell_forbidden(outbox);
}

const char *outbox_wake_mode(const struct outbox *outbox)
{
    return has_bell(outbox) ? "notify" : "poll";
}

const char *outbox_trouble(const struct outbox *outbox)
{
    if (outage_is_on(outbox->surroundings->brokers))
        return outbox->surroundings->brokers->cause.message;
    if (outage_is_on(&outbox->outage))
        return outbox->outage.cause.message;
    const struct term *term = outbox->term;
    if (!term || term->phase != TERM_PUBLISHING)
        return NULL;
    uint64_t revision;
    const struct list *blocked = term->sink.type->blocked(term->sink.state, &revision);
    for (size_t i = 0; i < blocked->count; i++)
        if (list_has(&term->troubled_topics, blocked->items[i]) ||
            (term->mapping.fixed_topic &&
             strcmp(term->mapping.fixed_topic, blocked->items[i]) == 0))
            return term->sink.type->why_blocked(term->sink.state, blocked->items[i])->message;
    return NULL;
}

static void on_doorbell_answered(struct doorbell *doorbell, bool armed)
{
    struct outbox *outbox = (struct outbox *)doorbell;
    if (outbox->term)
        pace_armed(&outbox->term->pace, armed);
    outbox_poke(outbox);
}

static enum pace_bell tend_doorbell(struct outbox *outbox)
{
    const struct term *term = outbox->term;
    struct doorbell *doorbell = &outbox->doorbell;
    bool publishing = term && term->phase == TERM_PUBLISHING && term->table.files;
    if (publishing && !outbox->told_of_polling && outbox->settings->wake != WAKE_POLL &&
        bell_forbidden(outbox)) {
        outbox->told_of_polling = true;
        log_write(outbox->surroundings->log, LOG_LEVEL_WARNING, outbox->name,
                  "polling instead of listening: %s", bell_forbidden(outbox));
    }
    bool wanted =
        publishing && has_bell(outbox) && !term->table.paused && pace_wants_bell(&term->pace);
    doorbell->wanted = wanted ? term->table.oid : 0;
    if (doorbell->armed != doorbell->wanted)
        listener_update(outbox->publisher->listener);
    if (!publishing || !has_bell(outbox))
        return PACE_NO_BELL;
    /* Resuming notifies, doorbell or not. */
    return (wanted && doorbell->armed == doorbell->wanted) || term->table.paused ? PACE_ARMED
                                                                                 : PACE_DISARMED;
}

/* While the process stops, a term goes on until it has sent what was committed before. */
static void consider_stopping(struct outbox *outbox, struct term *term)
{
    const struct publisher *publisher = outbox->publisher;
    bool kafka_away = outage_is_on(outbox->surroundings->brokers);
    bool stuck = outbox_trouble(outbox) || term->table.paused ||
                 outage_is_on(pg_pool_outage(outbox->surroundings->pool));
    bool done = (term->flushed || outbox->drain.state != DRAIN_OFF) && !term->batches;
    if (outbox->unwanted || (publisher->phase == PUBLISHER_STOPPING &&
                             (done || stuck || timer_now() >= publisher->last_read_at)))
        term_end(term, NULL);
    if (publisher->phase == PUBLISHER_STOPPING) {
        kafka_away = kafka_away || timer_now() >= publisher->abort_at;
        if (timer_now() < publisher->abort_at)
            outbox_poke_at(outbox, term->phase == TERM_ENDING ? publisher->abort_at
                                                              : publisher->last_read_at);
    }
    /* Records that wait for an absent broker would keep the term from ending. */
    if (term->phase == TERM_ENDING && kafka_away &&
        (outbox->unwanted || !outbox->stats.owned || publisher->phase == PUBLISHER_STOPPING) &&
        (term->batches || term->dead_letters.open)) {
        term->sink.type->abort(term->sink.state);
        publisher->sink.type->abort(publisher->sink.state);
    }
}

static void stand_in_line(struct outbox *outbox, bool waits)
{
    struct publisher *publisher = outbox->publisher;
    if (waits && !outbox->prev) {
        DL_APPEND(publisher->line, outbox);
    } else if (!waits && outbox->prev) {
        DL_DELETE(publisher->line, outbox);
        outbox->prev = NULL;
        if (publisher->line)
            outbox_poke(publisher->line);
    }
}

static void advance_term(struct outbox *outbox, struct term *term)
{
    consider_stopping(outbox, term);
    dispatch_advance(term);
    commit_advance(term);
    if (term->phase == TERM_PUBLISHING && term->rewinding && !term->batches && !term->read.open) {
        term->rewinding = false;
        term->read.rescan = true;
    }
    stand_in_line(outbox, term->phase == TERM_PUBLISHING && !term->flushed &&
                              read_advance(term, tend_doorbell(outbox)));
    settle_advance(term);
    if (term->phase == TERM_PUBLISHING && outbox->publisher->phase == PUBLISHER_RUNNING) {
        purge_advance(term);
        dead_letters_advance(term);
        schedules_advance(term);
    }
    if (term_is_over(term)) {
        term_free(term);
        outbox->term = NULL;
    }
}

static void on_released(struct pg_request *request)
{
    struct outbox *outbox = request->data;
    /* If that failed, the lease ends by itself. */
    outbox->releasing = outbox->unwanted = outbox->vacant = outbox->stats.owned = false;
    outbox_poke(outbox);
}

static void release(struct outbox *outbox)
{
    struct pg_request *request = pg_request_new(on_released, outbox);
    pg_request_add(request, "SELECT pgcrier.release(to_regclass($1), $2)", PG_PREPARED);
    pg_bind_text(request, outbox->settings->queue.sql);
    pg_bind_text(request, outbox->surroundings->name);
    outbox->releasing = true;
    pg_pool_send(outbox->surroundings->pool, request);
}

static void advance(void *data)
{
    struct outbox *outbox = data;
    bool running = outbox->publisher->phase == PUBLISHER_RUNNING;
    if (outbox->term)
        advance_term(outbox, outbox->term);
    if (!outbox->term || outbox->term->phase != TERM_PUBLISHING)
        tend_doorbell(outbox);
    if (running)
        drain_advance(outbox);
    if (outbox->term || outbox->releasing)
        return;
    outbox->unwanted = outbox->unwanted && outbox->stats.owned;
    if (outbox->stats.owned && (outbox->unwanted || !running)) {

        release(outbox);
    } else if (!running) {
        publisher_review(outbox->publisher);
    } else if ((outbox->vacant || outbox->stats.owned) && timer_now() >= outbox->abstain_until &&
               outbox_may_retry(outbox)) {
        outbox->term = term_new(outbox);
        takeover_begin(outbox->term);
    }
}

void outbox_init(struct outbox *outbox, struct publisher *publisher,
                 const struct outbox_settings *settings)
{
    const struct surroundings *surroundings = publisher->surroundings;
    *outbox = (struct outbox){
        .doorbell.answered = on_doorbell_answered,
        .publisher = publisher,
        .surroundings = surroundings,
        .settings = settings,
        .name = settings->queue.display,
        .timer = timer_new(surroundings->loop, advance, outbox),
        .outage = {.log = surroundings->log, .subject = settings->queue.display},
        .stats = {.batch_rows.bounds = HISTOGRAM_ROWS, .delay.bounds = HISTOGRAM_SECONDS},
    };
}

void outbox_free(struct outbox *outbox)
{
    if (outbox->transactional.state)
        outbox->transactional.type->free(outbox->transactional.state);
    timer_free(outbox->timer);
}
