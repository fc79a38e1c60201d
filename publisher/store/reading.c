/* Reading rows, looking for rows, and encoding what has been read. */
#include "publisher/store/calls.h"

#include "publisher/store/receipts.h"
#include "publisher/store/rows.h"
#include "runtime/codec.h"
#include "schema/sql.h"

/* Below this, handing a batch to a thread takes longer than compressing it. */
#define WORTH_A_THREAD 2048
/* A search for the newest rows finds at most so many, among at most so many pending ones. */
#define MOST_NEWEST 4096
#define NEWEST_HORIZON 1000000

enum { ROWS, SURVEY, FIRST_OPTIONAL };

static struct store_survey take_survey(struct table *table, const PGresult *result)
{
    if (PQntuples(result) == 0)
        return (struct store_survey){.held = true, .changed = true};
    int64_t files = pg_integer(result, 0, "files");
    bool changed = pg_integer(result, 0, "oid") != table->oid ||
                   pg_integer(result, 0, "columns") != table->columns ||
                   (table->files && files != table->files);
    table->files = files;
    return (struct store_survey){.held = pg_bool(result, 0, "held"),
                                 .changed = changed,
                                 .paused = pg_bool(result, 0, "paused"),
                                 .has_failures = pg_bool(result, 0, "failures"),
                                 .revision = pg_integer(result, 0, "revision"),
                                 .schedule_in_ms = database_delay(result, "schedule_in"),
                                 .clock_us = pg_integer(result, 0, "clock")};
}

static void take_details(struct store_survey *survey, const PGresult *result)
{
    survey->held = survey->held && (survey->changed || pg_bool(result, 0, "held"));
    survey->has_unfinished = pg_bool(result, 0, "unfinished");
    survey->writes = pg_integer(result, 0, "writes");
    survey->retry_in_ms = database_delay(result, "retry_in");
    if (!pg_bool(result, 0, "doorbell"))
        survey->bell_broken = "the trigger " DOORBELL_TRIGGER " is missing or disabled";
    else if (pg_bool(result, 0, "queue_full"))
        survey->bell_broken = "the server's notification queue is filling up";
}

static void take_read(void *subject, struct store_call *call, struct pg_request *request)
{
    struct table *table = subject;
    struct store_read *read = (struct store_read *)call;
    const PGresult *survey = pg_result(request, SURVEY);
    size_t next = FIRST_OPTIONAL;
    read->survey = take_survey(table, survey);
    if (read->thorough)
        take_details(&read->survey, pg_result(request, next++));
    if (read->survey.held && !read->survey.changed) {
        rows_take(&read->rows, pg_result_take(request, ROWS), &table->mapping,
                  encoder_max_row(&table->encoder), &request->error);
        read->claimed = read->claim && pg_bool(survey, 0, "claimed");
        read->position = pg_integer(survey, 0, "wal");
    }
    if (!read->probes)
        return;
    read->probe.last_value = pg_integer(pg_result(request, next++), 0, "last_value");
    const PGresult *holders = pg_result(request, next);
    read->probe.none = pg_bool(holders, 0, "none");
    read->probe.ended = pg_bool(holders, 0, "ended");
    read->probe.holders = pg_text(holders, 0, "holders");
}

static void add_probe(const struct table *table, struct pg_request *request, const char *holders)
{
    pg_request_add(request,
                   "SELECT coalesce(pg_sequence_last_value($1::text::regclass), "
                   "-9223372036854775807) AS last_value",
                   PG_PREPARED);
    pg_bind_text(request, table->mapping.sequence);
    pg_request_add(request, sql_outbox_holders, PG_PREPARED);
    pg_bind_text(request, table->mapping.sequence);
    pg_bind_text(request, holders ? holders : "{}");
}

static void add_rows(const struct table *table, struct pg_request *request,
                     const struct store_read *read)
{
    size_t even_size = read->choice.size.even_size;
    size_t max_row = encoder_max_row(&table->encoder);
    const struct reads *reads = receipts_choose_reads(table, read->choice.ids);
    rows_add_read(request,
                  read->claim ? reads->claiming_read
                  : even_size ? reads->read_even
                              : reads->read,
                  &read->choice, even_size && even_size < max_row ? even_size : max_row,
                  table->oid);
    if (!read->claim)
        return;
    pg_bind_text(request, table->database->surroundings->name);
    pg_bind_integer(request, table->epoch);
    pg_bind_integer(request, read->claim);
    pg_bind_bool(request, read->exactly_once);
}

void table_read(struct store *store, struct store_read *read)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &read->call, take_read, NULL);
    request->timeout_ms = read->timeout_ms;
    add_rows(table, request, read);
    pg_request_add(request, sql_outbox_survey, PG_PREPARED);
    pg_bind_text(request, table->settings->queue.sql);
    pg_bind_text(request, table->mapping.sequence);
    pg_bind_integer(request, table->epoch);
    pg_bind_bool(request, read->notes_position);
    if (read->thorough) {
        pg_request_add(request, sql_outbox_survey_details, PG_PREPARED);
        table_bind_lease(table, request);
    }
    if (read->probes)
        add_probe(table, request, read->holders);
    database_send(table->database, request);
}

static void take_ids(void *subject, struct store_call *call, struct pg_request *request)
{
    const PGresult *result = pg_result(request, 0);
    (void)subject;
    for (int row = 0; row < PQntuples(result); row++) {
        int64_t id = pg_decode_integer(pg_value(result, row, COLUMN_ID));
        ranges_append(&((struct store_find *)call)->found, id, id);
    }
}

void table_find(struct store *store, struct store_find *find)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &find->call, take_ids, NULL);
    struct store_choice choice = find->choice;
    request->timeout_ms = find->timeout_ms;
    if (find->quest == STORE_FIND_ANY) {
        rows_add_read(request, table->statements.narrowed.peek, &choice, 0, table->oid);
    } else if (find->quest == STORE_FIND_NEWEST) {
        choice.size.bytes = MOST_NEWEST;
        rows_add_read(request, table->statements.newest, &choice, NEWEST_HORIZON, table->oid);
    } else {
        /* An even read may have gone twice as far as its bytes. */
        choice.size.bytes *= 2;
        rows_add_read(
            request,
            "SELECT * FROM pgcrier.find_unreadable($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
            &choice, encoder_max_row(&table->encoder), table->oid);
        pg_bind_text(request, table->statements.narrowed.read);
        pg_bind_text(request, table->statements.try_row);
        pg_bind_text(request, table->statements.parts);
    }
    database_send(table->database, request);
}

struct encoding {
    uv_work_t work;
    const struct encoder *encoder;
    struct store_call *call;
    struct store_rows *rows;
    struct encoded *encoded;
};

static void encode(uv_work_t *work)
{
    struct encoding *encoding = (struct encoding *)work;
    encoder_run_borrowing(encoding->encoder, encoding->rows->values, encoding->encoded);
    if (!encoding->encoded->borrows)
        table_drop(NULL, encoding->rows);
}

static void on_encoded(uv_work_t *work, int status)
{
    struct store_call *call = ((struct encoding *)work)->call;
    (void)status;
    free(work);
    call->done(call);
}

void table_encode(struct store *store, struct store_call *call, struct store_rows *rows,
                  struct encoded *encoded)
{
    struct table *table = (struct table *)store;
    struct encoding encoding = {
        .encoder = &table->encoder, .call = call, .rows = rows, .encoded = encoded};
    if (table->encoder.compression != COMPRESSION_NONE &&
        rows->bytes + rows->count * 128 > WORTH_A_THREAD) {
        uv_queue_work(table->database->surroundings->loop, memory_copy(&encoding, sizeof encoding),
                      encode, on_encoded);
    } else {
        encode(&encoding.work);
        call->done(call);
    }
}

void table_drop(struct store *store, struct store_rows *rows)
{
    (void)store;
    PQclear(rows->values);
    rows->values = NULL;
}
