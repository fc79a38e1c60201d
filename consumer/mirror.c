/* Entity events as rows of a mirror. Of each entity's events in a batch only the newest is written.
 */
#include "consumer/mirror_statements.h"
#include "runtime/json.h"
#include "runtime/pg/result.h"
#include "runtime/timer.h"

#define MOST_SHAPES 64
/* More than the names and types of the 1,600 columns that a table can have. */
#define LARGEST_SHAPE (512 << 10)
/* Somebody may alter the table, so what is known about it does not last. */
#define SHAPES_KNOWN_MS 10000
/* A smaller batch gains little from hoping that all its entities are new. */
#define FEWEST_HOPEFUL 256
#define LONGEST_DOUBT 128

struct mirror {
    struct list shapes; /* Those that the table is known to fit. */
    uint64_t shapes_expire_at;
    /* The types of the latest event, for mirror_retype(). */
    struct buffer types;
    int64_t types_time;
    bool may_retype; /* Rows have been written since that was last tried. */
    /* After a hope has failed, that many large batches go without one. */
    unsigned doubt, doubt_left;
};

/* Of an open write. */
struct memo {
    struct list tried; /* The shapes that it makes the table fit. */
    bool hoping;
    size_t apply_index; /* Of that statement. */
};

/* A batch in the making. */
struct draft {
    struct target *target;
    struct pg_request *request;
    struct memo memo;
    bool has_deletes;
    struct mirror_row *newest; /* By entity. */
    struct pg_array erased;
    const struct digest *fitted; /* The last event that the table was made to fit. */
    struct buffer shape;
};

/* What decides the columns that an event needs: its types, or else its names and kinds of value. */
static void make_shape(struct buffer *shape, const struct digest *event)
{
    struct json_members members = {.rest = event->change.state};
    shape->size = 0;
    buffer_add(shape, event->types.data, event->types.size);
    for (struct slice name, value; json_next_member(&members, &name, &value);) {
        buffer_add(shape, name.data, name.size);
        buffer_add_text(shape, !event->types.data && *value.data == 'n' ? "?" : "");
    }
}

/* False if the batch must end before this event. */
static bool fit_table(struct draft *draft, const struct digest *event, struct error *error)
{
    struct mirror *mirror = draft->target->state;
    struct pg_request *request = draft->request;
    struct buffer *shape = &draft->shape;
    if (draft->fitted && digest_has_shape_of(event, draft->fitted))
        return true;
    draft->fitted = event;
    make_shape(shape, event);
    if (shape->size > LARGEST_SHAPE)
        return error_set(error, ERROR_ROW, "its names and types take more than 512 KiB");
    if (list_has(&mirror->shapes, buffer_text(shape)) ||
        list_has(&draft->memo.tried, buffer_text(shape)))
        return true;
    if (draft->memo.tried.count == MOST_SHAPES)
        return false;
    list_add(&draft->memo.tried, buffer_text(shape));
    struct buffer state = {0};
    struct buffer texts = {0};
    bool split = change_split_state(&event->change, event->types, &state, &texts);
    pg_request_add(request,
                   "SELECT pgcrier.mirror_grow($1::text::regclass, $2::text::json, $3::text::json)",
                   PG_PREPARED);
    pg_bind_text(request, draft->target->settings->table.sql);
    pg_bind_binary(request, event->types);
    pg_bind_binary(request, split ? buffer_slice(&state) : event->change.state);
    buffer_free(&state);
    buffer_free(&texts);
    return true;
}

/* Whether their sequences alone cannot say which of an entity's two events is the newer. */
static bool are_at_odds(const struct mirror_row *a, const struct mirror_row *b)
{
    struct mark x = a->mark;
    struct mark y = b->mark;
    return (a->renumbered.time || b->renumbered.time) &&
           ((x.sequence < y.sequence) != (x.time < y.time) ||
            (x.sequence == y.sequence) != (x.time == y.time));
}

static struct mark observe_event(const struct digest *event, struct marks *marks)
{
    marks->other_keys = marks->other_keys || event->has_other_key;
    return marks_observe(marks, event->change.mark);
}

/* False if the batch must end before this event. */
static bool take_event(struct draft *draft, struct mirror_row *row, const struct entry *entry,
                       struct error *error)
{
    const struct digest *event = entry->arrival->digest;
    struct marks marks = *entry->marks;
    *row = (struct mirror_row){event, event->change.mark, observe_event(event, &marks),
                               .deletes = !event->change.state.data};
    struct mirror_row *earlier;
    HASH_FIND(hh, draft->newest, event->id.data, event->id.size, earlier);
    if ((earlier && are_at_odds(earlier, row)) ||
        (!row->deletes && !fit_table(draft, event, error)))
        return false;
    *entry->marks = marks;
    draft->has_deletes = draft->has_deletes || row->deletes;
    if (!earlier) {
        HASH_ADD_KEYPTR(hh, draft->newest, event->id.data, event->id.size, row);
    } else if (row->mark.sequence > earlier->mark.sequence) {
        row->hh = earlier->hh;
        *earlier = *row;
    }
    return true;
}

/* Erasures are written first, so a state earlier in the batch becomes the delete that it would have
 * come to. */
static void take_erasure(struct draft *draft, const struct entry *entry)
{
    const struct digest *erasure = entry->arrival->digest;
    if (erasure->named_by_key && entry->marks->other_keys)
        return;
    pg_array_add(&draft->erased, erasure->id);
    struct mirror_row *earlier;
    HASH_FIND(hh, draft->newest, erasure->id.data, erasure->id.size, earlier);
    if (earlier && !earlier->deletes) {
        earlier->deletes = true;
        earlier->mark.sequence--;
    }
}

/* False if the batch must end before this record. */
static bool take_record(struct draft *draft, struct mirror_row *row, const struct entry *entry,
                        struct error *error)
{
    const struct digest *digest = entry->arrival->digest;
    if (digest->kind == DIGEST_UNREADABLE)
        return error_set(error, ERROR_ROW, "its value is damaged, or larger than max_size");
    if (digest->kind == DIGEST_FOREIGN)
        return error_set(error, ERROR_ROW,
                         "it is not an entity event of format json and encoding json");
    if (digest->kind == DIGEST_ERASURE)
        take_erasure(draft, entry);
    return digest->kind != DIGEST_EVENT || take_event(draft, row, entry, error);
}

static void note_types(struct mirror *mirror, const struct entry *entries, size_t count)
{
    const struct digest *latest = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct digest *event = entries[i].arrival->digest;
        int64_t time = event->change.mark.time;
        if (event->change.state.data && time >= mirror->types_time) {
            mirror->types_time = time;
            latest = event;
        } else if (event->kind == DIGEST_EVENT && time > mirror->types_time &&
                   (latest || mirror->types.size)) {
            mirror->types_time = time;
        }
    }
    if (latest) {
        mirror->types.size = 0;
        buffer_add(&mirror->types, latest->types.data, latest->types.size);
    }
    mirror->may_retype = mirror->types.size > 0;
}

static bool dares_hope(struct mirror *mirror, size_t entities)
{
    if (entities < FEWEST_HOPEFUL)
        return false;
    if (mirror->doubt_left == 0)
        return true;
    mirror->doubt_left--;
    return false;
}

static size_t write_mirror(struct target *target, struct batch batch, struct write *write,
                           struct error *error)
{
    struct mirror *mirror = target->state;
    if (timer_now() >= mirror->shapes_expire_at || mirror->shapes.count > MOST_SHAPES) {
        list_free(&mirror->shapes);
        mirror->shapes_expire_at = timer_now() + SHAPES_KNOWN_MS;
    }
    struct mirror_row *rows = memory_resize(NULL, batch.count, sizeof *rows);
    struct pg_request *request = write->request;
    size_t before = request->count;
    struct draft draft = {target, request, .erased = {PG_TEXT}};
    size_t taken = 0;
    while (taken < batch.count && take_record(&draft, &rows[taken], &batch.entries[taken], error))
        taken++;
    note_types(mirror, batch.entries, taken);
    mirror_add_erasures(target, &draft.erased, request);
    mirror_add_renumbering(target, draft.newest, request);
    /* Inserts and updates commute, since they go by sequence. But an entity's delete in one
     * partition must not race with its update in another, nor must anything else. */
    write->exclusive = draft.has_deletes || request->count > before;
    draft.memo.hoping = !batch.careful && dares_hope(mirror, HASH_COUNT(draft.newest));
    draft.memo.apply_index = request->count;
    mirror_add_apply(target, draft.newest, batch.careful, draft.memo.hoping, request);
    write->memo = taken ? memory_copy(&draft.memo, sizeof draft.memo) : NULL;
    HASH_CLEAR(hh, draft.newest);
    buffer_free(&draft.shape);
    free(rows);
    return taken;
}

static void judge_hope(struct mirror *mirror, bool held)
{
    unsigned longer = mirror->doubt < LONGEST_DOUBT ? 2 * mirror->doubt + 1 : mirror->doubt;
    mirror->doubt = held ? mirror->doubt - (mirror->doubt > 0) : longer;
    mirror->doubt_left = held ? 0 : mirror->doubt;
}

static void on_written(struct target *target, struct write *write, bool committed)
{
    struct mirror *mirror = target->state;
    struct memo *memo = write->memo;
    if (committed && memo->hoping)
        judge_hope(mirror, pg_bool(pg_result(write->request, memo->apply_index), 0, "were_new"));
    for (size_t i = 0; committed && i < memo->tried.count; i++)
        list_add(&mirror->shapes, memo->tried.items[i]);
    list_free(&memo->tried);
    free(memo);
    if (committed)
        return;
    list_free(&mirror->shapes);
    mirror->types.size = 0;
    mirror->types_time = 0;
    mirror->may_retype = false;
}

static void observe(const struct arrival *arrival, struct marks *marks)
{
    const struct digest *digest = arrival->digest;
    if (digest->kind == DIGEST_EVENT)
        observe_event(digest, marks);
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
    buffer_free(&mirror->types);
}

const struct target_type TARGET_MIRROR = {
    .state_size = sizeof(struct mirror),
    .digest = digest_new,
    .write = write_mirror,
    .written = on_written,
    .observe = observe,
    .tidy = retype,
    .free = free_mirror,
};
