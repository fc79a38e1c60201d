#include "runtime/pg/request.h"

#include <endian.h>
#include <uv.h>

struct pg_request *pg_request_new(pg_done_fn *done, void *data)
{
    struct pg_request *request = memory_zeroed(1, sizeof *request);
    request->done = done;
    request->data = data;
    request->made_at = uv_hrtime();
    return request;
}

uint64_t pg_request_age(const struct pg_request *request)
{
    return (uv_hrtime() - request->made_at) / 1000 / (request->company + 1);
}

void pg_request_add(struct pg_request *request, const char *sql, unsigned flags)
{
    struct pg_statement *statement = APPEND(request->statements, request->count);
    statement->sql = memory_text(sql);
    statement->flags = flags;
}

void pg_request_reset(struct pg_request *request)
{
    for (size_t i = 0; i < request->count; i++)
        PQclear(pg_result_take(request, i));
    request->error = (struct error){0};
}

static void free_one(struct pg_request *request)
{
    for (size_t i = 0; i < request->count; i++) {
        struct pg_statement *statement = &request->statements[i];
        for (int p = 0; p < statement->parameter_count; p++)
            free(statement->values[p]);
        free(statement->sql);
        PQclear(statement->result);
    }
    free(request->statements);
    free(request);
}

void pg_request_finish(struct pg_request *request)
{
    for (struct pg_request *next; request; request = next) {
        next = request->companion;
        if (next)
            next->error = request->error;
        if (request->done)
            request->done(request);
        free_one(request);
    }
}

void pg_request_free(struct pg_request *request)
{
    for (struct pg_request *next; request; request = next) {
        next = request->companion;
        free_one(request);
    }
}

/* Takes `value`. */
static void add_parameter(struct pg_request *request, char *value, size_t size, bool binary)
{
    struct pg_statement *statement = &request->statements[request->count - 1];
    int at = statement->parameter_count++;
    if (at == PG_MAX_PARAMETERS)
        abort();
    statement->values[at] = value;
    statement->sizes[at] = (int)size;
    statement->formats[at] = binary;
}

void pg_bind_text(struct pg_request *request, const char *text)
{
    add_parameter(request, memory_text(text), 0, false);
}

void pg_bind_binary(struct pg_request *request, struct slice bytes)
{
    add_parameter(request, bytes.data ? memory_copy(bytes.data, bytes.size) : NULL, bytes.size,
                  true);
}

void pg_bind_integer(struct pg_request *request, int64_t value)
{
    struct buffer text = {0};
    buffer_add_integer(&text, value);
    add_parameter(request, buffer_take(&text), 0, false);
}

void pg_bind_bool(struct pg_request *request, bool value)
{
    pg_bind_text(request, value ? "t" : "f");
}

void pg_bind_list(struct pg_request *request, const struct list *texts)
{
    struct pg_array array = {.type = PG_TEXT};
    for (size_t i = 0; i < texts->count; i++)
        pg_array_add(&array, slice_of(texts->items[i]));
    pg_bind_array(request, &array);
}

/* The binary form starts with: dimensions, "has nulls" (which the server works out for itself),
 * the items' type, their count and the first index. */
#define ARRAY_HEADER_SIZE (5 * sizeof(uint32_t))

static void leave_room_for_header(struct pg_array *array)
{
    if (array->items.size == 0)
        buffer_add(&array->items, (char[ARRAY_HEADER_SIZE]){0}, ARRAY_HEADER_SIZE);
}

void pg_array_add(struct pg_array *array, struct slice item)
{
    leave_room_for_header(array);
    uint32_t size = htobe32(item.data ? (uint32_t)item.size : UINT32_MAX);
    buffer_add(&array->items, &size, sizeof size);
    buffer_add(&array->items, item.data, item.size);
    array->count++;
}

void pg_array_add_integer(struct pg_array *array, int64_t value)
{
    uint64_t bytes = htobe64((uint64_t)value);
    pg_array_add(array, (struct slice){(const char *)&bytes, sizeof bytes});
}

void pg_array_add_all(struct pg_array *array, const struct pg_array *other)
{
    leave_room_for_header(array);
    if (other->count)
        buffer_add(&array->items, other->items.data + ARRAY_HEADER_SIZE,
                   other->items.size - ARRAY_HEADER_SIZE);
    array->count += other->count;
}

void pg_bind_array(struct pg_request *request, struct pg_array *array)
{
    leave_room_for_header(array);
    uint32_t header[] = {htobe32(1), 0, htobe32(array->type), htobe32(array->count), htobe32(1)};
    memcpy(array->items.data, header, sizeof header);
    size_t size = array->items.size;
    add_parameter(request, buffer_take(&array->items), size, true);
    array->count = 0;
}

const PGresult *pg_result(const struct pg_request *request, size_t index)
{
    return request->statements[index].result;
}

PGresult *pg_result_take(struct pg_request *request, size_t index)
{
    PGresult *result = request->statements[index].result;
    request->statements[index].result = NULL;
    return result;
}
