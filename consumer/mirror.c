/* Entity events as rows of a mirror. Of each entity's events in a batch only the newest is written.
 */
#include "consumer/target.h"

#include "runtime/json.h"
#include "runtime/kafka/probe.h"
#include "runtime/text.h"

#include <errno.h>
#include <uthash.h>

#define MAX_SHAPES 64

struct change {
    struct slice entity_id; /* as JSON */
    int64_t sequence;
    struct slice state;
    bool deletes;
    UT_hash_handle hh;
};

static bool read_sequence(struct slice text, int64_t *sequence)
{
    char digits[24];
    char *end;
    snprintf(digits, sizeof digits, "%.*s", text.size < sizeof digits ? (int)text.size : 0,
             text.data);
    errno = 0;
    *sequence = strtoll(digits, &end, 10);
    return *digits && !*end && errno == 0;
}

static bool read_change(const struct arrival *arrival, struct change *change, struct error *error)
{
    if (arrival->unreadable)
        return error_set(error, ERROR_ROW,
                         "its compressed value is damaged, or larger than max_size");
    struct json_members members = {.rest = arrival->value};
    bool numbered = false;
    bool typed = false;
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        if (slice_is(name, "\"entity_id\"") && *value.data == '"') {
            change->entity_id = value;
        } else if (slice_is(name, "\"sequence\"")) {
            numbered = read_sequence(value, &change->sequence);
        } else if (slice_is(name, "\"state\"") && *value.data == '{') {
            change->state = value;
        } else if (slice_is(name, "\"change_type\"")) {
            change->deletes = slice_is(value, "\"Deleted\"");
            typed =
                change->deletes || slice_is(value, "\"Created\"") || slice_is(value, "\"Updated\"");
        }
    }
    if (members.malformed || !numbered || !typed || !change->entity_id.data ||
        (!change->state.data && !change->deletes))
        return error_set(error, ERROR_ROW, "it is not an entity event of format json");
    return true;
}

/* What decides the columns that an event needs: its types, or else its names and kinds of value. */
static void add_shape(struct buffer *shape, struct slice types, struct slice state)
{
    struct json_members members = {.rest = state};
    shape->size = 0;
    buffer_add(shape, types.data, types.size);
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        buffer_add(shape, name.data, name.size);
        buffer_add_text(shape, !types.data && *value.data == 'n' ? "?" : "");
    }
}

/* False if the batch has met too many shapes, and must end before this event. */
static bool fit_table(struct target *target, const struct arrival *arrival,
                      const struct change *change, struct buffer *shape, struct pg_request *request)
{
    struct slice types = kafka_message_header(arrival->message, "state_types");
    add_shape(shape, types, change->state);
    if (list_has(&target->shapes, buffer_text(shape)) ||
        list_has(&target->tried, buffer_text(shape)))
        return true;
    if (target->tried.count == MAX_SHAPES)
        return false;
    if (target->shapes.count > MAX_SHAPES)
        list_free(&target->shapes);
    list_add(&target->tried, buffer_text(shape));
    pg_request_add(request,
                   "SELECT pgcrier.mirror_grow($1::text::regclass, $2::text::json, $3::text::json)",
                   PG_PREPARED);
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_binary(request, types);
    pg_bind_binary(request, change->state);
    return true;
}

static void add_apply(const struct target *target, const struct change *newest,
                      struct pg_request *request)
{
    struct pg_array columns[] = {{.type = PG_TEXT}, {.type = PG_INT8}, {.type = PG_TEXT}};
    struct buffer id = {0};
    for (const struct change *change = newest; change; change = change->hh.next) {
        id.size = 0;
        json_add_unquoted(&id, change->entity_id);
        pg_array_add(&columns[0], buffer_slice(&id));
        pg_array_add_integer(&columns[1], change->sequence);
        pg_array_add(&columns[2], change->deletes ? (struct slice){0} : change->state);
    }
    buffer_free(&id);
    pg_request_add(
        request, "SELECT pgcrier.mirror_apply($1::text::regclass, $2::text::regclass, $3, $4, $5)",
        PG_PREPARED);
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_text(request, target->settings->deleted.sql);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        pg_bind_array(request, &columns[i]);
}

size_t mirror_write(struct target *target, const struct arrival *arrivals, size_t count,
                    struct pg_request *request, struct error *error)
{
    struct change *changes = memory_zeroed(count, sizeof *changes);
    struct change *newest = NULL;
    struct buffer shape = {0};
    size_t taken = 0;
    for (; taken < count; taken++) {
        struct change *change = &changes[taken];
        /* A tombstone has no sequence. It only lets compaction forget a key. */
        if (!arrivals[taken].value.data)
            continue;
        if (!read_change(&arrivals[taken], change, error) ||
            (change->state.data && !fit_table(target, &arrivals[taken], change, &shape, request)))
            break;
        struct change *earlier;
        HASH_FIND(hh, newest, change->entity_id.data, change->entity_id.size, earlier);
        if (!earlier) {
            HASH_ADD_KEYPTR(hh, newest, change->entity_id.data, change->entity_id.size, change);
        } else if (change->sequence > earlier->sequence) {
            earlier->sequence = change->sequence;
            earlier->state = change->state;
            earlier->deletes = change->deletes;
        }
    }
    add_apply(target, newest, request);
    HASH_CLEAR(hh, newest);
    buffer_free(&shape);
    free(changes);
    return taken;
}
