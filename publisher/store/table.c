#include "publisher/store/table.h"

struct pg_request *table_request(struct store *store, struct store_call *call,
                                 database_take_fn *take, const char *doing)
{
    return database_request(((struct table *)store)->database, call, take, store, doing);
}

void table_add_guard(const struct table *table, struct pg_request *request)
{
    if (!table->outranks)
        return;
    pg_request_add(request, "SELECT pgcrier.vet($1::oid, 'UPDATE')", PG_PREPARED);
    pg_bind_integer(request, table->oid);
}

void table_bind_lease(const struct table *table, struct pg_request *request)
{
    pg_bind_integer(request, table->oid);
    pg_bind_text(request, table->database->surroundings->name);
    pg_bind_integer(request, table->epoch);
}

void table_bind_mapping(const struct table *table, struct pg_request *request)
{
    pg_bind_integer(request, table->oid);
    pg_bind_text(request, table->statements.parts);
}

void table_add_prune(const struct table *table, struct pg_request *request, int64_t first,
                     int64_t last)
{
    pg_request_add(request, "SELECT pgcrier.prune_failures($1::oid, $2, $3, $4)", PG_PREPARED);
    table_bind_mapping(table, request);
    pg_bind_integer(request, first);
    pg_bind_integer(request, last);
}

void table_close(struct table *table)
{
    encoder_free(&table->encoder);
    statements_free(&table->statements);
    mapping_free(&table->mapping);
    free(table->places);
    table->places = NULL;
    table->epoch = table->files = 0;
    table->tending = (struct tending){.top = INT64_MIN};
}
