/* Ending claims, and keeping the failures up to date. */
#include "publisher/store/calls.h"

#include "publisher/store/receipts.h"
#include "publisher/store/rows.h"
#include "schema/sql.h"

/* Walking over this many ids costs about as much as looking one up. */
#define IDS_PER_LOOKUP 4

void table_vouch(struct store *store, struct store_call *call, int64_t claim)
{
    struct pg_request *request = table_request(store, call, NULL, NULL);
    pg_request_add(request, "UPDATE pgcrier.claim SET survived = true WHERE id = $1", PG_PLAIN);
    pg_bind_integer(request, claim);
    database_send(((struct table *)store)->database, request);
}

static size_t count_delivered(const struct store_rows *rows)
{
    size_t delivered = 0;
    for (size_t i = 0; i < rows->count; i++)
        delivered += rows->items[i].delivered;
    return delivered;
}

static void add_failures(const struct table *table, struct pg_request *request,
                         const struct store_settlement *item)
{
    enum { IDS, EVENT_IDS, TAGS, MESSAGES, ATTEMPTS };
    struct pg_array parts[] = {{.type = PG_INT8},
                               {.type = PG_UUID},
                               {.type = PG_TEXT},
                               {.type = PG_TEXT},
                               {.type = PG_INT8}};
    const struct row_flaw *flaws = item->encoded->flaws;
    char *message = NULL;
    for (size_t i = 0; i < item->encoded->flaw_count; i++) {
        const struct store_row *row = &item->rows->items[flaws[i].index];
        if (i == 0 || strcmp(flaws[i].flaw.message, flaws[i - 1].flaw.message) != 0) {
            free(message);
            message = log_redact(table->database->surroundings->log, flaws[i].flaw.message);
        }
        pg_array_add_integer(&parts[IDS], row->id);
        pg_array_add(&parts[EVENT_IDS],
                     item->claim ? (struct slice){row->event_id, UUID_SIZE} : (struct slice){0});
        pg_array_add(&parts[TAGS], slice_of(flaws[i].flaw.tag));
        pg_array_add(&parts[MESSAGES], slice_of(message));
        pg_array_add_integer(&parts[ATTEMPTS], flaws[i].spared ? 0
                                               : flaws[i].final
                                                   ? 1
                                                   : (int64_t)table->settings->max_attempts);
    }
    free(message);
    pg_request_add(request, "SELECT * FROM pgcrier.fail($1::oid, $2, $3, $4, $5, $6, $7, $8, $9)",
                   PG_PREPARED);
    table_bind_mapping(table, request);
    pg_bind_integer(request, item->claim);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        pg_bind_array(request, &parts[i]);
    pg_bind_integer(request, (int64_t)table->settings->retry_delay_ms);
}

/* Each item has, in order: its failures if it has flaws; its claim's end, or else a fence; and a
 * pruning if rows that have failed before may have been delivered. */
static bool prunes(const struct store_settlement *item)
{
    return item->has_failures && count_delivered(item->rows);
}

static void add_item(struct table *table, struct pg_request *request,
                     const struct store_settlement *item, bool row_by_row)
{
    const struct store_rows *rows = item->rows;
    int64_t first = rows->items[0].id;
    int64_t last = rows->items[rows->count - 1].id;
    size_t delivered = count_delivered(rows);
    if (item->encoded->flaw_count)
        add_failures(table, request, item);
    if (!item->claim) {
        pg_request_add(request, "SELECT true AS held FROM pgcrier.fence($1::oid, $2, $3)",
                       PG_PLAIN);
        table_bind_lease(table, request);
    } else if (delivered == 0) {
        pg_request_add(request,
                       "WITH claim AS (DELETE FROM pgcrier.claim WHERE id = $1 RETURNING 1) "
                       "SELECT EXISTS (TABLE claim) AS held",
                       PG_PREPARED);
        pg_bind_integer(request, item->claim);
    } else if (!table->mapping.writes_rows) {
        receipts_add_settling(request, item->claim, rows);
    } else {
        table->tending.own_changes += (int64_t)delivered;
        bool close = (uint64_t)last - (uint64_t)first < IDS_PER_LOOKUP * delivered;
        pg_request_add(request,
                       row_by_row ? "SELECT * FROM pgcrier.settle_each($1::oid, $2, $3, $4, $5)"
                       : close    ? table->statements.settle_run
                                  : table->statements.settle_apart,
                       PG_PREPARED);
        if (row_by_row)
            table_bind_mapping(table, request);
        pg_bind_integer(request, item->claim);
        rows_bind_ids(request, rows, true);
        rows_bind_event_ids(request, rows, true);
    }
    if (delivered && table->mapping.has_receipts && last > table->tending.top &&
        table->settings->after_publish != AFTER_PUBLISH_DELETE)
        table->tending.top = last;
    if (prunes(item))
        table_add_prune(table, request, first, last);
}

static void take_failures(struct store_settlement *item, const PGresult *result)
{
    item->failure_count = (size_t)PQntuples(result);
    item->failures = memory_zeroed(item->failure_count, sizeof *item->failures);
    for (int row = 0; row < PQntuples(result); row++)
        item->failures[row] = (struct store_failure){(size_t)pg_integer(result, row, "ordinal") - 1,
                                                     pg_integer(result, row, "attempt"),
                                                     pg_bool(result, row, "quarantined")};
}

static void take_settlements(void *subject, struct store_call *call, struct pg_request *request)
{
    const struct table *table = subject;
    struct store_settle *settle = (struct store_settle *)call;
    size_t index = table->outranks && table->mapping.writes_rows ? 2 : 1;
    for (size_t i = 0; i < settle->count; i++) {
        struct store_settlement *item = &settle->items[i];
        if (item->encoded->flaw_count)
            take_failures(item, pg_result(request, index++));
        const PGresult *result = pg_result(request, index++);
        item->held = pg_bool(result, 0, "held");
        if (PQnfields(result) > 1) {
            item->gone = (size_t)pg_integer(result, 0, "gone");
            item->unfinished = (size_t)pg_integer(result, 0, "unfinished");
        }
        if (item->unfinished)
            snprintf(item->why_unfinished, sizeof item->why_unfinished, "%s",
                     pg_text(result, 0, "why"));
        index += prunes(item);
    }
}

void table_settle(struct store *store, struct store_settle *settle)
{
    struct table *table = (struct table *)store;
    struct pg_request *request =
        table_request(store, &settle->call, take_settlements, "cannot settle");
    if (table->mapping.writes_rows)
        database_name_grant(
            request, table->settings->after_publish == AFTER_PUBLISH_DELETE ? "DELETE" : "UPDATE",
            table->settings->queue.display);
    /* It gives up on a locked row long before the server would look for a deadlock, which could
     * fail the application's transaction. */
    pg_request_add(request,
                   "SELECT set_config('synchronous_commit', $1, true), "
                   "set_config('lock_timeout', $2, true)",
                   PG_PREPARED);
    pg_bind_text(request, settle->durable ? "on" : "off");
    pg_bind_text(request, settle->row_by_row ? "500ms" : "100ms");
    if (table->mapping.writes_rows)
        table_add_guard(table, request);
    for (size_t i = 0; i < settle->count; i++)
        add_item(table, request, &settle->items[i], settle->row_by_row);
    database_send(table->database, request);
}

void table_review(struct store *store, struct store_call *call, enum store_review review)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, call, NULL, "cannot review the failed rows");
    /* A crash that takes it back takes the failures back too. */
    database_add_haste(request);
    if (review == STORE_PRUNE) {
        table_add_prune(table, request, INT64_MIN, INT64_MAX);
    } else {
        if (table->mapping.writes_rows)
            table_add_guard(table, request);
        pg_request_add(request, "SELECT pgcrier.finish_again($1::oid, $2, $3)", PG_PREPARED);
        table_bind_mapping(table, request);
        pg_bind_integer(request, (int64_t)table->settings->max_attempts);
    }
    database_send(table->database, request);
}
