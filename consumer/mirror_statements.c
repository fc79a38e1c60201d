#include "consumer/mirror_statements.h"

enum { ID, SEQUENCE, TIME, COMMON_COLUMNS };

/* The arguments of pgcrier.mirror_apply() that hold the states as columns. */
struct table {
    struct pg_array names, cells;
    char kinds[CELLS_MOST + 1];
};

static void bind_tables(const struct target *target, struct pg_request *request)
{
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_text(request, target->settings->deleted.sql);
    pg_bind_text(request, target->settings->renumbered.sql);
}

static void add_common(struct pg_array *columns, const struct mirror_row *row)
{
    pg_array_add(&columns[ID], row->event->id);
    pg_array_add_integer(&columns[SEQUENCE], row->mark.sequence);
    pg_array_add_integer(&columns[TIME], row->mark.time);
}

void mirror_add_erasures(const struct target *target, struct pg_array *ids,
                         struct pg_request *request)
{
    if (!ids->count)
        return;
    pg_request_add(request,
                   "SELECT pgcrier.mirror_erase($1::text::regclass, $2::text::regclass, $3)",
                   PG_PREPARED);
    pg_bind_text(request, target->settings->table.sql);
    pg_bind_text(request, target->settings->deleted.sql);
    pg_bind_array(request, ids);
}

void mirror_add_renumbering(const struct target *target, const struct mirror_row *rows,
                            struct pg_request *request)
{
    struct pg_array columns[] = {{PG_TEXT}, {PG_INT8}, {PG_INT8}, {PG_INT8}, {PG_INT8}};
    for (const struct mirror_row *row = rows; row; row = row->hh.next) {
        if (!row->renumbered.time)
            continue;
        add_common(columns, row);
        pg_array_add_integer(&columns[COMMON_COLUMNS], row->renumbered.sequence);
        pg_array_add_integer(&columns[COMMON_COLUMNS + 1], row->renumbered.time);
    }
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

/* It goes row by row, since the records are far apart in memory. */
static bool fill_columns(struct pg_array *columns, char *kinds, struct cells model,
                         const struct mirror_row *rows)
{
    struct buffer scratch = {0};
    bool fits = !cells_repeat_a_name(model);
    for (const struct mirror_row *row = rows; fits && row; row = row->hh.next) {
        fits = row->deletes || cells_are_alike(model, row->event->cells, false);
        for (size_t i = 0; fits && i < model.count; i++) {
            struct slice text = {0};
            fits = row->deletes || cells_text(row->event->cells, i, &kinds[i], &scratch, &text);
            pg_array_add(&columns[i], text);
        }
    }
    buffer_free(&scratch);
    return fits;
}

/* Leaves the table empty unless the states can go as columns. */
static void make_table(struct table *table, const struct mirror_row *rows)
{
    const struct mirror_row *first = rows;
    while (first && first->deletes)
        first = first->hh.next;
    if (!first)
        return;
    struct cells model = first->event->cells;
    struct pg_array columns[CELLS_MOST] = {0};
    memset(table->kinds, CELL_NULL, model.count);
    bool fits = fill_columns(columns, table->kinds, model, rows);
    for (size_t i = 0; i < model.count; i++) {
        if (fits) {
            pg_array_add(&table->names, cells_name(model, i));
            pg_array_add_all(&table->cells, &columns[i]);
        }
        buffer_free(&columns[i].items);
    }
}

void mirror_add_apply(const struct target *target, const struct mirror_row *rows, bool careful,
                      bool hopeful, struct pg_request *request)
{
    struct table table = {{PG_TEXT}, {PG_TEXT}};
    if (!careful)
        make_table(&table, rows);
    struct pg_array columns[] = {{PG_TEXT}, {PG_INT8}, {PG_INT8}, {PG_TEXT}, {PG_TEXT}};
    struct buffer rest = {0};
    struct buffer texts = {0};
    for (const struct mirror_row *row = rows; row; row = row->hh.next) {
        const struct digest *event = row->event;
        add_common(columns, row);
        rest.size = texts.size = 0;
        bool split = !row->deletes && !table.names.count &&
                     change_split_state(&event->change, event->types, &rest, &texts);
        pg_array_add(&columns[COMMON_COLUMNS], row->deletes        ? (struct slice){0}
                                               : table.names.count ? slice_of("")
                                               : split             ? buffer_slice(&rest)
                                                                   : event->change.state);
        pg_array_add(&columns[COMMON_COLUMNS + 1],
                     split ? buffer_slice(&texts) : (struct slice){0});
    }
    buffer_free(&rest);
    buffer_free(&texts);
    pg_request_add(request,
                   "SELECT pgcrier.mirror_apply($1::text::regclass, $2::text::regclass, "
                   "$3::text::regclass, $4, $5, $6, $7, $8, $9, $10, $11, $12) AS were_new",
                   PG_PREPARED);
    bind_tables(target, request);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        pg_bind_array(request, &columns[i]);
    pg_bind_array(request, &table.names);
    pg_bind_text(request, table.kinds);
    pg_bind_array(request, &table.cells);
    pg_bind_bool(request, hopeful);
}
