/* The simulated calls that change nothing. */
#include "sim/calls.h"

#include "sim/receipts.h"

#include <inttypes.h>

static int64_t topic_mask(const struct list *topics)
{
    int64_t mask = 0;
    for (size_t i = 0; i < topics->count; i++)
        mask |= 1 << topic_number(topics->items[i]);
    return mask;
}

static bool is_chosen(const struct request *request, const struct store_choice *choice,
                      const struct model_row *row)
{
    return row_seems_pending(request, choice->ids, row) &&
           ranges_have(choice->ids, event_of(row)->id) &&
           !(row->failed && (row->delivered || row->next_try_at > world_now())) &&
           !(request->number & 1 << event_of(row)->topic) && !row_is_held(request->table, row);
}

static struct store_survey survey(const struct request *request, bool thorough)
{
    const struct model_table *table = request->table;
    struct store_survey survey = {.held = holds_lease(request),
                                  .changed =
                                      request->store->shape != model.shapes[request->store->table],
                                  .paused = table->paused,
                                  .revision = table->revision,
                                  .schedule_in_ms = ms_until(table->schedule_at),
                                  .clock_us = (int64_t)world_now()};
    for (int i = 0; i < model.event_count && thorough; i++)
        survey.writes += model.events[i].committed_at > 0;
    uint64_t retry_at = NEVER;
    for (const struct model_row *row = table->rows; row < table->rows + table->row_count; row++) {
        if (!row->failed)
            continue;
        survey.has_failures = true;
        if (!thorough)
            return survey;
        survey.has_unfinished = survey.has_unfinished || row->delivered;
        if (row->next_try_at > world_now() && row->next_try_at < retry_at)
            retry_at = row->next_try_at;
    }
    survey.retry_in_ms = ms_until(retry_at);
    return survey;
}

/* The holders of the sequence are named by how many events had been begun. */
static void probe(const struct request *request, struct store_read *read)
{
    const struct model_table *table = request->table;
    int begun = read->holders ? (int)strtol(read->holders, NULL, 10) : 0;
    char *holders = world_allocate(16);
    snprintf(holders, 16, "%d", model.event_count);
    read->probe.holders = holders;
    read->probe.last_value = table->row_count;
    read->probe.none = read->probe.ended = true;
    for (int i = 0; i < table->row_count; i++) {
        if (table->rows[i].state != ROW_UNCOMMITTED)
            continue;
        read->probe.none = false;
        read->probe.ended = read->probe.ended && table->rows[i].event >= begun;
    }
}

static enum store_fault fill_read(struct request *request, struct store_read *read)
{
    const struct model_table *table = request->table;
    struct read_size size = read->choice.size;
    struct store_rows rows = {0};
    for (int i = 0; i < table->row_count && rows.count < size.rows; i++) {
        if (!is_chosen(request, &read->choice, &table->rows[i]))
            continue;
        const struct event *event = event_of(&table->rows[i]);
        if (!size.even_size && rows.bytes >= size.bytes)
            break;
        if (event->defect == UNREADABLE) {
            free(rows.items);
            return STORE_BAD_ROW;
        }
        *APPEND(rows.items, rows.count) = row_for(event->id, table->rows[i].event);
        rows.bytes = rows.memory += event->size;
        rows.largest = event->size > rows.largest ? event->size : rows.largest;
    }
    read->survey = survey(request, read->thorough);
    read->position = read->notes_position ? claim_position() : 0;
    if (read->probes)
        probe(request, read);
    read->rows = rows;
    enum store_fault fault = claim_in_read(request, read);
    if (fault || !read->survey.held || read->survey.changed || !request->results) {
        free(rows.items);
        read->rows = (struct store_rows){0};
        return fault;
    }
    if (rows.count)
        trace("%s reads %zu rows of table %d, from %" PRId64 " to %" PRId64,
              request->sidecar->actor.name, rows.count, request->store->table, rows.items[0].id,
              rows.items[rows.count - 1].id);
    read->rows.values = memory_zeroed(1, 1);
    return STORE_OK;
}

/* A read that claims takes effect even if nobody hears of it. */
static enum store_fault read_rows(struct request *request)
{
    struct store_read *read =
        request->results ? (struct store_read *)request->results : request->copy;
    return read ? fill_read(request, read) : STORE_OK;
}

void sim_read(struct store *store, struct store_read *read)
{
    struct request *request = send_to(store, READ, &read->call, read_rows);
    request->number = topic_mask(read->choice.skipped_topics);
    request->claims = read->claim != 0;
    if (!request->claims)
        return;
    struct store_read *copy = request->copy = world_allocate(sizeof *copy);
    struct ranges *ids = world_allocate(sizeof *ids);
    ids->count = read->choice.ids->count;
    ids->items = world_allocate(ids->count * sizeof *ids->items);
    for (size_t i = 0; i < ids->count; i++)
        ids->items[i] = read->choice.ids->items[i];
    *copy = (struct store_read){.choice = {.ids = ids, .size = read->choice.size},
                                .claim = read->claim,
                                .exactly_once = read->exactly_once};
}

static void find_newest(const struct request *request, struct store_find *find)
{
    const struct model_table *table = request->table;
    bool newest[MAX_ROWS] = {0};
    size_t count = 0;
    for (int i = table->row_count - 1; i >= 0 && count < find->choice.size.rows; i--) {
        newest[i] = !table->rows[i].failed && is_chosen(request, &find->choice, &table->rows[i]);
        count += newest[i];
    }
    for (int i = 0; i < table->row_count; i++) {
        const struct event *event = event_of(&table->rows[i]);
        bool found = newest[i];
        for (int other = 0; other < table->row_count && !found && event->key; other++)
            found = newest[other] && event_of(&table->rows[other])->key == event->key &&
                    event_of(&table->rows[other])->topic == event->topic;
        if (found && table->rows[i].state == ROW_PENDING)
            ranges_append(&find->found, event->id, event->id);
    }
}

static enum store_fault find_rows(struct request *request)
{
    struct store_find *find = (struct store_find *)request->results;
    const struct model_table *table = request->table;
    if (find && find->quest == STORE_FIND_NEWEST)
        find_newest(request, find);
    if (!find || find->quest == STORE_FIND_NEWEST)
        return STORE_OK;
    size_t passed = 0;
    for (int i = 0; i < table->row_count && passed < find->choice.size.rows; i++) {
        if (!is_chosen(request, &find->choice, &table->rows[i]))
            continue;
        bool unreadable = event_of(&table->rows[i])->defect == UNREADABLE;
        if (find->quest == STORE_FIND_ANY || unreadable)
            ranges_append(&find->found, i + 1, i + 1);
        passed += find->quest == STORE_FIND_ANY || !unreadable;
    }
    return STORE_OK;
}

void sim_find(struct store *store, struct store_find *find)
{
    send_to(store, FIND, &find->call, find_rows)->number = topic_mask(find->choice.skipped_topics);
}

static enum store_fault locate_rows(struct request *request)
{
    struct store_locate *locate = (struct store_locate *)request->results;
    const struct model_table *table = request->table;
    if (!locate)
        return STORE_OK;
    struct store_place *places = world_allocate(MAX_ROWS * sizeof *places);
    locate->places = places;
    for (int i = 0; i < table->row_count; i++) {
        const struct event *event = event_of(&table->rows[i]);
        bool asked = false;
        for (size_t at = 0; at < locate->id_count; at++)
            asked = asked || locate->ids[at] == event->id;
        if (asked && table->rows[i].state == ROW_PENDING)
            places[locate->place_count++] =
                (struct store_place){event->id, TOPIC_NAMES[event->topic], event->key};
    }
    return STORE_OK;
}

void sim_locate(struct store *store, struct store_locate *locate)
{
    send_to(store, LOCATE, &locate->call, locate_rows);
}

/* A record's time is its event's number. */
static struct record record_for(int number, int topic)
{
    const struct event *event = &model.events[number];
    return (struct record){
        .topic = TOPIC_NAMES[topic], .key = slice_of(event->key ? "key" : NULL), .time_ms = number};
}

static void on_encoded(void *data)
{
    struct store_call *call = data;
    call->done(call);
}

void sim_encode(struct store *store, struct store_call *call, struct store_rows *rows,
                struct encoded *encoded)
{
    encoded->records = memory_zeroed(rows->count, sizeof *encoded->records);
    for (size_t i = 0; i < rows->count; i++) {
        int number = event_in(rows->items[i].event_id);
        if (model.events[number].defect == MALFORMED)
            flaw_set(encoded_add_flaw(encoded, i, true), "malformed", "it cannot be encoded");
        else
            encoded->records[i] = record_for(number, model.events[number].topic);
    }
    store->type->drop(store, rows);
    if (once_in(3))
        world_after(draw(5 * MS), &((struct sim_store *)store)->sidecar->actor, on_encoded, call);
    else
        call->done(call);
}

static bool needs_a_person(const struct model_table *table, const struct model_row *row)
{
    for (const struct model_row *other = table->rows; other <= row; other++)
        if (other->failed && other->next_try_at == NEVER &&
            (other == row || (event_of(row)->key && event_of(other)->key == event_of(row)->key &&
                              event_of(other)->topic == event_of(row)->topic)))
            return true;
    return table->paused;
}

static enum store_fault measure_backlog(struct request *request)
{
    struct store_backlog *backlog = (struct store_backlog *)request->results;
    const struct model_table *table = request->table;
    if (!backlog)
        return STORE_OK;
    *backlog = (struct store_backlog){backlog->call, backlog->through};
    for (int i = 0; i < table->row_count && i < backlog->through; i++) {
        if (table->rows[i].state != ROW_PENDING)
            continue;
        backlog->first = backlog->any ? backlog->first : i + 1;
        backlog->last = i + 1;
        backlog->any = true;
        backlog->deliverable = backlog->deliverable || !needs_a_person(table, &table->rows[i]);
    }
    return STORE_OK;
}

void sim_backlog(struct store *store, struct store_backlog *backlog)
{
    send_to(store, BACKLOG, &backlog->call, measure_backlog);
}

static enum store_fault fetch_letters(struct request *request)
{
    struct store_letters *letters = (struct store_letters *)request->results;
    const struct model_table *table = request->table;
    size_t count = 0;
    for (int i = 0; letters && i < table->row_count && count < 3; i++) {
        const struct model_row *row = &table->rows[i];
        if (!row->failed || row->next_try_at != NEVER || row->announced || row->delivered)
            continue;
        APPEND(letters->rows.items, letters->rows.count)->id = i + 1;
        *APPEND(letters->encoded.records, count) = record_for(row->event, LETTER_TOPIC);
    }
    return STORE_OK;
}

void sim_letters(struct store *store, struct store_letters *letters)
{
    send_to(store, LETTERS, &letters->call, fetch_letters);
}
