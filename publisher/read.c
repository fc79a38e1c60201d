/* The one step that both the doorbell and the poll wake: read the next pending rows.
 *
 * A read takes no lock that a takeover could wait for, so payloads may be slow to arrive. Its rows
 * count for nothing until they are claimed. A survey in the same transaction tells whether the
 * lease, the table and the scan's assumptions still held. One read is open at a time, and it leaves
 * out the rows of every open batch. */
#include "publisher/term.h"

#include "schema/sql.h"

#define PROBE_EVERY_MS 50
#define LONGEST_READ_MS 600000

enum { ROWS, SURVEY, LAST_VALUE, HOLDERS };

static void fail_read(struct term *term, const struct error *error)
{
    struct term_read *read = &term->read;
    pace_wake(&term->pace);
    if (error->class == ERROR_ROW && read->hunt == HUNT_CONFIRM) {
        flaw_set(term_add_culprit(term, read->suspect), "unreadable",
                 "PostgreSQL cannot read its values (SQLSTATE %s)", error->sqlstate);
        read->hunt = HUNT_NONE;
    } else if (error->class == ERROR_ROW && read->hunt == HUNT_NONE) {
        read->hunt = read->portion.rows == 1 ? HUNT_PEEK : HUNT_NONE;
        ration_failed(&term->ration, read->portion.rows);
    } else if (error_is(error, "42703") || error_is(error, "0A000")) {
        /* A column has changed under the statement. If that is all, the next term mends it. */
        term_end(term, term->table.files ? NULL : error);
    } else if (!error_passes(error)) {
        term_end(term, error);
    } else {
        if (error_is(error, "57014") && read->timeout_ms < LONGEST_READ_MS) {
            ration_failed(&term->ration, read->portion.rows);
            read->timeout_ms =
                2 * (read->timeout_ms ? read->timeout_ms
                                      : term->outbox->surroundings->database->timeout_ms);
        }
        outbox_failed(term->outbox, error);
    }
}

/* False if the rows must not be used. */
static bool take_survey(struct term *term, const PGresult *survey)
{
    struct term_table *table = &term->table;
    if (PQntuples(survey) == 0 || !pg_bool(survey, 0, "held") ||
        pg_integer(survey, 0, "oid") != table->oid ||
        pg_integer(survey, 0, "columns") != table->columns ||
        (table->files && pg_integer(survey, 0, "files") != table->files)) {
        term_end(term, NULL);
        return false;
    }
    table->files = pg_integer(survey, 0, "files");
    table->failures = pg_bool(survey, 0, "failures");
    table->doorbell = pg_bool(survey, 0, "doorbell");
    term->read.retry_at = pg_text(survey, 0, "retry_in")
                              ? timer_now() + (uint64_t)pg_integer(survey, 0, "retry_in") + 1
                              : TIMER_NEVER;
    schedules_expect(term, survey, "schedule_in");

    bool was_paused = table->paused;
    table->paused = pg_bool(survey, 0, "paused");
    if (table->paused != was_paused)
        log_write(term->outbox->surroundings->log, LOG_LEVEL_INFO, term->outbox->name,
                  table->paused ? "paused" : "resumed");
    /* Rows have come free. A read that left nothing out is still a true prefix. */
    bool revised = pg_integer(survey, 0, "revision") != table->revision;
    table->revision = pg_integer(survey, 0, "revision");
    term->read.rescan = term->read.rescan || revised || was_paused != table->paused;
    if (term->read.rescan)
        term->caught_up = false;
    return !table->paused && !was_paused && (!revised || term->read.scan.whole);
}

static void take_probe(struct term *term, const struct pg_request *request)
{
    const PGresult *holders = pg_result(request, HOLDERS);
    if (scan_probed(&term->scan, pg_integer(pg_result(request, LAST_VALUE), 0, "last_value"),
                    pg_bool(holders, 0, "none"), pg_bool(holders, 0, "ended"))) {
        free(term->read.holders);
        term->read.holders = memory_text(pg_text(holders, 0, "holders"));
    }
}

static bool ids_ascend(const struct batch *batch)
{
    for (size_t i = 1; i < batch->count; i++)
        if (batch->rows[i].id <= batch->rows[i - 1].id)
            return false;
    return true;
}

static void take_rows(struct term *term, struct pg_request *request)
{
    struct term_read *read = &term->read;
    struct batch *batch =
        batch_new(pg_result_take(request, ROWS), &term->mapping, encoder_max_row(&term->encoder));
    bool full = batch->count >= read->portion.rows || batch->bytes >= read->portion.bytes;
    int64_t through = full ? batch->rows[batch->count - 1].id : read->until;
    bool usable = ids_ascend(batch);
    if (!usable) {
        struct error error;
        error_set(&error, ERROR_FATAL,
                  "two pending rows have the same id, so neither can be settled alone");
        term_end(term, &error);
    }
    usable = ration_read(&term->ration, read->portion, batch->count,
                         PQresultMemorySize(batch->result), batch->largest) &&
             usable && scan_end_read(&term->scan, &read->scan, &batch->ids, through);
    bool more = !usable || through != INT64_MAX;
    pace_read_ended(&term->pace, batch->count, more, pg_request_age(request));
    term->caught_up = !more && !read->rescan;
    term->flushed = term->flushed || (term->caught_up && read->after_stop);
    term->read_through = through;
    read->until = INT64_MAX;
    batch->careful = term->ration.careful_rows > 0;
    batch->retries = term->table.failures;
    batch->clock_gap =
        pg_integer(pg_result(request, SURVEY), 0, "clock") - (int64_t)(uv_hrtime() / 1000);
    if (usable)
        ration_passed(&term->ration, through);
    if (usable && batch->count) {
        claim_begin(term, batch);
        return;
    }
    batch_free(batch);
    if (usable && !term->batches)
        outbox_succeeded(term->outbox);
}

/* The first row has been seen without its values; next it is read alone. If that works after all,
 * another row was first at the time. */
static void take_clue(struct term *term, const PGresult *rows)
{
    struct term_read *read = &term->read;
    read->hunt = read->hunt == HUNT_PEEK && PQntuples(rows) ? HUNT_CONFIRM : HUNT_NONE;
    if (read->hunt == HUNT_CONFIRM)
        read->suspect = pg_decode_integer(pg_value(rows, 0, COLUMN_ID));
    pace_wake(&term->pace);
}

static void on_read(struct pg_request *request)
{
    struct term *term = request->data;
    struct term_read *read = &term->read;
    term_answered(term);
    read->open = false;
    publisher_charge(term->outbox->publisher, read->portion.bytes, 0);
    if (term->rewinding)
        return;
    if (request->error.class != ERROR_NONE) {
        fail_read(term, &request->error);
        return;
    }
    uint64_t took_us = pg_request_age(request);
    if (read->scan.whole) {
        sweep_ended(term, request);
        if (took_us / 1000 < term->outbox->surroundings->database->timeout_ms / 4)
            read->timeout_ms = 0;
    }
    if (!take_survey(term, pg_result(request, SURVEY)))
        pace_read_ended(&term->pace, 0, false, took_us);
    else if (read->hunt != HUNT_NONE)
        take_clue(term, pg_result(request, ROWS));
    else
        take_rows(term, request);
    if (read->probes)
        take_probe(term, request);
}

static const struct ranges *choose_ids(struct term *term)
{
    struct term_read *read = &term->read;
    struct ranges *ranges = &read->scan.ranges;
    scan_begin_read(&term->scan, &read->scan);
    term_leave_out_batches(term, ranges);
    if (read->until != INT64_MAX)
        ranges_remove(ranges, read->until + 1, INT64_MAX);
    if (read->hunt == HUNT_CONFIRM || term->table.paused)
        ranges_free(ranges);
    if (read->hunt == HUNT_CONFIRM)
        ranges_append(ranges, read->suspect, read->suspect);
    return ranges;
}

static void add_probe(struct term *term, struct pg_request *request)
{
    pg_request_add(request,
                   "SELECT coalesce(pg_sequence_last_value($1::text::regclass), "
                   "-9223372036854775807) AS last_value",
                   PG_PREPARED);
    pg_bind_text(request, term->mapping.sequence);
    pg_request_add(request, sql_outbox_holders, PG_PREPARED);
    pg_bind_text(request, term->mapping.sequence);
    pg_bind_text(request, term->read.holders ? term->read.holders : "{}");
}

static void send_read(struct term *term, const struct list *blocked, uint64_t now)
{
    struct outbox *outbox = term->outbox;
    struct term_read *read = &term->read;
    struct pg_request *request = pg_request_new(on_read, term);
    request->timeout_ms = read->timeout_ms;
    size_t even_size = read->portion.even_size;
    size_t max_row = encoder_max_row(&term->encoder);
    const char *sql = even_size ? term->statements.read_even : term->statements.read;
    batch_add_read(
        request, read->hunt == HUNT_PEEK ? term->statements.peek : sql,
        (struct read_bounds){.ids = choose_ids(term),
                             .rows = read->portion.rows,
                             .bytes = read->portion.bytes,
                             .max_row = even_size && even_size < max_row ? even_size : max_row,
                             .blocked = blocked,
                             .outbox = term->table.oid});

    pg_request_add(request, sql_outbox_survey, PG_PREPARED);
    pg_bind_text(request, outbox->settings->queue.sql);
    pg_bind_text(request, term->mapping.sequence);
    pg_bind_text(request, outbox->surroundings->name);
    pg_bind_integer(request, term->epoch);

    read->probes = now >= read->probe_at &&
                   scan_wants_floor(&term->scan, term->table.failures || blocked->count);
    if (read->probes) {
        read->probe_at = now + PROBE_EVERY_MS;
        add_probe(term, request);
    }
    /* Somebody may have deleted a failed row by hand. */
    if (read->tidies && term->table.failures)
        term_add_tidy(term, request, INT64_MIN, INT64_MAX);
    read->tidies = false;
    /* Each read earns one try at the doorbell. */
    outbox->doorbell.ask = true;
    read->open = true;
    read->after_stop = outbox->publisher->phase == PUBLISHER_STOPPING;
    publisher_charge(outbox->publisher, 0, read->portion.bytes);
    pace_read_began(&term->pace, now);
    term_send(term, request);
}

static bool sink_takes_rows(struct term *term)
{
    const struct sink *sink = &term->sink;
    const char *topic = term->mapping.fixed_topic;
    enum topic_state state = topic ? sink->type->topic(sink->state, topic) : TOPIC_READY;
    if (state == TOPIC_COMPACTED && term_upgrade(term))
        return false;
    return sink->type->is_ready(sink->state) && topic_state_is_ready(state);
}

bool read_advance(struct term *term, enum pace_bell bell)
{
    struct outbox *outbox = term->outbox;
    struct term_read *read = &term->read;
    if (term->rewinding || read->open || !sink_takes_rows(term) || !outbox_may_retry(outbox))
        return false;
    uint64_t now = timer_now();
    uint64_t revision;
    const struct list *blocked = term->sink.type->blocked(term->sink.state, &revision);
    read->rescan = read->rescan || now >= read->retry_at || revision != read->blocked_revision;
    uint64_t due = read->rescan ? 0 : pace_next_read(&term->pace, bell);
    if (now < due) {
        outbox_poke_at(outbox, due < read->retry_at ? due : read->retry_at);
        return false;
    }
    struct publisher *publisher = outbox->publisher;
    read->portion = ration_next(&term->ration, &publisher->window, term->batch_count,
                                !publisher->line || publisher->line == outbox, now);
    if (read->portion.in_line && !term->batches)
        outbox_poke_at(outbox, publisher->window.shared_at + RATION_STUCK_MS);
    if (read->portion.rows == 0)
        return read->portion.in_line;
    if (read->hunt != HUNT_NONE)
        read->portion.rows = 1;
    if (sweep_advance(term, blocked) || read->rescan)
        scan_restart(&term->scan);
    term->caught_up = term->caught_up && !read->rescan;
    read->rescan = false;
    read->retry_at = TIMER_NEVER;
    read->blocked_revision = revision;
    send_read(term, blocked, now);
    return false;
}
