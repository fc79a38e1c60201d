#include "schema/mapping.h"

#include "runtime/pg/quote.h"
#include "runtime/text.h"
#include "schema/fields.h"
#include "schema/layout.h"
#include "schema/model.h"
#include "schema/receipts.h"

#include <stdio.h>

/* Takes `sql`. */
static void put(struct mapping *mapping, const char *name, char *sql)
{
    pairs_set(&mapping->sql, name, sql);
    free(sql);
}

/* Fails unless the column of that name can give the rows their order. */
static bool check_id(const struct outbox_settings *outbox, const char *name,
                     const struct catalog_column *column, struct error *error)
{
    if (strcmp(name, POSITION_COLUMN) == 0 && !(column && column->always_identity)) {
        error_set(error, ERROR_TRANSIENT, "the rows wait for a migration to number them");
        snprintf(error->sqlstate, sizeof error->sqlstate, "CR002");
        return error_hint(error, "run pgcrier migrate");
    }
    if (!column || fields_kind_of(column) != FIELD_INTEGER) {
        if (column)
            error_set(error, ERROR_SETTINGS,
                      "column %s gives rows their order, so it must be an integer, not %s", name,
                      column->type);
        else
            error_set(error, ERROR_SETTINGS, "the table has no column %s to give its rows an order",
                      name);
        return error_hint(error, "with layout: custom and custom.id: " POSITION_COLUMN
                                 ", the migration adds an identity column of that name");
    }
    if (!column->not_null) {
        char *quoted = quote_name(column->name);
        error_set(error, ERROR_SETTINGS, "column %s gives rows their order, so it must be NOT NULL",
                  column->name);
        error_hint(error, "ALTER TABLE %s ALTER %s SET NOT NULL", outbox->queue.display, quoted);
        free(quoted);
        return false;
    }
    if (column->sequence && !column->sequence_in_order) {
        error_set(error, ERROR_FATAL, "sequence %s hands out ids out of order", column->sequence);
        return error_hint(error, "ALTER SEQUENCE %s CACHE 1 INCREMENT 1 NO CYCLE",
                          column->sequence);
    }
    return true;
}

static bool map_id(struct mapping *mapping, const struct outbox_settings *outbox,
                   const struct catalog_table *table, struct error *error)
{
    char *name = layout_id_column(outbox, table);
    const struct catalog_column *column = catalog_column(table, name);
    /* In the first two cases, the migration indexes every row. */
    bool indexed = !layout_row(outbox)->pending || strcmp(name, POSITION_COLUMN) == 0 ||
                   catalog_has_index_on(table, name);
    put(mapping, "id", quote_name(name));
    /* Left out where it can be, so that no other index on pending rows tempts the planner. */
    pairs_set(&mapping->sql, "findable", indexed ? "true" : pairs_get(&mapping->sql, "pending"));
    bool usable = check_id(outbox, name, column, error);
    free(name);
    if (!usable || !column)
        return false;
    mapping->sequence = memory_text(column->sequence);
    mapping->has_floor = column->always_identity && column->sequence_readable && table->kind == 'r';
    return true;
}

/* SQL for the key of the row where that is a uuid, and for null otherwise; to be freed. */
static char *uuid_of_key(const struct outbox_settings *outbox, const struct catalog_table *table)
{
    const struct catalog_column *key = layout_unordered_key(outbox, table);
    if (!key || !catalog_is_unique(table, key->name))
        return memory_text("NULL");
    char *name = quote_name(key->name);
    if (key->base_type == PG_UUID)
        return name;
    char *sql = memory_format("CASE WHEN %s COLLATE \"C\" ~* "
                              "'^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' THEN %s END",
                              name, name);
    free(name);
    return sql;
}

/* A row without an event id of its own gets one made of its id and a hash of what sets it apart
 * from any other row that has had that id. */
static void map_event_id(struct mapping *mapping, const struct outbox_settings *outbox,
                         const struct row_sql *row, const struct catalog_table *table)
{
    const struct catalog_column *column =
        layout_of(outbox)->row ? catalog_column(table, "event_id") : NULL;
    const char *own = column ? "event_id" : row->event_id;
    if (column && column->not_null) {
        put(mapping, "event_id", quote_expression(own, "::uuid"));
        return;
    }
    const char *distinction = layout_of(outbox)->distinction;
    char *name = quote_literal(outbox->queue.sql);
    char *key = uuid_of_key(outbox, table);
    put(mapping, "event_id",
        memory_format("coalesce((%s\n)::uuid, encode(int8send(hash_record_extended(ROW(%s%s%s), "
                      "(SELECT uuid_hash_extended(identity, 0) FROM pgcrier.outbox WHERE outbox = "
                      "%s::regclass))) || int8send(%s), 'hex')::uuid)",
                      own ? own : key,
                      row->created_at ? pairs_get(&mapping->sql, "created_at") : "xmin",
                      distinction ? ", " : "", distinction ? distinction : "", name,
                      pairs_get(&mapping->sql, "id")));
    free(key);
    free(name);
}

static bool map_scrub(struct mapping *mapping, const struct outbox_settings *outbox,
                      const struct catalog_table *table, struct buffer *assignments,
                      struct error *error)
{
    bool scrubs = outbox->after_publish == AFTER_PUBLISH_SCRUB;
    if (!layout_of(outbox)->row) {
        if (scrubs)
            buffer_format(assignments, "%s%s\n", assignments->size ? ", " : "",
                          outbox->custom.scrub);
        pairs_set(&mapping->sql, "scrubbed", "true");
        return true;
    }
    struct buffer all_null = {0};
    buffer_add_text(&all_null, "true");
    bool possible = true;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct catalog_column *column = &table->columns[i];
        bool payload =
            layout_of(outbox)->has_entities
                ? fields_is_state(column) || strcmp(column->name, "pgcrier_headers") == 0
                : strcmp(column->name, "payload") == 0 || strcmp(column->name, "headers") == 0;
        if (!payload || column->generated)
            continue;
        if (scrubs && column->not_null) {
            possible = error_set(error, ERROR_SETTINGS,
                                 "after_publish: scrub cannot empty column %s, which is NOT NULL",
                                 column->name);
            error_hint(error, "drop the constraint, or use after_publish: delete");
        }
        char *name = quote_name(column->name);
        buffer_format(&all_null, " AND num_nulls(%s) = 1", name);
        if (scrubs)
            buffer_format(assignments, "%s%s = NULL", assignments->size ? ", " : "", name);
        free(name);
    }
    put(mapping, "scrubbed", buffer_take(&all_null));
    return possible;
}

/* Before a row is due, "pending" is null: the row is neither read nor taken for delivered. */
static void map_pending(struct mapping *mapping, const char *unmarked, const char *due_at)
{
    put(mapping, "pending", quote_expression(unmarked, ""));
    pairs_set(&mapping->sql, "early", "false");
    if (!due_at)
        return;
    put(mapping, "early", memory_format("(((%s\n) AND (%s\n) > now()) IS TRUE)", unmarked, due_at));
    put(mapping, "pending",
        memory_format("((%s\n) AND (((%s\n) > now()) IS NOT TRUE OR NULL))", unmarked, due_at));
}

static bool map_states(struct mapping *mapping, const struct outbox_settings *outbox,
                       const struct row_sql *row, const struct catalog_table *table,
                       struct error *error)
{
    map_pending(mapping, layout_has_marks(outbox, table) ? row->pending : "true", row->due_at);
    put(mapping, "created_at",
        quote_expression(row->created_at ? row->created_at : "NULL", "::timestamptz"));
    struct buffer mark = {0};
    if (!mapping->has_receipts)
        buffer_format(&mark, "%s\n", row->mark ? row->mark : "");
    const char *published_at = row->published_at ? row->published_at : "NULL";
    if (layout_of(outbox)->row) {
        bool stamped = catalog_column(table, "published_at") != NULL;
        buffer_add_text(&mark, stamped && mark.size ? ", published_at = now()" : "");
        published_at = stamped ? "published_at" : "NULL";
    }
    put(mapping, "published_at", quote_expression(published_at, "::timestamptz"));
    /* Another relay may have published a row without noting when. */
    put(mapping, "expires_from",
        memory_format("coalesce(%s, %s)", pairs_get(&mapping->sql, "published_at"),
                      layout_of(outbox)->row ? pairs_get(&mapping->sql, "created_at") : "NULL"));
    pairs_set(&mapping->sql, "holds",
              outbox->on_quarantine == ON_QUARANTINE_HOLD ? "true" : "false");
    bool possible = map_scrub(mapping, outbox, table, &mark, error);
    mapping->writes_rows = mark.size || outbox->after_publish == AFTER_PUBLISH_DELETE;
    put(mapping, "mark", buffer_take(&mark));
    return possible;
}

/* Unless retention is set, it leaves a table alone that pgcrier did not make. */
static void map_expiry(struct mapping *mapping, const struct outbox_settings *outbox)
{
    bool dated = layout_of(outbox)->row || outbox->custom.published_at || mapping->has_receipts;
    char *name = quote_literal(outbox->queue.sql);
    put(mapping, "expires",
        !layout_of(outbox)->row || outbox->retention_is_set
            ? memory_text(dated && outbox->retention_is_set ? "true" : "false")
            : memory_format(
                  "EXISTS (SELECT FROM pgcrier.outbox WHERE outbox = %s::regclass AND made)",
                  name));
    free(name);
}

static void map_source_table(struct mapping *mapping, const struct entity_settings *entity)
{
    struct buffer key = {0};
    for (size_t i = 0; i < entity->key.count; i++) {
        char *column = model_state_column(entity->key.items[i]);
        buffer_separate(&key, ",");
        text_add_json(&key, slice_of(column));
        free(column);
    }
    pairs_set(&mapping->sql, "source_table", entity->source_table.sql);
    put(mapping, "source_key", memory_format("[%s]", buffer_text(&key)));
    buffer_free(&key);
}

bool mapping_build(struct mapping *mapping, const struct outbox_settings *outbox,
                   const struct catalog_table *table, struct error *error)
{
    *mapping = (struct mapping){.has_receipts = layout_has_receipts(outbox, table),
                                .column_count = FIRST_FIELD_COLUMN};
    const struct row_sql *row = layout_row(outbox);
    if (!catalog_check_durable(table, &outbox->queue, error) ||
        !map_states(mapping, outbox, row, table, error) || !map_id(mapping, outbox, table, error) ||
        !fields_map(mapping, outbox, row, table, error))
        return false;
    map_event_id(mapping, outbox, row, table);
    map_expiry(mapping, outbox);
    put(mapping, "lane",
        memory_format("hashtextextended(%s, hashtextextended(%s, 0))",
                      pairs_get(&mapping->sql, "key"), pairs_get(&mapping->sql, "topic")));
    pairs_set(&mapping->sql, "table", outbox->queue.sql);
    pairs_set(&mapping->sql, "layout", LAYOUT_NAMES[outbox->layout]);
    put(mapping, "tombstone",
        outbox->layout == LAYOUT_ENTITY && outbox_may_send_tombstones(outbox)
            ? memory_text("lower(change_type) IN ('deleted', 'delete')")
        : row->payload ? quote_expression(row->payload, " IS NULL")
                       : memory_text("false"));
    receipts_map(mapping, outbox, table);
    put(mapping, "encoding",
        memory_format("%d %d %d %d %s %s", outbox->layout, outbox->format + 100 * outbox->encoding,
                      outbox->compression, outbox->partitioner, pairs_get(&mapping->sql, "topic"),
                      pairs_get(&mapping->sql, "key")));
    if (outbox->entity.source_table.name)
        map_source_table(mapping, &outbox->entity);
    return true;
}

bool mapping_check_access(const struct outbox_settings *outbox, const struct catalog_table *table,
                          struct error *error)
{
    bool deletes = outbox->after_publish == AFTER_PUBLISH_DELETE;
    bool updates = outbox->after_publish == AFTER_PUBLISH_SCRUB ||
                   (!deletes && !layout_has_receipts(outbox, table));
    const char *missing = !table->may_select              ? "SELECT"
                          : deletes && !table->may_delete ? "DELETE"
                          : updates && !table->may_update ? "UPDATE"
                                                          : NULL;
    if (!missing && !table->row_security)
        return true;
    char *role = quote_name(table->role);
    if (missing) {
        error_set(error, ERROR_FATAL, "role %s lacks the %s privilege on the table", role, missing);
        error_hint(error, "GRANT %s ON %s TO %s", missing, outbox->queue.display, role);
    } else {
        error_set(error, ERROR_FATAL, "row security could hide rows from role %s", role);
        error_hint(error, "ALTER ROLE %s BYPASSRLS, or ALTER TABLE %s DISABLE ROW LEVEL SECURITY",
                   role, outbox->queue.display);
    }
    free(role);
    return false;
}

void mapping_free(struct mapping *mapping)
{
    for (size_t i = 0; i < mapping->field_count; i++) {
        free(mapping->fields[i].name);
        free(mapping->fields[i].sql);
    }
    free(mapping->fields);
    free(mapping->fixed_topic);
    free(mapping->sequence);
    free(mapping->types);
    pairs_free(&mapping->sql);
    *mapping = (struct mapping){0};
}
