/* Three steps: the column is added, the old rows are numbered, and the identity becomes GENERATED
 * ALWAYS. The last shows that the numbering is complete, so nothing is published before it. */
#include "migrate/positions.h"

#include "runtime/pg/quote.h"
#include "schema/layout.h"
#include "schema/sql.h"
#include "schema/template.h"

/* A key follows a row that is updated meanwhile. Without one, that row waits for the next pass. */
static char *row_finder(const struct catalog_table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].not_null && catalog_is_unique(table, table->columns[i].name))
            return quote_name(table->columns[i].name);
    return memory_text("ctid");
}

static char *fill(const char *pattern, const struct model *model, const struct catalog_table *table)
{
    char *name = quote_literal(model->name->sql);
    char *key = row_finder(table);
    char *time = quote_expression(model->created_at ? model->created_at : "NULL", "::timestamptz");
    struct pairs parts = {0};
    pairs_set(&parts, "table", model->name->sql);
    pairs_set(&parts, "name", name);
    pairs_set(&parts, "key", key);
    pairs_set(&parts, "created_at", time);
    char *sql = template_fill(pattern, &parts);
    pairs_free(&parts);
    free(time);
    free(key);
    free(name);
    return sql;
}

static void add_column(struct plan *plan, const struct model *model, struct catalog_table *table)
{
    plan_add_locking(plan, model->name,
                     memory_format("add " POSITION_COLUMN " to %s", model->name->display),
                     fill(sql_outbox_add_positions, model, table));
    *APPEND(table->columns, table->column_count) =
        (struct catalog_column){.name = memory_text(POSITION_COLUMN),
                                .type = memory_text("bigint"),
                                .base_type = PG_INT8,
                                .not_null = true};
}

static void number_rows(struct plan *plan, const struct model *model,
                        const struct catalog_table *table)
{
    char *body = fill(sql_outbox_number_rows, model, table);
    struct buffer sql = {0};
    buffer_add_text(&sql, "DO ");
    quote_add_dollars(&sql, body);
    plan_add_concurrent(plan, model->name->sql,
                        memory_format("number the rows of %s", model->name->display),
                        buffer_take(&sql));
    free(body);
}

void positions_diff(struct plan *plan, const struct model *model, struct catalog_table *table)
{
    if (!model->has_positions)
        return;
    if (!catalog_column(table, POSITION_COLUMN))
        add_column(plan, model, table);
    struct catalog_column *column =
        &table->columns[catalog_column(table, POSITION_COLUMN) - table->columns];
    if (column->always_identity)
        return;
    number_rows(plan, model, table);
    plan_add_locking(plan, model->name,
                     memory_format("complete the numbering of %s", model->name->display),
                     memory_format("ALTER TABLE %s ALTER " POSITION_COLUMN " SET GENERATED ALWAYS",
                                   model->name->sql));
    column->always_identity = true;
}
