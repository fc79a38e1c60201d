/* Inspecting the table, and taking and releasing its lease. */
#include "publisher/store/calls.h"

#include "schema/layout.h"
#include "schema/sql.h"

/* The binary form of an array starts with five numbers, and each item with its size. */
#define ARRAY_HEADER_SIZE 20
#define ITEM_HEADER_SIZE 4

static bool prepare(struct table *table, const struct catalog_table *found, const PGresult *before,
                    struct error *error)
{
    const struct outbox_settings *settings = table->settings;
    if (found->kind && !pg_bool(before, 0, "registered")) {
        error_set(error, ERROR_TRANSIENT, "the table has been made anew, and waits to be migrated");
        snprintf(error->sqlstate, sizeof error->sqlstate, "CR002");
        return false;
    }
    if (!mapping_build(&table->mapping, settings, found, error) ||
        !mapping_check_access(settings, found, error))
        return false;
    table->oid = found->oid;
    table->columns = pg_integer(before, 0, "columns");
    table->outranks = pg_bool(before, 0, "outranks");
    table->mapping.types = memory_text(pg_text(before, 0, "types"));
    statements_build(&table->statements, &table->mapping,
                     (enum after_publish)settings->after_publish);
    encoder_init(&table->encoder, settings, &table->mapping, table->max_record);
    return true;
}

static void take_table(void *subject, struct store_call *call, struct pg_request *request)
{
    struct table *table = subject;
    struct store_open *open = (struct store_open *)call;
    struct catalog_table found;
    catalog_read(&found, request, 1);
    table_close(table);
    if (prepare(table, &found, pg_result(request, 0), &request->error)) {
        open->table = table->oid;
        open->has_floor = table->mapping.has_floor;
        open->has_receipts = table->mapping.has_receipts;
        open->fixed_topic = table->mapping.fixed_topic;
    }
    catalog_free(&found);
}

void table_open(struct store *store, struct store_open *open)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &open->call, take_table, NULL);
    pg_request_add(request, sql_outbox_open, PG_PREPARED);
    pg_bind_text(request, table->settings->queue.sql);
    pg_bind_text(request, layout_only_reads(table->settings) ? "SELECT" : "UPDATE");
    catalog_ask(request, &table->settings->queue);
    database_send(table->database, request);
}

static struct slice array_item(struct slice array, size_t index, size_t size)
{
    return (struct slice){array.data + ARRAY_HEADER_SIZE + index * (ITEM_HEADER_SIZE + size) +
                              ITEM_HEADER_SIZE,
                          size};
}

static size_t array_count(struct slice array, size_t size)
{
    return array.size < ARRAY_HEADER_SIZE
               ? 0
               : (array.size - ARRAY_HEADER_SIZE) / (ITEM_HEADER_SIZE + size);
}

static void take_old_claims(struct store_acquire *acquire, const PGresult *result)
{
    enum { ID, AGE, IDS, EVENT_IDS };
    for (int row = 0; row < PQntuples(result); row++) {
        struct slice ids = pg_value(result, row, IDS);
        struct slice event_ids = pg_value(result, row, EVENT_IDS);
        size_t count = array_count(ids, sizeof(int64_t));
        /* No sidecar writes such a claim. */
        if (count == 0 || count != array_count(event_ids, UUID_SIZE))
            continue;
        struct store_row *items = memory_zeroed(count, sizeof *items);
        for (size_t i = 0; i < count; i++) {
            items[i].id = pg_decode_integer(array_item(ids, i, sizeof(int64_t)));
            memcpy(items[i].event_id, array_item(event_ids, i, UUID_SIZE).data, UUID_SIZE);
        }
        *APPEND(acquire->claims, acquire->claim_count) =
            (struct store_old_claim){pg_decode_integer(pg_value(result, row, ID)),
                                     (uint64_t)pg_decode_integer(pg_value(result, row, AGE)),
                                     {.items = items, .count = count}};
    }
}

static void take_lease(void *subject, struct store_call *call, struct pg_request *request)
{
    struct table *table = subject;
    struct store_acquire *acquire = (struct store_acquire *)call;
    const PGresult *lease = pg_result(request, 0);
    acquire->granted = PQntuples(lease) > 0;
    if (!acquire->granted)
        return;
    acquire->epoch = table->epoch = pg_integer(lease, 0, "epoch");
    snprintf(acquire->identity, sizeof acquire->identity, "%s", pg_text(lease, 0, "identity"));
    acquire->deaths = pg_integer(lease, 0, "deaths");
    acquire->suspect_through = pg_integer(lease, 0, "suspect_through");
    acquire->has_culprit = pg_text(lease, 0, "culprit") != NULL;
    acquire->culprit = pg_integer(lease, 0, "culprit");
    take_old_claims(acquire, pg_result(request, 1));
}

void table_acquire(struct store *store, struct store_acquire *acquire)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &acquire->call, take_lease, NULL);
    pg_request_add(request, "SELECT * FROM pgcrier.acquire($1::oid, $2, $3, $4, $5, $6, $7)",
                   PG_PREPARED);
    pg_bind_integer(request, table->oid);
    pg_bind_text(request, table->database->surroundings->name);
    pg_bind_bool(request, database_is_watched(table->database));
    pg_bind_integer(request, (int64_t)table->settings->lease_ms);
    pg_bind_bool(request, acquire->lasting);
    pg_bind_bool(request, table->settings->after_publish == AFTER_PUBLISH_SCRUB);
    pg_bind_integer(request, acquire->shared_in_epoch);
    pg_request_add(request, sql_outbox_old_claims, PG_PREPARED | PG_BINARY);
    pg_bind_integer(request, table->oid);
    database_send(table->database, request);
}

void table_release(struct store *store, struct store_call *call)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, call, NULL, NULL);
    pg_request_add(request, "SELECT pgcrier.release($1::oid, $2)", PG_PREPARED);
    pg_bind_integer(request, table->oid);
    pg_bind_text(request, table->database->surroundings->name);
    database_send(table->database, request);
}

static void take_places(void *subject, struct store_call *call, struct pg_request *request)
{
    struct table *table = subject;
    struct store_locate *locate = (struct store_locate *)call;
    const PGresult *result = pg_result(request, 0);
    locate->place_count = (size_t)PQntuples(result);
    free(table->places);
    locate->places = table->places = memory_zeroed(locate->place_count, sizeof *table->places);
    for (int row = 0; row < PQntuples(result); row++)
        table->places[row] =
            (struct store_place){pg_integer(result, row, "id"), pg_text(result, row, "topic"),
                                 pg_integer(result, row, "lane")};
}

void table_locate(struct store *store, struct store_locate *locate)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &locate->call, take_places, NULL);
    struct pg_array ids = {.type = PG_INT8};
    for (size_t i = 0; i < locate->id_count; i++)
        pg_array_add_integer(&ids, locate->ids[i]);
    pg_request_add(request,
                   "SELECT id, topic, lane FROM pgcrier.look_up($1, $2) WHERE topic IS NOT NULL "
                   "ORDER BY id",
                   PG_PLAIN);
    pg_bind_text(request, table->statements.parts);
    pg_bind_array(request, &ids);
    database_send(table->database, request);
}
