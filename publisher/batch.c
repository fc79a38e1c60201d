#include "publisher/batch.h"

#include "publisher/term.h"

#include <utlist.h>

struct batch *batch_new(PGresult *result, const struct mapping *mapping, size_t max_row)
{
    struct batch *batch = memory_zeroed(1, sizeof *batch);
    batch->result = result;
    batch->count = (size_t)PQntuples(result);
    batch->rows = memory_zeroed(batch->count, sizeof *batch->rows);
    int time_column = mapping->columns[ROLE_TIMESTAMP];
    for (int i = 0; i < (int)batch->count; i++) {
        struct batch_row *row = &batch->rows[i];
        row->id = pg_decode_integer(pg_value(result, i, COLUMN_ID));
        memcpy(row->event_id, pg_value(result, i, COLUMN_EVENT_ID).data, UUID_SIZE);
        if (time_column && !PQgetisnull(result, i, time_column))
            row->created_at = pg_decode_time(pg_value(result, i, time_column));
        size_t size = (size_t)pg_decode_integer(pg_value(result, i, COLUMN_SIZE));
        batch->bytes += size <= max_row ? size : 0;
        batch->largest = size > batch->largest ? size : batch->largest;
        ranges_append(&batch->ids, row->id, row->id);
    }
    return batch;
}

void batch_free(struct batch *batch)
{
    PQclear(batch->result);
    encoded_free(&batch->encoded);
    ranges_free(&batch->ids);
    free(batch->rows);
    free(batch);
}

void batch_move(struct batch *batch, enum batch_stage stage)
{
    static const unsigned ALLOWED[] = {
        [BATCH_CLAIMING] = 1 << BATCH_ENCODING,
        [BATCH_ENCODING] = 1 << BATCH_READY,
        [BATCH_READY] = 1 << BATCH_SENT | 1 << BATCH_FINISHED,
        [BATCH_SENT] = 1 << BATCH_ACKNOWLEDGED | 1 << BATCH_FINISHED,
        [BATCH_ACKNOWLEDGED] = 1 << BATCH_FINISHED,
        [BATCH_FINISHED] = 1 << BATCH_SETTLING,
        [BATCH_SETTLING] = 1 << BATCH_FINISHED,
    };
    if (!(ALLOWED[batch->stage] & 1U << stage))
        abort();
    batch->stage = stage;
    if (stage == BATCH_FINISHED && !batch->finished_at)
        batch->finished_at = (int64_t)(uv_hrtime() / 1000) + batch->clock_gap;
    outbox_poke(batch->term->outbox);
}

void batch_bind_ranges(const struct ranges *ranges, struct pg_request *request)
{
    struct pg_array firsts = {.type = PG_INT8};
    struct pg_array lasts = {.type = PG_INT8};
    for (size_t i = 0; i < ranges->count; i++) {
        pg_array_add_integer(&firsts, ranges->items[i].first);
        pg_array_add_integer(&lasts, ranges->items[i].last);
    }
    pg_bind_array(request, &firsts);
    pg_bind_array(request, &lasts);
}

void batch_add_read(struct pg_request *request, const char *sql, struct read_bounds bounds)
{
    pg_request_add(request, sql, PG_PREPARED | PG_BINARY);
    batch_bind_ranges(bounds.ids, request);
    pg_bind_integer(request, (int64_t)bounds.rows);
    pg_bind_integer(request, (int64_t)bounds.bytes);
    pg_bind_integer(request, (int64_t)bounds.max_row);
    pg_bind_list(request, bounds.blocked);
    pg_bind_integer(request, bounds.outbox);
}

void batch_bind_ids(const struct batch *batch, struct pg_request *request, bool only_delivered)
{
    struct pg_array ids = {.type = PG_INT8};
    for (size_t i = 0; i < batch->count; i++)
        if (batch->rows[i].delivered || !only_delivered)
            pg_array_add_integer(&ids, batch->rows[i].id);
    pg_bind_array(request, &ids);
}

void batch_bind_event_ids(const struct batch *batch, struct pg_request *request,
                          bool only_delivered)
{
    struct pg_array ids = {.type = PG_UUID};
    for (size_t i = 0; i < batch->count; i++)
        if (batch->rows[i].delivered || !only_delivered)
            pg_array_add(&ids, (struct slice){batch->rows[i].event_id, UUID_SIZE});
    pg_bind_array(request, &ids);
}

static void charge(struct batch *batch, size_t cost)
{
    publisher_charge(batch->term->outbox->publisher, batch->cost, cost);
    batch->cost = cost;
}

void batch_set_cost(struct batch *batch, size_t bytes)
{
    charge(batch, ration_cost(batch->count, bytes));
}

void batch_drop_records(struct batch *batch)
{
    free(batch->encoded.records);
    batch->encoded.records = NULL;
    buffer_free(&batch->encoded.bytes);
    /* Without a transaction it keeps its cost, so the window bounds what a crash sends again. */
    if (batch->term->transaction.on)
        charge(batch, batch->count * sizeof *batch->rows);
}

void batch_open(struct batch *batch, struct term *term)
{
    batch->term = term;
    DL_APPEND(term->batches, batch);
    term->batch_count++;
    batch_set_cost(batch, batch->result ? PQresultMemorySize(batch->result) : 0);
}

void batch_close(struct batch *batch)
{
    struct term *term = batch->term;
    charge(batch, 0);
    DL_DELETE(term->batches, batch);
    term->batch_count--;
    outbox_poke(term->outbox);
    batch_free(batch);
}
