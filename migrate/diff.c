#include "migrate/diff.h"

#include "migrate/indexes.h"
#include "migrate/positions.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/session.h"
#include "schema/layout.h"
#include "schema/mapping.h"

static void add_definition(struct buffer *sql, const struct model_column *column)
{
    quote_add_name(sql, column->name);
    buffer_format(sql, " %s", column->type);
    if (column->not_null && !column->identity)
        buffer_add_text(sql, " NOT NULL");
    if (column->default_sql)
        buffer_format(sql, " %s%s", column->identity ? "" : "DEFAULT ", column->default_sql);
}

static void assume(struct catalog_table *table, const struct model_column *column, bool not_null)
{
    *APPEND(table->columns, table->column_count) = (struct catalog_column){
        .name = memory_text(column->name),
        .type = memory_text(column->type),
        .base_type = column->identity                    ? PG_INT8
                     : strcmp(column->type, "json") == 0 ? PG_JSON
                                                         : 0,
        .not_null = not_null,
        .always_identity = column->identity,
    };
}

/* The primary key of a new outbox. */
static void assume_key(struct catalog_table *table, const struct model *model)
{
    struct catalog_index *index = APPEND(table->indexes, table->index_count);
    *index = (struct catalog_index){.table = memory_text(model->name->sql),
                                    .name = memory_text(""),
                                    .columns = quote_name(model->columns->name),
                                    .valid = true,
                                    .unique = true,
                                    .primary = true};
    list_add(&index->key, model->columns->name);
}

/* For the caller to free. Every row of an outbox dies once, and truncating its file would lock the
 * writers out. */
static char *missing_vacuum_settings(const char *options)
{
    static const char *const SETTINGS[][2] = {
        {"autovacuum_vacuum_scale_factor=", "0.02"},
        {"autovacuum_vacuum_threshold=", "10000"},
        {"vacuum_index_cleanup=", "on"},
        {"vacuum_truncate=", "false"},
    };
    struct buffer missing = {0};
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (!options || !strstr(options, SETTINGS[i][0])) {
            buffer_separate(&missing, ", ");
            buffer_format(&missing, "%s%s", SETTINGS[i][0], SETTINGS[i][1]);
        }
    }
    return buffer_take(&missing);
}

static void note_new_schema(struct buffer *sql, const char *schema)
{
    char *name = quote_literal(schema);
    buffer_format(sql,
                  "PERFORM pgcrier.note_added(%s, 'schema') WHERE to_regnamespace(quote_ident(%s)) "
                  "IS NULL;\n",
                  name, name);
    free(name);
}

static void create_table(struct plan *plan, const struct model *model, struct catalog_table *table)
{
    struct buffer sql = {0};
    note_new_schema(&sql, model->name->schema);
    plan_write_schema(&sql, model->name->schema);
    buffer_format(&sql, "CREATE TABLE %s (", model->name->sql);
    for (size_t i = 0; i < model->column_count; i++) {
        buffer_add_text(&sql, i ? ",\n    " : "\n    ");
        add_definition(&sql, &model->columns[i]);
        assume(table, &model->columns[i], model->columns[i].not_null);
    }
    if (model->key)
        buffer_format(&sql, ",\n    PRIMARY KEY (%s)", model->key);
    buffer_add_text(&sql, "\n)");
    if (model->is_queue) {
        table->options = missing_vacuum_settings(NULL);
        buffer_format(&sql, " WITH (%s)", table->options);
        assume_key(table, model);
    }
    char *compress = plan_call("pgcrier.compress", PG_PARAMETERS(model->name->sql));
    buffer_add_text(&sql, ";\n");
    plan_write_note(&sql, model->name->sql, "table", "");
    buffer_format(&sql, "%s;", compress);
    free(compress);
    for (size_t i = 0; i < model->index_count; i++) {
        char *index =
            indexes_create_sql(&model->indexes[i], table, model->name->sql, INDEX_OF_NEW_TABLE);
        buffer_format(&sql, "\n%s;", index);
        free(index);
    }
    plan_add(plan, memory_format("create table %s", model->name->display), buffer_take(&sql));
    table->kind = 'r';
}

static void add_columns(struct plan *plan, const struct model *model, struct catalog_table *table,
                        enum column_need need)
{
    struct buffer changes = {0};
    struct buffer names = {0};
    struct buffer notes = {0};
    for (size_t i = 0; i < model->column_count; i++) {
        const struct model_column *column = &model->columns[i];
        if (column->need != need || catalog_column(table, column->name))
            continue;
        buffer_separate(&names, ", ");
        buffer_add_text(&names, column->name);
        buffer_separate(&changes, ",");
        buffer_add_text(&changes, "\n    ADD ");
        if (column->rewrites) {
            char *name = quote_name(column->name);
            buffer_format(&changes, "%s %s, ALTER %s SET DEFAULT %s", name, column->type, name,
                          column->default_sql);
            free(name);
        } else {
            add_definition(&changes, column);
        }
        assume(table, column, column->not_null && !column->rewrites);
        plan_write_note(&notes, model->name->sql, "column", column->name);
    }
    if (names.size)
        plan_add_locking(plan, model->name,
                         memory_format("add %s to %s", buffer_text(&names), model->name->display),
                         memory_format("%sALTER TABLE %s%s", buffer_text(&notes), model->name->sql,
                                       buffer_text(&changes)))
            ->optional = need == COLUMN_OPTIONAL;
    buffer_free(&changes);
    buffer_free(&names);
    buffer_free(&notes);
}

static void warn_of_columns(struct plan *plan, const struct model *model,
                            const struct catalog_table *table)
{
    for (size_t i = 0; i < table->column_count && model->ours && !model->grows; i++) {
        const struct catalog_column *column = &table->columns[i];
        const struct model_column *declared = model_column(model, column->name);
        if (!declared && !list_has(&model->used, column->name))
            plan_warn(plan, "%s: column %s is not declared, and is left as it is",
                      model->name->display, column->name);
        else if (declared && strcmp(declared->type, column->type) != 0)
            plan_warn(plan, "%s: column %s is %s but declared as %s, and is left as it is",
                      model->name->display, column->name, column->type, declared->type);
    }
}

bool diff_check_partitions(const struct table_name *name, const struct catalog_table *table,
                           struct error *error)
{
    if (table->partitions.count <= DIFF_MOST_PARTITIONS)
        return true;
    error_set(
        error, ERROR_FATAL,
        "%s has %zu partitions, and the limit for a table that pgcrier has to alter is %d, since "
        "its writers wait while each one is locked",
        name->display, table->partitions.count, DIFF_MOST_PARTITIONS);
    return error_hint(error, "detach or drop old partitions first");
}

bool diff_table(struct plan *plan, const struct model *model, struct catalog_table *table,
                struct error *error)
{
    if (!table->kind && model->ours) {
        create_table(plan, model, table);
        return true;
    }
    if (!catalog_check_durable(table, model->name, error))
        return false;
    for (size_t i = 0; i < model->column_count; i++) {
        if (model->columns[i].need == COLUMN_ESSENTIAL &&
            !catalog_column(table, model->columns[i].name)) {
            error_set(error, ERROR_SETTINGS, "%s has no column %s, so it is not %s",
                      model->name->display, model->columns[i].name, model->purpose);
            return strstr(model->purpose, "layout") &&
                   error_hint(error, "set the layout that fits it; layout: custom maps any table");
        }
    }
    size_t before = plan->count;
    warn_of_columns(plan, model, table);
    add_columns(plan, model, table, COLUMN_REQUIRED);
    add_columns(plan, model, table, COLUMN_OPTIONAL);
    positions_diff(plan, model, table);
    indexes_diff(plan, model, table);
    return plan->count == before || diff_check_partitions(model->name, table, error);
}

static void add_doorbell(struct plan *plan, const struct table_name *name, bool partitioned)
{
    /* In WHEN, a silent doorbell costs the writer no call of a trigger function. Only row triggers
     * are inherited by partitions. */
    char *table = quote_literal(name->sql);
    plan_add_locking(plan, name, memory_format("add the doorbell to %s", name->display),
                     memory_format("CREATE TRIGGER " DOORBELL_TRIGGER
                                   " AFTER INSERT ON %s FOR EACH %s\n"
                                   "    WHEN (NOT pg_try_advisory_xact_lock_shared(" DOORBELL_LOCK
                                   ", %s::regclass::oid::int4))\n"
                                   "    EXECUTE FUNCTION pgcrier.ring();\n"
                                   "ALTER TABLE %s ENABLE ALWAYS TRIGGER " DOORBELL_TRIGGER,
                                   name->sql, partitioned ? "ROW" : "STATEMENT", table, name->sql))
        ->optional = true;
    free(table);
}

static void add_vacuum_settings(struct plan *plan, const struct table_name *name,
                                const char *options)
{
    char *missing = missing_vacuum_settings(options);
    struct buffer sql = {0};
    if (*missing) {
        buffer_format(&sql, "ALTER TABLE %s SET (%s);\n", name->sql, missing);
        for (char *rest = missing, *option; (option = strtok_r(rest, ", ", &rest));)
            plan_write_note(&sql, name->sql, "option", option);
        plan_add_locking(plan, name, memory_format("tune the vacuuming of %s", name->display),
                         buffer_take(&sql))
            ->optional = true;
    }
    free(missing);
}

bool diff_is_tuned(const struct catalog_table *table)
{
    char *missing = missing_vacuum_settings(table->options);
    bool tuned = !*missing;
    free(missing);
    return tuned;
}

void diff_outbox_extras(struct plan *plan, const struct outbox_settings *outbox,
                        const struct catalog_table *table)
{
    bool lacks_doorbell = outbox->wake != WAKE_POLL && !catalog_trigger(table, DOORBELL_TRIGGER);
    struct error error;
    if (lacks_doorbell && diff_check_partitions(&outbox->queue, table, &error))
        add_doorbell(plan, &outbox->queue, table->kind == 'p');
    else if (lacks_doorbell)
        plan_warn(plan, "no doorbell is added: %s", error.message);
    if (layout_of(outbox)->row && table->kind == 'r')
        add_vacuum_settings(plan, &outbox->queue, table->options);

    const struct catalog_column *type = catalog_column(table, "entity_type");
    if (!outbox->entity.type || !type || !type->default_sql)
        return;
    /* The server writes a constant without an E, and with its type after it. */
    char *literal = quote_literal(outbox->entity.type);
    if (*literal != 'E' && strncmp(type->default_sql, literal, strlen(literal)) != 0) {
        struct buffer sql = {0};
        plan_write_note(&sql, outbox->queue.sql, "default", type->default_sql);
        buffer_format(&sql, "ALTER TABLE %s ALTER entity_type SET DEFAULT %s", outbox->queue.sql,
                      literal);
        plan_add_locking(plan, &outbox->queue,
                         memory_format("set the entity type of %s", outbox->queue.display),
                         buffer_take(&sql));
    }
    free(literal);
}
