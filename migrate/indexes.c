#include "migrate/indexes.h"

#include "migrate/index_names.h"

char *indexes_create_sql(const struct model_index *index, const struct catalog_table *table,
                         const char *table_sql, enum index_build how)
{
    struct buffer sql = {0};
    buffer_format(&sql, "CREATE %sINDEX %s", index->unique ? "UNIQUE " : "",
                  how == INDEX_CONCURRENTLY ? "CONCURRENTLY " : "");
    if (index->name_suffix || how != INDEX_OF_NEW_TABLE) {
        char *name = index_names_choose(table, table_sql, index);
        buffer_format(&sql, "%s ", name);
        free(name);
    }
    buffer_format(&sql, "ON %s (%s)", table_sql, index->columns);
    if (index->predicate)
        buffer_format(&sql, " WHERE %s", index->predicate);
    return buffer_take(&sql);
}

static bool matches(const struct catalog_index *live, const struct model_index *index)
{
    if (index->name_suffix)
        return strstr(live->name, index->name_suffix) != NULL;
    if (!live->columns || strcmp(live->columns, index->columns) != 0 ||
        (index->unique && !live->unique))
        return false;
    if (!live->predicate || !index->predicate)
        return !live->predicate && !index->predicate;
    return strcmp(live->predicate, index->predicate) == 0;
}

/* Looks at the live indexes from `first` to before `end`, which are those of one table. Returns
 * whether a valid one is there. */
static bool drop_invalid(struct plan *plan, const struct model_index *index,
                         const struct catalog_table *table, size_t first, size_t end)
{
    bool found = false;
    for (size_t i = first; i < end; i++) {
        const struct catalog_index *live = &table->indexes[i];
        if (!matches(live, index))
            continue;
        found = found || live->valid;
        if (catalog_index_is_unfinished(table, live))
            plan_add_concurrent(plan, live->table,
                                memory_format("drop the invalid index %s", live->sql_name),
                                memory_format("DROP INDEX CONCURRENTLY %s", live->sql_name))
                ->optional = !index->unique;
    }
    return found;
}

static void build(struct plan *plan, const struct model_index *index,
                  const struct catalog_table *table, const char *table_sql, const char *display)
{
    plan_add_concurrent(plan, table_sql,
                        memory_format("build an index on %s (%s)", display, index->columns),
                        indexes_create_sql(index, table, table_sql, INDEX_CONCURRENTLY))
        ->optional = !index->unique;
}

static void ensure(struct plan *plan, const struct model *model, const struct model_index *index,
                   const struct catalog_table *table)
{
    size_t end = 0;
    while (end < table->index_count && !table->indexes[end].on_partition)
        end++;
    if (drop_invalid(plan, index, table, 0, end))
        return;
    if (table->kind != 'p') {
        build(plan, index, table, model->name->sql, model->name->display);
        return;
    }
    /* A partitioned index cannot be built concurrently, but it adopts its partitions' own. */
    for (size_t i = 0; i < table->partitions.count; i++) {
        const char *partition = table->partitions.items[i];
        size_t first = end;
        while (end < table->index_count && strcmp(table->indexes[end].table, partition) == 0)
            end++;
        if (!drop_invalid(plan, index, table, first, end))
            build(plan, index, table, partition, partition);
    }
    struct step *join =
        plan_add_locking(plan, model->name,
                         memory_format("join the partitions' indexes on %s", model->name->display),
                         indexes_create_sql(index, table, model->name->sql, INDEX_OF_PARTITIONS));
    join->optional = !index->unique;
    join->lengthy = true;
}

void indexes_diff(struct plan *plan, const struct model *model, const struct catalog_table *table)
{
    for (size_t i = 0; i < model->index_count; i++)
        ensure(plan, model, &model->indexes[i], table);
    for (size_t i = 0; i < table->index_count && model->ours && !model->grows; i++) {
        const struct catalog_index *live = &table->indexes[i];
        bool declared = live->primary || live->on_partition;
        for (size_t m = 0; m < model->index_count; m++)
            declared = declared || matches(live, &model->indexes[m]);
        if (!declared)
            plan_warn(plan, "%s: index %s is not declared, and is left as it is",
                      model->name->display, live->name);
    }
}
