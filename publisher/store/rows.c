#include "publisher/store/rows.h"

#include "runtime/pg/result.h"

#include <stdio.h>

void rows_bind_ranges(struct pg_request *request, const struct ranges *ranges)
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

void rows_add_read(struct pg_request *request, const char *sql, const struct store_choice *choice,
                   size_t max_row, unsigned outbox)
{
    pg_request_add(request, sql, PG_PREPARED | PG_BINARY);
    rows_bind_ranges(request, choice->ids);
    pg_bind_integer(request, (int64_t)choice->size.rows);
    pg_bind_integer(request, (int64_t)choice->size.bytes);
    pg_bind_integer(request, (int64_t)max_row);
    pg_bind_list(request, choice->skipped_topics);
    pg_bind_integer(request, outbox);
}

bool rows_take(struct store_rows *rows, PGresult *result, const struct mapping *mapping,
               size_t max_row, struct error *error)
{
    size_t count = (size_t)PQntuples(result);
    *rows = (struct store_rows){.items = memory_zeroed(count, sizeof *rows->items),
                                .count = count,
                                .memory = PQresultMemorySize(result),
                                .values = result};
    int time_column = mapping->columns[ROLE_TIMESTAMP];
    for (int i = 0; i < (int)count; i++) {
        struct store_row *row = &rows->items[i];
        struct slice event_id = pg_value(result, i, COLUMN_EVENT_ID);
        /* A NOT NULL constraint that has not been validated lets that happen. */
        if (event_id.size != UUID_SIZE) {
            PQclear(result);
            free(rows->items);
            *rows = (struct store_rows){0};
            error_set(error, ERROR_ROW, "a row has no event id");
            snprintf(error->sqlstate, sizeof error->sqlstate, "22004");
            return false;
        }
        row->id = pg_decode_integer(pg_value(result, i, COLUMN_ID));
        memcpy(row->event_id, event_id.data, UUID_SIZE);
        if (time_column && !PQgetisnull(result, i, time_column))
            row->created_at = pg_decode_time(pg_value(result, i, time_column));
        size_t size = (size_t)pg_decode_integer(pg_value(result, i, COLUMN_SIZE));
        rows->bytes += size <= max_row ? size : 0;
        rows->largest = size > rows->largest ? size : rows->largest;
    }
    return true;
}

void rows_bind_ids(struct pg_request *request, const struct store_rows *rows, bool only_delivered)
{
    struct pg_array ids = {.type = PG_INT8};
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].delivered || !only_delivered)
            pg_array_add_integer(&ids, rows->items[i].id);
    pg_bind_array(request, &ids);
}

void rows_bind_event_ids(struct pg_request *request, const struct store_rows *rows,
                         bool only_delivered)
{
    struct pg_array ids = {.type = PG_UUID};
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].delivered || !only_delivered)
            pg_array_add(&ids, (struct slice){rows->items[i].event_id, UUID_SIZE});
    pg_bind_array(request, &ids);
}
