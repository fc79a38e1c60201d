#include "schema/catalog.h"

#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "schema/sql.h"

void catalog_ask(struct pg_request *request, const struct table_name *name)
{
    const char *const statements[CATALOG_STATEMENTS] = {sql_catalog_table, sql_catalog_columns,
                                                        sql_catalog_indexes, sql_catalog_triggers};
    for (size_t i = 0; i < CATALOG_STATEMENTS; i++) {
        pg_request_add(request, statements[i], PG_PREPARED);
        pg_bind_text(request, name->sql);
    }
}

static char *copy(const PGresult *result, int row, const char *column)
{
    return memory_text(pg_text(result, row, column));
}

static void read_columns(struct catalog_table *table, const PGresult *result)
{
    for (int row = 0; row < PQntuples(result); row++)
        *APPEND(table->columns, table->column_count) = (struct catalog_column){
            .name = copy(result, row, "name"),
            .type = copy(result, row, "type"),
            .base_type = (unsigned)pg_integer(result, row, "base_type"),
            .not_null = pg_bool(result, row, "not_null"),
            .generated = pg_bool(result, row, "generated"),
            .always_identity = pg_bool(result, row, "always_identity"),
            .default_sql = copy(result, row, "default_sql"),
            .sequence = copy(result, row, "sequence"),
            .sequence_in_order = pg_bool(result, row, "sequence_in_order"),
            .sequence_readable = pg_bool(result, row, "sequence_readable"),
        };
}

static void read_index(struct catalog_index *index, const PGresult *result, int row)
{
    *index = (struct catalog_index){
        .table = copy(result, row, "table"),
        .on_partition = pg_bool(result, row, "on_partition"),
        .sql_name = copy(result, row, "sql_name"),
        .name = copy(result, row, "name"),
        .predicate = copy(result, row, "predicate"),
        .valid = pg_bool(result, row, "valid"),
        .unique = pg_bool(result, row, "is_unique"),
        .primary = pg_bool(result, row, "is_primary"),
    };
    struct buffer columns = {0};
    for (int64_t i = 0; i < pg_integer(result, row, "key_count"); i++) {
        const char *column = pg_text(result, row + (int)i, "key");
        list_add(&index->key, column);
        buffer_separate(&columns, ", ");
        quote_add_name(&columns, column);
    }
    if (pg_bool(result, row, "btree"))
        index->columns = buffer_take(&columns);
    buffer_free(&columns);
}

static void read_indexes(struct catalog_table *table, const PGresult *result)
{
    for (int row = 0; row < PQntuples(result); row++) {
        const char *owner = pg_text(result, row, "table");
        bool first_of_owner = row == 0 || strcmp(owner, pg_text(result, row - 1, "table")) != 0;
        if (first_of_owner && pg_bool(result, row, "on_partition"))
            list_add(&table->partitions, owner);
        if (pg_integer(result, row, "position") == 1)
            read_index(APPEND(table->indexes, table->index_count), result, row);
    }
}

void catalog_read(struct catalog_table *table, const struct pg_request *request, size_t first)
{
    const PGresult *result = pg_result(request, first);
    *table = (struct catalog_table){0};
    if (PQntuples(result) == 0)
        return;
    *table = (struct catalog_table){
        .oid = (unsigned)pg_integer(result, 0, "oid"),
        .kind = *pg_text(result, 0, "relkind"),
        .unlogged = pg_bool(result, 0, "unlogged"),
        .row_security = pg_bool(result, 0, "row_security"),
        .may_select = pg_bool(result, 0, "may_select"),
        .may_update = pg_bool(result, 0, "may_update"),
        .may_delete = pg_bool(result, 0, "may_delete"),
        .role = copy(result, 0, "role"),
        .options = copy(result, 0, "options"),
    };
    read_columns(table, pg_result(request, first + 1));
    read_indexes(table, pg_result(request, first + 2));
    result = pg_result(request, first + 3);
    for (int row = 0; row < PQntuples(result); row++)
        *APPEND(table->triggers, table->trigger_count) = (struct catalog_trigger){
            .name = copy(result, row, "name"),
            .body = copy(result, row, "body"),
            .enabled = pg_bool(result, row, "enabled"),
        };
}

bool catalog_inspect(struct catalog_table *table, struct pg_session *session,
                     const struct table_name *name, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    catalog_ask(request, name);
    *table = (struct catalog_table){0};
    bool answered = pg_session_run(session, request, error);
    if (answered)
        catalog_read(table, request, 0);
    pg_request_free(request);
    return answered;
}

void catalog_free(struct catalog_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        free(table->columns[i].name);
        free(table->columns[i].type);
        free(table->columns[i].default_sql);
        free(table->columns[i].sequence);
    }
    for (size_t i = 0; i < table->index_count; i++) {
        free(table->indexes[i].table);
        free(table->indexes[i].sql_name);
        free(table->indexes[i].name);
        list_free(&table->indexes[i].key);
        free(table->indexes[i].columns);
        free(table->indexes[i].predicate);
    }
    for (size_t i = 0; i < table->trigger_count; i++) {
        free(table->triggers[i].name);
        free(table->triggers[i].body);
    }
    free(table->columns);
    free(table->indexes);
    free(table->triggers);
    list_free(&table->partitions);
    list_free(&table->taken_names);
    free(table->role);
    free(table->options);
    *table = (struct catalog_table){0};
}

const struct catalog_column *catalog_column(const struct catalog_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    return NULL;
}

const struct catalog_trigger *catalog_trigger(const struct catalog_table *table, const char *name)
{
    for (size_t i = 0; i < table->trigger_count; i++)
        if (strcmp(table->triggers[i].name, name) == 0)
            return &table->triggers[i];
    return NULL;
}

bool catalog_has_index_on(const struct catalog_table *table, const char *column)
{
    for (const struct catalog_index *index = table->indexes;
         index < table->indexes + table->index_count; index++)
        if (index->valid && !index->predicate && !index->on_partition && index->columns &&
            strcmp(index->key.items[0], column) == 0)
            return true;
    return false;
}

bool catalog_index_is_unfinished(const struct catalog_table *table,
                                 const struct catalog_index *index)
{
    return !index->valid && (index->on_partition || table->kind != 'p');
}

bool catalog_is_unique(const struct catalog_table *table, const char *column)
{
    for (size_t i = 0; i < table->index_count; i++) {
        const struct catalog_index *index = &table->indexes[i];
        if (index->unique && index->valid && !index->predicate && !index->on_partition &&
            index->key.count == 1 && strcmp(index->key.items[0], column) == 0)
            return true;
    }
    return false;
}

bool catalog_check_durable(const struct catalog_table *table, const struct table_name *name,
                           struct error *error)
{
    if (!table->kind)
        return error_set(error, ERROR_FATAL, "table %s does not exist", name->display);
    if (table->kind != 'r' && table->kind != 'p')
        return error_set(error, ERROR_FATAL, "%s is not a table", name->display);
    if (!table->unlogged)
        return true;
    error_set(error, ERROR_FATAL, "table %s is UNLOGGED, so a crash would take its rows back",
              name->display);
    return error_hint(error, "ALTER TABLE %s SET LOGGED", name->display);
}
