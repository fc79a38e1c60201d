/* Writing receipts, and tending them. */
#include "publisher/store/receipts.h"

#include "publisher/store/calls.h"
#include "publisher/store/rows.h"
#include "schema/receipts.h"
#include "schema/sql.h"

#include <inttypes.h>

/* A read may look up the receipts of this many ids, before it pays to ask for the open ranges. */
#define MOST_LOOKUPS 256
/* Merging can put a row's time of delivery off by a tenth of the retention, or at most this. */
#define LONGEST_PERIOD_MS 60000

struct blocks {
    struct pg_array ids;    /* As the text of multiranges. */
    struct pg_array firsts; /* The places of their rows among the delivered ones, from 1. */
    struct pg_array lasts;
    int64_t count; /* Of the rows so far. */
};

/* Adds the delivered rows of the block that starts at `row`, and returns the row after it. */
static const struct store_row *add_block(struct blocks *blocks, const struct store_row *row,
                                         const struct store_row *end, struct buffer *text)
{
    uint64_t block = (uint64_t)row->id >> RECEIPT_BLOCK_BITS;
    pg_array_add_integer(&blocks->firsts, blocks->count + 1);
    text->size = 0;
    for (; row < end && (uint64_t)row->id >> RECEIPT_BLOCK_BITS == block; row++) {
        const struct store_row *first = row;
        if (!row->delivered)
            continue;
        while (row + 1 < end && row[1].delivered && row[1].id - 1 == row->id &&
               (uint64_t)row[1].id >> RECEIPT_BLOCK_BITS == block)
            row++;
        buffer_format(text, "%c[%" PRId64 ",", text->size ? ',' : '{', first->id);
        if (row->id < INT64_MAX)
            buffer_format(text, "%" PRId64, row->id + 1);
        buffer_add_char(text, ')');
        blocks->count += row - first + 1;
    }
    buffer_add_char(text, '}');
    pg_array_add(&blocks->ids, buffer_slice(text));
    pg_array_add_integer(&blocks->lasts, blocks->count);
    return row;
}

void receipts_add_settling(struct pg_request *request, int64_t claim, const struct store_rows *rows)
{
    struct blocks blocks = {{.type = PG_TEXT}, {.type = PG_INT8}, {.type = PG_INT8}};
    struct buffer text = {0};
    for (const struct store_row *row = rows->items, *end = row + rows->count; row < end;)
        row = row->delivered ? add_block(&blocks, row, end, &text) : row + 1;
    buffer_free(&text);
    pg_request_add(request, sql_outbox_settle_receipts, PG_PREPARED);
    pg_bind_integer(request, claim);
    pg_bind_array(request, &blocks.ids);
    pg_bind_array(request, &blocks.firsts);
    pg_bind_array(request, &blocks.lasts);
    rows_bind_event_ids(request, rows, true);
}

const struct reads *receipts_choose_reads(const struct table *table, const struct ranges *ids)
{
    uint64_t below = 0;
    for (const struct range *range = ids->items;
         range < ids->items + ids->count && range->first <= table->tending.top; range++) {
        int64_t last = range->last < table->tending.top ? range->last : table->tending.top;
        uint64_t width = (uint64_t)last - (uint64_t)range->first;
        /* Single ids are the holes between delivered rows, and cost no more than a narrowed read.
         */
        if (width > MOST_LOOKUPS || (below += width) > MOST_LOOKUPS)
            return &table->statements.narrowed;
    }
    return &table->statements.direct;
}

static void take_tending(void *subject, struct store_call *call, struct pg_request *request)
{
    struct table *table = subject;
    struct store_tend *tend = (struct store_tend *)call;
    const PGresult *result = pg_result(request, request->count - 1);
    tend->urgent = pg_bool(result, 0, "urgent");
    tend->top = INT64_MIN;
    if (!table->mapping.has_receipts)
        return;
    if (pg_text(result, 0, "top"))
        tend->top = pg_integer(result, 0, "top");
    tend->writes = pg_integer(result, 0, "writes");
    tend->eager = !table->mapping.has_floor;
    tend->changed = pg_bool(result, 0, "changed");
    tend->auditing = pg_bool(result, 0, "auditing");
    tend->reopened = pg_bool(result, 0, "reopened");
    /* Unless it has been lowered, settlings that this call has not seen may have raised it. */
    if (tend->reopened || tend->top > table->tending.top)
        table->tending.top = tend->top;
}

static void add_tending(struct table *table, struct pg_request *request,
                        const struct store_tend *tend)
{
    uint64_t period = table->settings->retention_ms / 10 + 1;
    pg_request_add(request,
                   "SELECT t.*, 1 + inserted + removed AS writes FROM pgcrier.writes($1::oid), "
                   "pgcrier.tend($1::oid, $2, to_regclass($3), $4, "
                   "$5::int8 * interval '1ms', $6, $7, $8, $9, CASE WHEN $10 THEN $11::int8 END) t",
                   PG_PREPARED);
    table_bind_mapping(table, request);
    pg_bind_text(request, table->mapping.sequence);
    pg_bind_bool(request, table->mapping.has_floor);
    pg_bind_integer(request, period < LONGEST_PERIOD_MS ? (int64_t)period : LONGEST_PERIOD_MS);
    pg_bind_bool(request, tend->starting);
    pg_bind_bool(request, tend->afresh);
    pg_bind_bool(request, tend->audits);
    pg_bind_integer(request, table->tending.own_changes);
    pg_bind_bool(request, table->tending.has_purged);
    pg_bind_integer(request, table->tending.purged_through);
    table->tending = (struct tending){.top = table->tending.top};
}

void table_tend(struct store *store, struct store_tend *tend)
{
    struct table *table = (struct table *)store;
    struct pg_request *request =
        table_request(store, &tend->call, take_tending, "cannot tend the receipts");
    /* A crash that takes it back leaves the receipts as true as they were. */
    database_add_haste(request);
    if (table->mapping.has_receipts) {
        add_tending(table, request, tend);
    } else {
        table_add_guard(table, request);
        pg_request_add(request, "SELECT pgcrier.redeem_receipts($1::oid, $2) AS urgent",
                       PG_PREPARED);
        table_bind_mapping(table, request);
    }
    database_send(table->database, request);
}
