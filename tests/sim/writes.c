/* The simulated calls that change rows, claims and failures. */
#include "sim/calls.h"

#include "sim/receipts.h"

#include <inttypes.h>

#define SCHEDULE_PERIOD (1500 * MS)

/* Returns the table's claim count if there is no such claim. */
static size_t find_claim(const struct model_table *table, int64_t id)
{
    size_t at = 0;
    while (at < table->claim_count && table->claims[at]->id != id)
        at++;
    return at;
}

static enum store_fault vouch_for_claim(struct request *request)
{
    size_t at = find_claim(request->table, request->number);
    model_write_durably();
    if (at < request->table->claim_count)
        ((struct model_claim *)request->table->claims[at])->survived = true;
    return STORE_OK;
}

void sim_vouch(struct store *store, struct store_call *call, int64_t claim)
{
    send_to(store, VOUCH, call, vouch_for_claim)->number = claim;
}

static void *keep(const void *memory, size_t count, size_t size)
{
    return count ? memcpy(world_allocate(count * size), memory, count * size) : NULL;
}

/* The row of the table that still is that one, or NULL. */
static struct model_row *find_row(struct model_table *table, const struct store_row *row)
{
    struct model_row *found = row->id <= table->row_count ? &table->rows[row->id - 1] : NULL;
    return found && found->event == event_in(row->event_id) && found->state != ROW_GONE ? found
                                                                                        : NULL;
}

static void record_flaws(struct request *request, const struct store_settlement *item,
                         struct store_settlement *result)
{
    const struct outbox_settings *settings = &model.settings[request->store->table];
    for (size_t i = 0; i < item->encoded->flaw_count; i++) {
        const struct row_flaw *flaw = &item->encoded->flaws[i];
        const struct store_row *blamed = &item->rows->items[flaw->index];
        struct model_row *row =
            item->claim ? find_row(request->table, blamed) : &request->table->rows[blamed->id - 1];
        if (!row || row->state != ROW_PENDING)
            continue;
        row->attempts = (row->failed ? row->attempts : 0) + !flaw->spared;
        bool quarantined =
            flaw->final || (!flaw->spared && row->attempts >= (int)settings->max_attempts);
        row->failed = true;
        row->announced = false;
        row->next_try_at = quarantined ? NEVER
                                       : world_now() + (settings->retry_delay_ms * MS
                                                        << (flaw->spared ? 0 : row->attempts - 1));
        *APPEND(result->failures, result->failure_count) =
            (struct store_failure){i, row->attempts, quarantined};
    }
}

static void forget_failure(struct model_table *table, struct model_row *row)
{
    table->revision += row->failed;
    row->failed = row->delivered = false;
}

static void finish_rows(const struct request *request, const struct store_settlement *item,
                        struct store_settlement *result)
{
    struct model_table *table = request->table;
    for (size_t i = 0; i < item->rows->count; i++) {
        struct model_row *row = find_row(table, &item->rows->items[i]);
        if (!item->rows->items[i].delivered)
            continue;
        bool receipts = request->store->has_receipts;
        if (receipts)
            receipt_write(table, item->rows->items[i].id, row);
        if (!row) {
            result->gone += !receipts;
        } else if (!receipts && event_of(row)->defect == UNFINISHABLE &&
                   row->state == ROW_PENDING) {
            *row =
                (struct model_row){ROW_PENDING, row->event, true, true, .next_try_at = world_now()};
            result->unfinished++;
        } else {
            row_finish(row);
            if (item->has_failures)
                forget_failure(table, row);
        }
    }
}

static enum store_fault check_settlement(struct request *request,
                                         const struct store_settlement *item, bool row_by_row)
{
    struct model_table *table = request->table;
    if (!item->claim)
        return holds_lease(request) ? STORE_OK : STORE_FENCED;
    if (row_by_row || request->store->has_receipts ||
        find_claim(table, item->claim) == table->claim_count)
        return STORE_OK;
    for (size_t i = 0; i < item->rows->count; i++) {
        const struct model_row *row = find_row(table, &item->rows->items[i]);
        if (item->rows->items[i].delivered && (!row || event_of(row)->defect == UNFINISHABLE))
            return row ? (enum store_fault)PICK(STORE_BAD_ROW, STORE_BUSY, STORE_CHANGED)
                       : STORE_BROKEN;
    }
    return STORE_OK;
}

static enum store_fault settle_claims(struct request *request)
{
    struct store_settle *results = (struct store_settle *)request->results;
    const struct store_settle *settle = request->copy;
    struct model_table *table = request->table;
    for (size_t i = 0; i < settle->count; i++) {
        enum store_fault fault = check_settlement(request, &settle->items[i], settle->row_by_row);
        if (fault)
            return fault;
    }
    model_write_hastily();
    for (size_t i = 0; i < settle->count; i++) {
        const struct store_settlement *item = &settle->items[i];
        struct store_settlement unheard = {0};
        struct store_settlement *result = results ? &results->items[i] : &unheard;
        size_t at = find_claim(table, item->claim);
        result->held = !item->claim || at < table->claim_count;
        trace("%s settles rows %" PRId64 " to %" PRId64 " of table %d%s",
              request->sidecar->actor.name, item->rows->items[0].id,
              item->rows->items[item->rows->count - 1].id, request->store->table,
              result->held ? "" : ", whose claim has gone");
        if (!result->held)
            continue;
        if (item->claim)
            table->claims[at] = table->claims[--table->claim_count];
        record_flaws(request, item, result);
        finish_rows(request, item, result);
        free(unheard.failures);
        /* A transaction that writes nothing flushes nothing. */
        if (settle->durable && item->claim)
            model_write_durably();
    }
    return STORE_OK;
}

void sim_settle(struct store *store, struct store_settle *settle)
{
    struct store_settle *copy = keep(settle, 1, sizeof *settle);
    copy->items = keep(settle->items, settle->count, sizeof *settle->items);
    for (size_t i = 0; i < copy->count; i++) {
        struct store_rows *rows = keep(copy->items[i].rows, 1, sizeof *rows);
        struct encoded *encoded = keep(copy->items[i].encoded, 1, sizeof *encoded);
        rows->items = keep(rows->items, rows->count, sizeof *rows->items);
        encoded->flaws = keep(encoded->flaws, encoded->flaw_count, sizeof *encoded->flaws);
        copy->items[i].rows = rows;
        copy->items[i].encoded = encoded;
    }
    send_to(store, SETTLE, &settle->call, settle_claims)->copy = copy;
}

static enum store_fault review_failures(struct request *request)
{
    struct model_table *table = request->table;
    model_write_hastily();
    for (struct model_row *row = table->rows; row < table->rows + table->row_count; row++) {
        bool finishes = request->number == STORE_FINISH && row->failed && row->delivered;
        if (finishes && event_of(row)->defect == UNFINISHABLE)
            row->next_try_at = ++row->attempts > 10 ? NEVER : row->next_try_at;
        else if (finishes && row->state == ROW_PENDING)
            row_finish(row);
        if (row->state != ROW_PENDING && (finishes || request->number == STORE_PRUNE))
            forget_failure(table, row);
    }
    return STORE_OK;
}

void sim_review(struct store *store, struct store_call *call, enum store_review review)
{
    send_to(store, REVIEW, call, review_failures)->number = review;
}

/* Finished rows stay in the model, so a pass only walks over them. */
static enum store_fault purge_rows(struct request *request)
{
    struct store_purge *purge = (struct store_purge *)request->results;
    if (purge) {
        purge->after = (purge->after > 0 ? purge->after : 0) + 40;
        purge->more = purge->after < request->table->row_count;
    }
    return STORE_OK;
}

void sim_purge(struct store *store, struct store_purge *purge)
{
    send_to(store, PURGE, &purge->call, purge_rows);
}

static enum store_fault note_announced(struct request *request)
{
    const struct store_row *rows = request->copy;
    model_write_durably();
    for (int64_t i = 0; i < request->number; i++)
        if (rows[i].delivered)
            request->table->rows[rows[i].id - 1].announced = true;
    return STORE_OK;
}

void sim_announced(struct store *store, struct store_call *call, const struct store_rows *rows)
{
    struct request *request = send_to(store, ANNOUNCE, call, note_announced);
    request->copy = keep(rows->items, rows->count, sizeof *rows->items);
    request->number = (int64_t)rows->count;
}

static enum store_fault fire_schedule(struct request *request)
{
    struct store_fire *fire = (struct store_fire *)request->results;
    struct model_table *table = request->table;
    int number = request->store->table;
    struct model_row *row = NULL;
    if (table->schedule_at <= world_now()) {
        row = row_insert(number, number * TOPICS, 0);
        table->schedule_at = once_in(2) ? NEVER : world_now() + SCHEDULE_PERIOD;
        model_write_durably();
    }
    if (row) {
        row->state = ROW_PENDING;
        event_of(row)->committed_at = world_now();
    }
    if (row && bell_is_armed(number))
        notify_sidecars(number);
    if (fire) {
        fire->fired = row != NULL;
        fire->next_in_ms = ms_until(table->schedule_at);
    }
    return STORE_OK;
}

void sim_fire(struct store *store, struct store_fire *fire)
{
    send_to(store, FIRE, &fire->call, fire_schedule);
}
