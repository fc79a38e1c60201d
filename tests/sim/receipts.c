/* Receipts in the simulated database: which rows a read takes for delivered, the audit that finds
 * out, and the accidents that make it necessary. */
#include "sim/receipts.h"

#include "sim/calls.h"

/* An audit looks at this many ids at a time, and this many receipts are turned into marks. */
#define STEP 7

enum { AUDITS = 1, STARTING = 2 };

/* The last row that the receipts reach is pending, though one of them names its id. */
static bool has_usurper(const struct model_table *table)
{
    int last = table->row_count - 1;
    while (last >= 0 && (table->rows[last].state == ROW_UNCOMMITTED ||
                         table->rows[last].state == ROW_GONE || last >= table->top))
        last--;
    return last >= 0 && table->rows[last].state == ROW_PENDING && table->stale[last];
}

bool row_is_hidden(const struct model_table *table, const struct model_row *row)
{
    return table->has_receipts && table->stale[row - table->rows] && !table->emptied &&
           !table->urgent && !has_usurper(table);
}

bool row_seems_pending(const struct request *request, const struct ranges *ids,
                       const struct model_row *row)
{
    if (row->state == ROW_FINISHED)
        return row->receipted && !request->store->has_receipts;
    /* A read of single ids looks their receipts up. */
    int64_t id = event_of(row)->id;
    return row->state == ROW_PENDING && (!row_is_hidden(request->table, row) ||
                                         !(ranges_have(ids, id - 1) || ranges_have(ids, id + 1)));
}

void receipt_write(struct model_table *table, int64_t id, struct model_row *row)
{
    table->top = id > table->top ? (int)id : table->top;
    if (row)
        row->receipted = true;
    else
        table->stale[id - 1] = true;
}

static bool redeem(struct model_table *table)
{
    int count = 0;
    for (struct model_row *row = table->rows; row < table->rows + table->row_count; row++)
        if (row->receipted && count++ < STEP)
            row->receipted = false;
    return count > STEP;
}

/* Returns whether it has found a pending row. */
static bool audit(struct model_table *table)
{
    bool found = false;
    for (int end = table->audited + STEP; table->audited < end && table->audited < table->top;
         table->audited++) {
        found = found ||
                (table->stale[table->audited] && table->rows[table->audited].state == ROW_PENDING);
        table->stale[table->audited] = false;
    }
    if (table->audited >= table->top) {
        table->audited = 0;
        table->urgent = false;
    }
    return found;
}

static enum store_fault tend_receipts(struct request *request)
{
    struct store_tend unheard;
    struct store_tend *tend = request->results ? (struct store_tend *)request->results : &unheard;
    struct model_table *table = request->table;
    model_write_hastily();
    tend->top = request->store->has_receipts && table->top ? table->top : INT64_MIN;
    if (!request->store->has_receipts) {
        tend->urgent = redeem(table);
        return STORE_OK;
    }
    bool starting = request->number & STARTING;
    table->emptied = table->emptied || (starting && table->reaudit);
    table->reaudit = !starting && (table->reaudit || table->emptied);
    if (table->emptied || (!table->urgent && has_usurper(table))) {
        table->emptied = false;
        table->urgent = true;
        table->audited = 0;
    }
    bool reopened = table->urgent;
    if (table->urgent || request->number & AUDITS)
        reopened = audit(table) || reopened;
    table->revision += reopened;
    tend->reopened = tend->changed = reopened;
    tend->auditing = table->audited > 0;
    tend->urgent = table->urgent;
    return STORE_OK;
}

void sim_tend(struct store *store, struct store_tend *tend)
{
    send_to(store, TEND, &tend->call, tend_receipts)->number =
        (tend->audits ? AUDITS : 0) | (tend->starting ? STARTING : 0);
}

/* Deletes the rows after the first `kept`, and winds the sequence back to them. */
static void wind_back(struct model_table *table, int kept)
{
    for (struct model_row *row = table->rows + kept; row < table->rows + table->row_count; row++) {
        event_of(row)->withdrawn = true;
        event_of(row)->deleted = row->state != ROW_GONE;
        table->stale[row - table->rows] |= row->receipted;
        *row = (struct model_row){ROW_GONE, row->event};
    }
    table->row_count = kept;
}

static void reuse_ids(int number)
{
    struct model_table *table = &model.tables[number];
    int kept = table->row_count;
    if (once_in(2)) {
        trace("table %d is truncated, and its ids start again", number);
        kept = 0;
        table->emptied = true;
        table->unordered_through = 0;
        model.shapes[number]++;
    } else {
        while (kept > 0 && table->rows[kept - 1].state != ROW_PENDING && !once_in(20))
            kept--;
        trace("table %d loses its rows after %d, and its sequence is set back", number, kept);
        if (table->row_count > table->unordered_through)
            table->unordered_through = table->row_count;
    }
    wind_back(table, kept);
}

static void lose_receipts(int number)
{
    struct model_table *table = &model.tables[number];
    trace("table %d loses its receipts", number);
    for (struct model_row *row = table->rows; row < table->rows + table->row_count; row++)
        if (row->receipted)
            *row = (struct model_row){ROW_PENDING, row->event};
    for (struct event *event = model.events; event < model.events + model.event_count; event++)
        event->unproved = event->unproved || (event->table == number && event->arrived);
}

void harm_receipts(int number)
{
    struct model_table *table = &model.tables[number];
    for (int i = 0; i < table->row_count; i++)
        if (table->rows[i].state == ROW_UNCOMMITTED)
            return;
    model_write_durably();
    uint64_t harm = draw(6);
    if (harm == 0) {
        table->has_receipts = !table->has_receipts;
        trace("table %d goes over to %s", number, table->has_receipts ? "receipts" : "marks");
        model.shapes[number]++;
    } else if (harm == 1) {
        lose_receipts(number);
    } else {
        reuse_ids(number);
    }
}
