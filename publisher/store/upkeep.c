/* The requests of the chores, and of a drain. */
#include "publisher/store/calls.h"

#include "publisher/store/rows.h"
#include "schema/sql.h"
#include "schema/template.h"

#define ROOM_FOR_HEADERS 4096

static void add_filled(const struct table *table, struct pg_request *request, const char *pattern,
                       unsigned flags)
{
    char *sql = template_fill(pattern, &table->mapping.sql);
    pg_request_add(request, sql, flags);
    free(sql);
}

static void take_purge(void *subject, struct store_call *call, struct pg_request *request)
{
    struct table *table = subject;
    struct store_purge *purge = (struct store_purge *)call;
    const PGresult *result = pg_result(request, request->count - 1);
    purge->purged = (uint64_t)pg_integer(result, 0, "purged");
    purge->after = pg_integer(result, 0, "last");
    purge->some_old = pg_bool(result, 0, "old");
    purge->more = (uint64_t)pg_integer(result, 0, "seen") >= table->purge_batch_size;
    if (purge->purged) {
        table->tending.own_changes += (int64_t)purge->purged;
        table->tending.has_purged = true;
        table->tending.purged_through = purge->after;
    }
}

void table_purge(struct store *store, struct store_purge *purge)
{
    struct table *table = (struct table *)store;
    int64_t retention = (int64_t)table->settings->retention_ms;
    /* The role may lack the right to delete from a table whose rows never expire. */
    bool expires = strcmp(pairs_get(&table->mapping.sql, "expires"), "false") != 0;
    struct pg_request *request = table_request(store, &purge->call, expires ? take_purge : NULL,
                                               "cannot delete expired rows");
    database_add_haste(request);
    if (purge->starts_pass) {
        pg_request_add(request, sql_outbox_purge_discarded, PG_PREPARED);
        pg_bind_integer(request, table->oid);
        pg_bind_integer(request, retention);
    }
    if (expires) {
        table_add_guard(table, request);
        add_filled(table, request, sql_outbox_purge, PG_PREPARED);
        pg_bind_integer(request, purge->after);
        pg_bind_integer(request, (int64_t)table->purge_batch_size);
        pg_bind_integer(request, retention);
    }
    database_send(table->database, request);
}

/* Adds the letter's key, value and headers to `bytes`, and notes their sizes. */
static struct record write_letter(const struct table *table, const PGresult *result, int row,
                                  struct buffer *bytes)
{
    static const char *const HEADERS[][2] = {
        {"event_id", "event_id"}, {"sequence", "row_id"},     {"pgcrier_topic", "topic"},
        {"pgcrier_tag", "tag"},   {"pgcrier_error", "error"}, {"pgcrier_attempts", "attempts"}};
    const char *key = pg_text(result, row, "key");
    const char *content = pg_text(result, row, "content");
    struct record record = {.topic = table->settings->dead_letter_topic,
                            .key = slice_of(key ? key : pg_text(result, row, "row_id")),
                            .value = slice_of(content ? content : "null")};
    buffer_add(bytes, record.key.data, record.key.size);
    buffer_add(bytes, record.value.data, record.value.size);
    size_t before = bytes->size;
    record_add_header(bytes, slice_of("pgcrier_table"), slice_of(table->settings->queue.display));
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        record_add_header(bytes, slice_of(HEADERS[i][0]),
                          slice_of(pg_text(result, row, HEADERS[i][1])));
    record.headers.size = bytes->size - before;
    return record;
}

static void take_letters(void *subject, struct store_call *call, struct pg_request *request)
{
    struct store_letters *letters = (struct store_letters *)call;
    const PGresult *result = pg_result(request, 0);
    size_t count = (size_t)PQntuples(result);
    letters->rows = (struct store_rows){memory_zeroed(count, sizeof(struct store_row)), count};
    struct record *records = letters->encoded.records = memory_zeroed(count, sizeof *records);
    for (int row = 0; row < (int)count; row++) {
        letters->rows.items[row].id = pg_integer(result, row, "row_id");
        records[row] = write_letter(subject, result, row, &letters->encoded.bytes);
    }
    /* The bytes move while they grow, so the records learn their addresses last. */
    const char *at = letters->encoded.bytes.data;
    for (size_t i = 0; i < count; i++) {
        records[i].key.data = at;
        records[i].value.data = at += records[i].key.size;
        records[i].headers.data = at += records[i].value.size;
        at += records[i].headers.size;
    }
}

void table_letters(struct store *store, struct store_letters *letters)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &letters->call, take_letters, NULL);
    add_filled(table, request, sql_outbox_dead_letters, PG_PLAIN);
    pg_bind_integer(request, table->oid);
    pg_bind_integer(request, letters->bare ? 0 : (int64_t)table->max_record - ROOM_FOR_HEADERS);
    database_send(table->database, request);
}

void table_announced(struct store *store, struct store_call *call, const struct store_rows *rows)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, call, NULL, NULL);
    pg_request_add(request,
                   "UPDATE pgcrier.failure SET announced = true "
                   "WHERE outbox = $1::oid AND row_id = ANY ($2) AND next_try_at IS NULL",
                   PG_PLAIN);
    pg_bind_integer(request, table->oid);
    rows_bind_ids(request, rows, true);
    database_send(table->database, request);
}

static void take_firing(void *subject, struct store_call *call, struct pg_request *request)
{
    struct store_fire *fire = (struct store_fire *)call;
    const PGresult *result = pg_result(request, 0);
    (void)subject;
    fire->fired = (uint64_t)pg_integer(result, 0, "fired");
    fire->failed = (uint64_t)pg_integer(result, 0, "failed");
    fire->next_in_ms = database_delay(result, "next_in");
}

void table_fire(struct store *store, struct store_fire *fire)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &fire->call, take_firing, NULL);
    pg_request_add(request, "SELECT * FROM pgcrier.schedule_fire($1::oid)", PG_PREPARED);
    pg_bind_integer(request, table->oid);
    database_send(table->database, request);
}

static void take_backlog(void *subject, struct store_call *call, struct pg_request *request)
{
    struct store_backlog *backlog = (struct store_backlog *)call;
    const PGresult *result = pg_result(request, 0);
    (void)subject;
    backlog->any = pg_text(result, 0, "last") != NULL;
    backlog->first = pg_integer(result, 0, "first");
    backlog->last = pg_integer(result, 0, "last");
    backlog->deliverable = pg_bool(result, 0, "deliverable");
}

void table_backlog(struct store *store, struct store_backlog *backlog)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &backlog->call, take_backlog, NULL);
    pg_request_add(request, "SELECT * FROM pgcrier.backlog($1::text::regclass, $2, $3)", PG_PLAIN);
    pg_bind_text(request, table->settings->queue.sql);
    pg_bind_integer(request, backlog->through);
    pg_bind_text(request, table->statements.parts);
    database_send(table->database, request);
}
