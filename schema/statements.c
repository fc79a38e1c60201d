#include "schema/statements.h"

#include "runtime/pg/quote.h"
#include "runtime/text.h"
#include "schema/sql.h"
#include "schema/template.h"

static char *fill_with(const char *pattern, const struct mapping *mapping, const struct pairs *more)
{
    struct pairs all = {0};
    pairs_add_all(&all, &mapping->sql);
    pairs_add_all(&all, more);
    char *sql = template_fill(pattern, &all);
    pairs_free(&all);
    return sql;
}

/* Sets a placeholder to a pattern that is filled in from the mapping. */
static void put(struct pairs *more, const char *name, const char *pattern,
                const struct mapping *mapping)
{
    char *sql = template_fill(pattern, &mapping->sql);
    pairs_set(more, name, sql);
    free(sql);
}

/* `field_count` is 0 for a read of ids alone. */
static char *build_read(const char *pattern, const struct mapping *mapping, const char *holes,
                        size_t field_count, bool adds_up)
{
    enum { VALUES, NAMES, SIZE, BOUNDED, PART_COUNT };
    static const char *const PLACEHOLDERS[PART_COUNT] = {"values", "names", "size", "bounded"};
    struct buffer parts[PART_COUNT] = {0};
    buffer_add_text(&parts[SIZE], "0::int8");
    for (int column = FIRST_FIELD_COLUMN, i = 0; (size_t)i < field_count; i++) {
        const struct field *field = &mapping->fields[i];
        if (field->column != column)
            continue;
        buffer_format(&parts[VALUES], ", %s AS c%d", field->sql, column);
        buffer_format(&parts[NAMES], ", c%d", column);
        if (field->kind == FIELD_TEXT || field->kind == FIELD_JSON) {
            buffer_format(&parts[SIZE], " + coalesce(octet_length(c%d), 0)", column);
            buffer_format(&parts[BOUNDED], ", CASE WHEN size <= $5::int8 THEN c%d END AS c%d",
                          column, column);
        } else {
            buffer_format(&parts[BOUNDED], ", c%d", column);
        }
        column++;
    }
    struct pairs more = {0};
    for (size_t i = 0; i < PART_COUNT; i++) {
        pairs_set(&more, PLACEHOLDERS[i], buffer_text(&parts[i]));
        buffer_free(&parts[i]);
    }
    pairs_set(&more, "before", adds_up ? "sum(cost) OVER (ROWS UNBOUNDED PRECEDING) - cost" : "0");
    put(&more, "sendable", sql_outbox_sendable, mapping);
    put(&more, "holes", holes, mapping);
    if (field_count == 0)
        pairs_set(&more, "event_id", "NULL::uuid");
    char *sql = fill_with(pattern, mapping, &more);
    pairs_free(&more);
    return sql;
}

static void build_reads(struct reads *reads, const struct mapping *mapping, const char *holes)
{
    reads->read = build_read(sql_outbox_read, mapping, holes, mapping->field_count, true);
    reads->read_even = build_read(sql_outbox_read, mapping, holes, mapping->field_count, false);
    reads->peek = build_read(sql_outbox_read, mapping, holes, 0, false);
    struct pairs more = {0};
    pairs_set(&more, "read", reads->read);
    reads->claiming_read = fill_with(sql_outbox_claiming_read, mapping, &more);
    pairs_free(&more);
}

/* A deleted row needs no receipt. */
static void put_finishing(struct pairs *more, const struct mapping *mapping,
                          enum after_publish after)
{
    if (after == AFTER_PUBLISH_DELETE) {
        put(more, "finish", "DELETE FROM {table}", mapping);
        put(more, "returning", "RETURNING true AS done", mapping);
    } else if (!mapping->has_receipts) {
        put(more, "finish", "UPDATE {table} SET {mark}", mapping);
        put(more, "returning", "RETURNING {pending} IS NOT TRUE AS done", mapping);
    } else if (mapping->writes_rows) {
        put(more, "finish", "UPDATE {table} SET {mark}", mapping);
        put(more, "returning", "RETURNING true AS done, {id}::int8 AS id, {event_id} AS event_id",
            mapping);
    } else {
        put(more, "finish",
            "SELECT true AS done, {id}::int8 AS id, {event_id} AS event_id FROM {table}", mapping);
        put(more, "returning", "", mapping);
    }
    bool notes = mapping->has_receipts && after != AFTER_PUBLISH_DELETE;
    put(more, "noted", notes ? sql_outbox_note_finished : "", mapping);
}

void statements_build(struct statements *statements, const struct mapping *mapping,
                      enum after_publish after)
{
    const char *holes = "unnest($1::int8[], $2::int8[])";
    build_reads(&statements->direct, mapping, holes);
    build_reads(&statements->narrowed, mapping,
                mapping->has_receipts
                    ? "pgcrier.open_spans({outbox}, {usurper}, $1::int8[], $2::int8[])"
                    : holes);
    statements->try_row = build_read(sql_outbox_try_row, mapping, "", mapping->field_count, false);

    struct pairs more = {0};
    put_finishing(&more, mapping, after);
    pairs_add_all(&more, &mapping->sql);
    statements->parts = text_json_object(&more);

    put(&more, "sendable", sql_outbox_sendable, mapping);
    statements->newest = template_fill(sql_outbox_newest, &more);
    put(&more, "found", "{id} BETWEEN ($2::int8[])[1] AND ($2::int8[])[cardinality($2::int8[])]",
        mapping);
    statements->settle_run = template_fill(sql_outbox_settle, &more);
    put(&more, "found", "{id} = ANY ($2::int8[])", mapping);
    statements->settle_apart = template_fill(sql_outbox_settle, &more);
    pairs_free(&more);
}

static void free_reads(struct reads *reads)
{
    free(reads->read);
    free(reads->claiming_read);
    free(reads->read_even);
    free(reads->peek);
}

void statements_free(struct statements *statements)
{
    free_reads(&statements->direct);
    free_reads(&statements->narrowed);
    free(statements->try_row);
    free(statements->newest);
    free(statements->parts);
    free(statements->settle_run);
    free(statements->settle_apart);
    *statements = (struct statements){0};
}
