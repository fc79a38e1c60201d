#include "migrate/index_names.h"

#include "runtime/pg/result.h"
#include "schema/sql.h"

static char *prefix_of(const char *owner_sql)
{
    return memory_format("pgcrier_%08x", name_hash(owner_sql));
}

bool index_names_inspect(struct catalog_table *table, struct pg_session *session,
                         const struct model *model, struct error *error)
{
    if (!model->index_count)
        return true;
    struct list owners = {0};
    struct list prefixes = {0};
    list_add(&owners, model->name->sql);
    for (size_t i = 0; i < table->partitions.count; i++)
        list_add(&owners, table->partitions.items[i]);
    for (size_t i = 0; i < owners.count; i++)
        *APPEND(prefixes.items, prefixes.count) = prefix_of(owners.items[i]);
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_catalog_index_names, PG_PREPARED);
    pg_bind_list(request, &owners);
    pg_bind_list(request, &prefixes);
    bool answered = pg_session_run(session, request, error);
    for (int row = 0; answered && row < PQntuples(pg_result(request, 0)); row++)
        list_add(&table->taken_names, pg_text(pg_result(request, 0), row, "name"));
    pg_request_free(request);
    list_free(&prefixes);
    list_free(&owners);
    return answered;
}

/* The plan drops what an interrupted build has left, before it builds that index again. */
static bool is_free(const struct catalog_table *table, const char *name)
{
    if (!list_has(&table->taken_names, name))
        return true;
    for (size_t i = 0; i < table->index_count; i++)
        if (strcmp(table->indexes[i].name, name) == 0)
            return catalog_index_is_unfinished(table, &table->indexes[i]);
    return false;
}

char *index_names_choose(const struct catalog_table *table, const char *owner_sql,
                         const struct model_index *index)
{
    char *prefix = prefix_of(owner_sql);
    char *plain = index->name_suffix ? memory_format("%s%s", prefix, index->name_suffix)
                                     : memory_format("%s_%08x", prefix, name_hash(index->columns));
    char *name = memory_text(plain);
    for (unsigned number = 2; !is_free(table, name); number++) {
        free(name);
        name = memory_format("%s_%u", plain, number);
    }
    free(plain);
    free(prefix);
    return name;
}
