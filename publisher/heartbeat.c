/* One request for all of the process's outboxes: it renews the leases that are held, and says which
 * to take and which to hand over. */
#include "publisher/term.h"

#include "runtime/pg/result.h"

/* After handing a lease over, this long is left for another sidecar to take it. */
#define ABSTAIN_MS 3000
/* A beat locks every lease row, so those out of turn take this share of the time at most. */
#define SHARE 20
#define MAX_REST_MS 200

static uint64_t next_beat(const struct publisher *publisher)
{
    uint64_t delay = TIMER_NEVER;
    for (size_t i = 0; i < publisher->outbox_count; i++) {
        const struct outbox *outbox = &publisher->outboxes[i];
        uint64_t wanted = lease_beat_ms(outbox->settings->lease_ms, outbox->stats.owned);
        delay = wanted < delay ? wanted : delay;
    }
    return delay;
}

static void take_verdict(struct outbox *outbox, const PGresult *result, int row)
{
    struct term *term = outbox->term;
    if (term && term->epoch && pg_integer(result, row, "epoch") > term->epoch) {
        if (outbox->stats.owned)
            log_write(outbox->surroundings->log, LOG_LEVEL_WARNING, outbox->name,
                      "another sidecar has taken the lease");
        outbox->stats.owned = false;
        term_end(term, NULL);
    }
    outbox->vacant = pg_bool(result, row, "vacant");
    if (pg_bool(result, row, "surplus") && !outbox->unwanted && outbox->stats.owned) {
        log_write(outbox->surroundings->log, LOG_LEVEL_INFO, outbox->name,
                  "handing over to another sidecar");
        outbox->unwanted = true;
        outbox->abstain_until = timer_now() + ABSTAIN_MS;
    }
    outbox_poke(outbox);
}

static void on_beaten(struct pg_request *request)
{
    struct publisher *publisher = request->data;
    struct error *error = &request->error;
    publisher->heartbeat.beating = false;
    uint64_t delay = error->class == ERROR_CONNECTION ? 0 : next_beat(publisher);
    uint64_t rest = SHARE * pg_request_age(request) / 1000;
    publisher->heartbeat.rested_at = timer_now() + (rest < MAX_REST_MS ? rest : MAX_REST_MS);
    timer_after(publisher->heartbeat.timer, delay);
    if (publisher->heartbeat.again)
        heartbeat_soon(publisher);
    if (error->class == ERROR_NONE) {
        outage_end(&publisher->heartbeat.outage);
        const PGresult *result = pg_result(request, 0);
        for (int row = 0; row < PQntuples(result); row++)
            take_verdict(&publisher->outboxes[pg_integer(result, row, "ordinal") - 1], result, row);
    } else if (error->class != ERROR_CONNECTION) {
        outage_begin(&publisher->heartbeat.outage, error);
        if (error_is(error, "3F000")) /* no such schema */
            publisher->events->outdated(publisher->data);
    }
}

/* A sidecar that has long been cut off from Kafka makes way for one that is not. */
static bool is_fit(const struct publisher *publisher)
{
    const struct outage *brokers = publisher->surroundings->brokers;
    bool owns = false;
    for (size_t i = 0; i < publisher->outbox_count; i++)
        owns = owns || publisher->outboxes[i].stats.owned;
    if (!owns)
        return publisher->sink.type->is_ready(publisher->sink.state);
    return !outage_is_on(brokers) ||
           timer_now() < brokers->since + publisher->outboxes->settings->lease_ms;
}

static void beat(void *data)
{
    struct publisher *publisher = data;
    if (publisher->phase == PUBLISHER_IDLE || publisher->phase == PUBLISHER_LEAVING)
        return;
    struct pg_array parts[3] = {{.type = PG_TEXT}, {.type = PG_TEXT}, {.type = PG_TEXT}};
    for (size_t i = 0; i < publisher->outbox_count; i++) {
        const struct outbox *outbox = &publisher->outboxes[i];
        const char *trouble = outbox_trouble(outbox);
        char *safe = trouble ? log_redact(publisher->surroundings->log, trouble) : NULL;
        pg_array_add(&parts[0], slice_of(outbox->settings->queue.sql));
        pg_array_add(&parts[1], slice_of(outbox_wake_mode(outbox)));
        pg_array_add(&parts[2], slice_of(safe));
        free(safe);
    }
    struct pg_request *request = pg_request_new(on_beaten, publisher);
    request->urgent = true;
    pg_request_add(request, "SELECT * FROM pgcrier.heartbeat($1, $2, $3, $4, $5, $6)", PG_PREPARED);
    pg_bind_text(request, publisher->surroundings->name);
    pg_bind_bool(request, publisher_is_watched(publisher));
    pg_bind_bool(request, is_fit(publisher) && publisher->phase == PUBLISHER_RUNNING);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        pg_bind_array(request, &parts[i]);
    publisher->heartbeat.beating = true;
    publisher->heartbeat.again = false;
    pg_pool_send(publisher->surroundings->pool, request);
}

void heartbeat_init(struct publisher *publisher)
{
    publisher->heartbeat.timer = timer_new(publisher->surroundings->loop, beat, publisher);
    publisher->heartbeat.outage =
        (struct outage){.log = publisher->surroundings->log, .subject = "leases"};
}

void heartbeat_soon(void *data)
{
    struct publisher *publisher = data;
    if (publisher->heartbeat.beating)
        publisher->heartbeat.again = true;
    else
        timer_by(publisher->heartbeat.timer, publisher->heartbeat.rested_at);
}
