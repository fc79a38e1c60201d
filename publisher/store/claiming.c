/* Making claims, and making them durable. */
#include "publisher/store/calls.h"

#include "publisher/store/rows.h"

static void take_claim(void *subject, struct store_call *call, struct pg_request *request)
{
    (void)subject;
    ((struct store_claim *)call)->hasty = pg_bool(pg_result(request, 0), 0, "hasty");
}

void table_claim(struct store *store, struct store_claim *claim)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, &claim->call, take_claim, NULL);
    pg_request_add(request,
                   "SELECT pgcrier.make_claim($1::oid, $2, $3, $4, $5, $6, nullif($7::int8, 0), "
                   "true) AS hasty",
                   PG_PREPARED);
    table_bind_lease(table, request);
    pg_bind_integer(request, claim->id);
    rows_bind_ids(request, claim->rows, false);
    if (claim->exactly_once)
        rows_bind_event_ids(request, claim->rows, false);
    else
        pg_bind_text(request, NULL);
    pg_bind_integer(request, claim->position);
    database_send(table->database, request);
}

/* The fence locks a row, which is a write, so the commit waits for the flush. */
void table_flush(struct store *store, struct store_call *call)
{
    struct table *table = (struct table *)store;
    struct pg_request *request = table_request(store, call, NULL, NULL);
    pg_request_add(request, "SELECT pgcrier.fence($1::oid, $2, $3)", PG_PREPARED);
    table_bind_lease(table, request);
    database_send(table->database, request);
}
