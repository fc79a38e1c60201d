/* Entity events as rows of a mirror. Of each entity's events in a batch only the newest is written.
 */
#include "consumer/change.h"
#include "consumer/target.h"
#include "runtime/json.h"
#include "runtime/kafka/probe.h"
#include "runtime/timer.h"

#include <uthash.h>

#define MOST_SHAPES 64
/* More than the names and types of the 1,600 columns that a table can have. */
#define LARGEST_SHAPE (512 << 10)
/* Somebody may alter the table, so what is known about it does not last. */
#define SHAPES_KNOWN_MS 10000

struct mirror {
    struct list shapes; /* Those that the table is known to fit. */
    struct list tried;  /* Those in the open write. */
    uint64_t shapes_expire_at;
    /* The types of the latest event, for mirror_retype(). */
    struct buffer types;
    int64_t types_time;
    bool may_retype; /* Rows have been written since that was last tried. */
};

struct row {
    struct change change;
    struct slice types;
    struct mark renumbered;
    UT_hash_handle hh;
};

/* What decides the columns that an event needs: its types, or else its names and kinds of value. */
static void make_shape(struct buffer *shape, const struct row *row)
{
    struct json_members members = {.rest = row->change.state};
    shape->size = 0;
    buffer_add(shape, row->types.data, row->types.size);
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        buffer_add(shape, name.data, name.size);
        buffer_add_text(shape, !row->types.data && *value.data == 'n' ? "?" : "");
    }
}

/* False if the batch must end before this event. */
static bool fit_table(struct target *target, const struct row *row, struct buffer *shape,
                      struct pg_request *request, struct error *error)
{
    struct mirror *mirror = target->state;
    make_shape(shape, row);
    if (shape->size > LARGEST_SHAPE)
        return error_set(error, ERROR_ROW, "its names and types take more than 512 KiB");
    if (list_has(&mirror->shapes, buffer_text(shape)) ||
        list_has(&mirror->tried, buffer_text(shape)))
        return true;
    if (mirror->tried.count == MOST_SHAPES)
        return false;
    list_add(&mirror->tried, buffer_text(shape));
    struct buffer state = {0};
    struct buffer texts = {0};
    bool split = change_split_state(&row->change, row->types, &state, &texts);
    pg_request_add(request,
                   "SELECT pgcrier.mirror_grow($1::text::regclass, $2::text::json, $3::text::json)",
                   PG_PREPARED);
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_binary(request, row->types);
    pg_bind_binary(request, split ? buffer_slice(&state) : row->change.state);
    buffer_free(&state);
    buffer_free(&texts);
    return true;
}

static void bind_tables(const struct target *target, struct pg_request *request)
{
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_text(request, target->settings->deleted.sql);
    pg_bind_text(request, target->settings->renumbered.sql);
}

enum { ID, SEQUENCE, TIME, COMMON_COLUMNS };

static void add_common(struct pg_array *columns, const struct row *row, struct buffer *scratch)
{
    scratch->size = 0;
    json_add_unquoted(scratch, row->change.entity_id);
    pg_array_add(&columns[ID], buffer_slice(scratch));
    pg_array_add_integer(&columns[SEQUENCE], row->change.mark.sequence);
    pg_array_add_integer(&columns[TIME], row->change.mark.time);
}

static void add_renumbering(const struct target *target, const struct row *rows,
                            struct pg_request *request)
{
    struct pg_array columns[] = {{PG_TEXT}, {PG_INT8}, {PG_INT8}, {PG_INT8}, {PG_INT8}};
    struct buffer scratch = {0};
    for (const struct row *row = rows; row; row = row->hh.next) {
        if (!row->renumbered.time)
            continue;
        add_common(columns, row, &scratch);
        pg_array_add_integer(&columns[COMMON_COLUMNS], row->renumbered.sequence);
        pg_array_add_integer(&columns[COMMON_COLUMNS + 1], row->renumbered.time);
    }
    buffer_free(&scratch);
    if (!columns[ID].count)
        return;
    pg_request_add(request,
                   "SELECT pgcrier.mirror_renumber($1::text::regclass, $2::text::regclass, "
                   "$3::text::regclass, $4, $5, $6, $7, $8)",
                   PG_PREPARED);
    bind_tables(target, request);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        pg_bind_array(request, &columns[i]);
}

static void add_apply(const struct target *target, const struct row *rows,
                      struct pg_request *request)
{
    struct pg_array columns[] = {{PG_TEXT}, {PG_INT8}, {PG_INT8}, {PG_TEXT}, {PG_TEXT}};
    struct buffer scratch = {0};
    struct buffer texts = {0};
    for (const struct row *row = rows; row; row = row->hh.next) {
        add_common(columns, row, &scratch);
        scratch.size = texts.size = 0;
        bool split = row->change.state.data &&
                     change_split_state(&row->change, row->types, &scratch, &texts);
        pg_array_add(&columns[COMMON_COLUMNS], split ? buffer_slice(&scratch) : row->change.state);
        pg_array_add(&columns[COMMON_COLUMNS + 1],
                     split ? buffer_slice(&texts) : (struct slice){0});
    }
    buffer_free(&scratch);
    buffer_free(&texts);
    pg_request_add(request,
                   "SELECT pgcrier.mirror_apply($1::text::regclass, $2::text::regclass, "
                   "$3::text::regclass, $4, $5, $6, $7, $8)",
                   PG_PREPARED);
    bind_tables(target, request);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        pg_bind_array(request, &columns[i]);
}

static bool read_row(struct row *row, const struct arrival *arrival, struct error *error)
{
    if (arrival->unreadable)
        return error_set(error, ERROR_ROW, "its value is damaged, or larger than max_size");
    row->types = kafka_message_header(arrival->message, "state_types");
    return change_read(&row->change, arrival->value) ||
           error_set(error, ERROR_ROW, "it is not an entity event of format json");
}

/* Whether their sequences alone cannot say which of an entity's two events is the newer. */
static bool are_at_odds(const struct row *a, const struct row *b)
{
    struct mark x = a->change.mark;
    struct mark y = b->change.mark;
    return (a->renumbered.time || b->renumbered.time) &&
           ((x.sequence < y.sequence) != (x.time < y.time) ||
            (x.sequence == y.sequence) != (x.time == y.time));
}

/* False if the batch must end before this event. */
static bool take_row(struct target *target, struct row **newest, struct row *row,
                     const struct entry *entry, struct buffer *shape, struct pg_request *request,
                     struct error *error)
{
    if (!read_row(row, entry->arrival, error))
        return false;
    struct marks marks = *entry->marks;
    struct slice id = row->change.entity_id;
    struct row *earlier;
    row->renumbered = marks_observe(&marks, row->change.mark);
    HASH_FIND(hh, *newest, id.data, id.size, earlier);
    if ((earlier && are_at_odds(earlier, row)) ||
        (row->change.state.data && !fit_table(target, row, shape, request, error)))
        return false;
    *entry->marks = marks;
    if (!earlier) {
        HASH_ADD_KEYPTR(hh, *newest, id.data, id.size, row);
    } else if (row->change.mark.sequence > earlier->change.mark.sequence) {
        earlier->change = row->change;
        earlier->types = row->types;
        earlier->renumbered = row->renumbered;
    }
    return true;
}

static void note_types(struct mirror *mirror, const struct row *rows, size_t count)
{
    const struct row *latest = NULL;
    for (const struct row *row = rows; row < rows + count; row++) {
        if (row->change.state.data && row->change.mark.time >= mirror->types_time) {
            mirror->types_time = row->change.mark.time;
            latest = row;
        } else if (!row->change.state.data && row->change.mark.time > mirror->types_time &&
                   (latest || mirror->types.size)) {
            mirror->types_time = row->change.mark.time;
        }
    }
    if (latest) {
        mirror->types.size = 0;
        buffer_add(&mirror->types, latest->types.data, latest->types.size);
    }
    mirror->may_retype = mirror->types.size > 0;
}

static size_t write_mirror(struct target *target, struct batch batch, struct pg_request *request,
                           struct error *error)
{
    struct mirror *mirror = target->state;
    if (timer_now() >= mirror->shapes_expire_at || mirror->shapes.count > MOST_SHAPES) {
        list_free(&mirror->shapes);
        mirror->shapes_expire_at = timer_now() + SHAPES_KNOWN_MS;
    }
    struct row *rows = memory_zeroed(batch.count, sizeof *rows);
    struct row *newest = NULL;
    struct buffer shape = {0};
    size_t taken = 0;
    /* A tombstone has no sequence. It only lets compaction forget a key. */
    while (taken < batch.count &&
           (!batch.entries[taken].arrival->value.data ||
            take_row(target, &newest, &rows[taken], &batch.entries[taken], &shape, request, error)))
        taken++;
    note_types(mirror, rows, taken);
    add_renumbering(target, newest, request);
    add_apply(target, newest, request);
    HASH_CLEAR(hh, newest);
    buffer_free(&shape);
    free(rows);
    return taken;
}

static void on_written(struct target *target, bool committed)
{
    struct mirror *mirror = target->state;
    for (size_t i = 0; committed && i < mirror->tried.count; i++)
        list_add(&mirror->shapes, mirror->tried.items[i]);
    list_free(&mirror->tried);
    if (committed)
        return;
    list_free(&mirror->shapes);
    mirror->types.size = 0;
    mirror->types_time = 0;
    mirror->may_retype = false;
}

static void observe(const struct arrival *arrival, struct marks *marks)
{
    struct change change;
    if (!arrival->unreadable && change_read(&change, arrival->value))
        marks_observe(marks, change.mark);
}

static void retype(struct target *target, int64_t latest, struct pg_request *request)
{
    struct mirror *mirror = target->state;
    if (!mirror->may_retype || mirror->types_time < latest)
        return;
    mirror->may_retype = false;
    list_free(&mirror->shapes);
    pg_request_add(request, "SELECT pgcrier.mirror_retype($1::text::regclass, $2::text::json)",
                   PG_PREPARED);
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_binary(request, buffer_slice(&mirror->types));
}

static void free_mirror(struct target *target)
{
    struct mirror *mirror = target->state;
    list_free(&mirror->shapes);
    list_free(&mirror->tried);
    buffer_free(&mirror->types);
}

/* One connection: an entity's delete in one partition must not race with its update in another. */
const struct target_type TARGET_MIRROR = {
    .connections = 1,
    .state_size = sizeof(struct mirror),
    .write = write_mirror,
    .written = on_written,
    .observe = observe,
    .tidy = retype,
    .free = free_mirror,
};
