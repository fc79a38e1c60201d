/* The start of a term: inspect the table, take the lease, and recover what a predecessor left.
 *
 * pgcrier.acquire() releases at-least-once claims by itself. Exactly-once claims may or may not
 * have committed in Kafka: fence their producer, read its markers, and settle or release each. */
#include "publisher/term.h"

#include "runtime/kafka/transaction.h"
#include "runtime/text.h"

#include <inttypes.h>

static void begin_publishing(struct term *term)
{
    struct outbox *outbox = term->outbox;
    if (term->phase != TERM_STARTING)
        return;
    term->phase = TERM_PUBLISHING;
    log_write(outbox->surroundings->log, outbox->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO,
              outbox->name, "publishing %s, in epoch %" PRId64,
              term->transaction.on ? "exactly once" : "at least once", term->epoch);
    heartbeat_soon(outbox->publisher);
}

/* Starts a callback. False if the term is not to go on. */
static bool answered(struct term *term, const struct pg_request *request)
{
    term_answered(term);
    if (request->error.class != ERROR_NONE)
        term_end(term, &request->error);
    return term->phase == TERM_STARTING;
}

static void on_recovered(struct pg_request *request)
{
    struct term *term = request->data;
    if (!answered(term, request))
        return;
    if (term->outbox->transactional.state && !term->transaction.on)
        kafka_producer_abort(term->outbox->transactional.state);
    begin_publishing(term);
}

static void recover(struct term *term, const char *markers)
{
    struct pg_request *request = pg_request_new(on_recovered, term);
    term_add_fence(term, request);
    const PGresult *claims = term->transaction.claims;
    for (int row = 0; row < PQntuples(claims); row++) {
        char listed[20];
        snprintf(listed, sizeof listed, "%016" PRIx64, (uint64_t)pg_integer(claims, row, "id"));
        bool committed = markers && strstr(markers, listed);
        pg_request_add(request, term->statements.settle_apart, PG_PLAIN);
        pg_bind_text(request, pg_text(claims, row, "id"));
        pg_bind_text(request, committed ? pg_text(claims, row, "ids") : "{}");
        pg_bind_text(request, committed ? pg_text(claims, row, "event_ids") : "{}");
    }
    if (PQntuples(claims) && !markers)
        log_write(
            term->outbox->surroundings->log, LOG_LEVEL_WARNING, term->outbox->name,
            "Kafka has no marker for the open claims, so they are sent again: either none was ever "
            "committed, or it has expired and consumers may see these events twice");
    term_add_tidy(term, request, INT64_MIN, INT64_MAX);
    term_send(term, request);
}

static void on_fenced(void *data, const struct error *error, const char *markers)
{
    struct term *term = data;
    if (error)
        term_end(term, error);
    if (term->phase != TERM_STARTING)
        return;
    if (term->transaction.on)
        term->sink = term->outbox->transactional;
    recover(term, markers);
}

static void on_producer_changed(void *outbox)
{
    outbox_poke(outbox);
}

static void fence_in_kafka(struct term *term, const char *identity)
{
    struct outbox *outbox = term->outbox;
    const struct surroundings *surroundings = outbox->surroundings;
    if (!outbox->transactional.state)
        outbox->transactional = sink_kafka(kafka_producer_new(
            surroundings->loop, &(struct kafka_producer_options){.settings = surroundings->kafka,
                                                                 .brokers = surroundings->brokers,
                                                                 .transactional = true,
                                                                 .changed = on_producer_changed,
                                                                 .data = outbox}));
    term->transaction.id =
        memory_format("%s%s", outbox->publisher->settings->transactional_prefix, identity);
    struct error error;
    if (kafka_producer_open(outbox->transactional.state, term->transaction.id, &error))
        kafka_transaction_init(kafka_producer_client(outbox->transactional.state),
                               surroundings->kafka, surroundings->log, term->transaction.id,
                               on_fenced, term);
    else
        term_end(term, &error);
}

static void on_acquired(struct pg_request *request)
{
    struct term *term = request->data;
    struct outbox *outbox = term->outbox;
    const PGresult *lease = pg_result(request, 0);
    if (request->error.class == ERROR_NONE)
        outbox->vacant = outbox->stats.owned = PQntuples(lease) > 0;
    if (error_is(&request->error, "55000")) {
        error_wrap(&request->error, "%s", outbox->name);
        outbox->publisher->events->finished(outbox->publisher->data, &request->error);
        request->error.class = ERROR_CONNECTION;
    }
    if (!answered(term, request))
        return;
    if (!outbox->stats.owned) {
        term_end(term, NULL);
        return;
    }
    ringing_committed(&outbox->publisher->ringing, pg_request_age(request));
    term->epoch = pg_integer(lease, 0, "epoch");
    ration_suspect(&term->ration, pg_integer(lease, 0, "deaths"),
                   pg_integer(lease, 0, "suspect_through"));
    if (pg_text(lease, 0, "culprit"))
        flaw_set(term_add_culprit(term, pg_integer(lease, 0, "culprit")), "crash",
                 "four owners in a row died with it claimed, the last with nothing else");
    term->transaction.claims = pg_result_take(request, 1);
    int delivery = outbox->settings->delivery;
    term->transaction.on = outbox->publisher->settings->sink == SINK_KAFKA &&
                           (delivery == DELIVERY_EXACTLY_ONCE || outbox->compacted);
    if (term->transaction.on || PQntuples(term->transaction.claims))
        fence_in_kafka(term, pg_text(lease, 0, "identity"));
    else
        recover(term, NULL);
}

static void acquire(struct term *term)
{
    const struct outbox *outbox = term->outbox;
    struct pg_request *request = pg_request_new(on_acquired, term);
    pg_request_add(request, "SELECT * FROM pgcrier.acquire($1::oid, $2, $3, $4, $5, $6)",
                   PG_PREPARED);
    pg_bind_integer(request, term->table.oid);
    pg_bind_text(request, outbox->surroundings->name);
    pg_bind_bool(request, publisher_is_watched(outbox->publisher));
    pg_bind_integer(request, (int64_t)outbox->settings->lease_ms);
    pg_bind_bool(request, outbox->publisher->settings->sink == SINK_KAFKA);
    pg_bind_bool(request, outbox->settings->after_publish == AFTER_PUBLISH_SCRUB);
    pg_request_add(request,
                   "SELECT id, ids, event_ids FROM pgcrier.claim WHERE outbox = $1::oid AND "
                   "event_ids IS NOT NULL",
                   PG_PREPARED);
    pg_bind_integer(request, term->table.oid);
    term_send(term, request);
}

static bool prepare(struct term *term, const struct catalog_table *table, const PGresult *before,
                    struct error *error)
{
    struct outbox *outbox = term->outbox;
    const struct outbox_settings *settings = outbox->settings;
    if (table->kind && !pg_bool(before, 0, "registered")) {
        outbox->publisher->events->outdated(outbox->publisher->data);
        return error_set(error, ERROR_TRANSIENT,
                         "the table has been made anew, and waits to be migrated");
    }
    if (!mapping_build(&term->mapping, settings, table, error) ||
        !mapping_check_access(settings, table, error))
        return false;

    term->mapping.types = memory_text(pg_text(before, 0, "types"));
    statements_build(&term->statements, &term->mapping,
                     (enum after_publish)settings->after_publish);
    encoder_init(&term->encoder, settings, &term->mapping, outbox->surroundings->kafka);
    scan_init(&term->scan, term->mapping.has_floor);
    term->table.oid = table->oid;
    return true;
}

static void on_inspected(struct pg_request *request)
{
    struct term *term = request->data;
    if (!answered(term, request))
        return;
    const PGresult *before = pg_result(request, 0);
    term->table.columns = pg_integer(before, 0, "columns");
    struct catalog_table table;
    struct error error;
    catalog_read(&table, request, 1);
    if (prepare(term, &table, before, &error))
        acquire(term);
    else
        term_end(term, &error);
    catalog_free(&table);
}

void takeover_begin(struct term *term)
{
    const struct table_name *name = &term->outbox->settings->queue;
    struct pg_request *request = pg_request_new(on_inspected, term);
    /* The hash comes first, so that a change during the inspection shows in the first survey. */
    pg_request_add(
        request,
        "SELECT pgcrier.column_hash(to_regclass($1)) AS columns, "
        "pgcrier.portable_types(to_regclass($1)) AS types, "
        "EXISTS (SELECT FROM pgcrier.lease WHERE outbox = to_regclass($1)) AS registered",
        PG_PREPARED);
    pg_bind_text(request, name->sql);
    catalog_ask(request, name);
    term_send(term, request);
}
