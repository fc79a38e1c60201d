#include "schema/fields.h"

#include "runtime/pg/quote.h"
#include "schema/captured.h"
#include "schema/layout.h"
#include "schema/template.h"

static const char *const CASTS[] = {
    [FIELD_TEXT] = "::text", [FIELD_JSON] = "::text", [FIELD_INTEGER] = "::int8",
    [FIELD_BOOL] = "::bool", [FIELD_UUID] = "::uuid", [FIELD_TIME] = "::timestamptz"};

enum field_kind fields_kind_of(const struct catalog_column *column)
{
    switch (column->base_type) {
    case PG_BOOL:
        return FIELD_BOOL;
    case PG_INT2:
    case PG_INT4:
    case PG_INT8:
        return FIELD_INTEGER;
    case PG_TEXT:
    case PG_VARCHAR:
        return FIELD_TEXT;
    case PG_UUID:
        return FIELD_UUID;
    default:
        return FIELD_JSON;
    }
}

static bool holds_json(const struct catalog_column *column)
{
    return column && (column->base_type == PG_JSON || column->base_type == PG_JSONB);
}

/* The role of a column that holds a whole state, or else ROLE_STATE. */
static enum role role_of_state(const struct catalog_column *column)
{
    return strcmp(column->name, "state") == 0          ? ROLE_WHOLE_STATE
           : strcmp(column->name, "old_state") == 0    ? ROLE_OLD_STATE
           : strcmp(column->name, "pgcrier_text") == 0 ? ROLE_STATE_TEXT
                                                       : ROLE_STATE;
}

bool fields_is_state(const struct catalog_column *column)
{
    return role_of_state(column) != ROLE_STATE
               ? holds_json(column)
               : strncmp(column->name, "state_", strlen("state_")) == 0;
}

/* Takes `sql`. */
static struct field *add(struct mapping *mapping, enum role role, enum field_kind kind, char *sql)
{
    int column = 0;
    for (size_t i = 0; i < mapping->field_count && !column; i++)
        if (strcmp(mapping->fields[i].sql, sql) == 0)
            column = mapping->fields[i].column;
    struct field *field = APPEND(mapping->fields, mapping->field_count);
    *field = (struct field){.role = role, .kind = kind, .sql = sql};
    field->column = column ? column : mapping->column_count++;
    if (role < ROLE_STATE)
        mapping->columns[role] = field->column;
    return field;
}

static struct field *add_cast(struct mapping *mapping, enum role role, enum field_kind kind,
                              const char *sql)
{
    return add(mapping, role, kind, quote_expression(sql, CASTS[kind]));
}

static void add_state(struct mapping *mapping, const struct catalog_column *column)
{
    char *name = quote_name(column->name);
    enum field_kind kind = fields_kind_of(column);
    char *sql = kind == FIELD_JSON && !holds_json(column) ? memory_format("to_json(%s)", name)
                                                          : memory_text(name);
    struct field *field = add_cast(mapping, role_of_state(column), kind, sql);
    if (field->role == ROLE_STATE)
        field->name = memory_text(column->name + strlen("state_"));
    free(sql);
    free(name);
}

/* A captured row names its shape, or spells it out if the table has changed since. */
#define OF_SHAPE(own, part)                                                                        \
    "coalesce(" own ", pgcrier.planned_shapes('" part "') ->> pgcrier_shape::text, "               \
    "(SELECT s." part " FROM pgcrier.shape s WHERE s.id = pgcrier_shape))"

static void add_entity(struct mapping *mapping, const struct catalog_table *table)
{
    add_cast(mapping, ROLE_ENTITY_ID, FIELD_TEXT, "entity_id");
    add_cast(mapping, ROLE_ENTITY_TYPE, FIELD_TEXT, "entity_type");
    add_cast(mapping, ROLE_CHANGE_TYPE, FIELD_TEXT, "change_type");
    add_cast(mapping, ROLE_VERSION, FIELD_INTEGER, "version");
    add_cast(mapping, ROLE_TIMESTAMP, FIELD_TIME, "\"timestamp\"");
    add_cast(mapping, ROLE_CORRELATION_ID, FIELD_UUID, "correlation_id");
    if (catalog_column(table, "pgcrier_types"))
        add_cast(mapping, ROLE_TYPES, FIELD_JSON,
                 catalog_column(table, "pgcrier_shape") ? OF_SHAPE("pgcrier_types", "types")
                                                        : "pgcrier_types");
    for (size_t i = 0; i < table->column_count; i++)
        if (fields_is_state(&table->columns[i]))
            add_state(mapping, &table->columns[i]);
}

/* The "schema" or the "table" of a captured row. Rows of release 0.2.0 do not have them. */
static void add_source(struct buffer *sql, const struct entity_settings *entity, const char *part)
{
    buffer_format(sql, entity->many ? "pgcrier_%s" : "coalesce(pgcrier_%s, ", part);
    if (entity->many)
        return;
    quote_add_literal(sql, *part == 's' ? entity->capture.schema : entity->capture.name);
    buffer_add_char(sql, ')');
}

static void add_envelope(struct mapping *mapping, const struct entity_settings *entity)
{
    struct buffer sql = {0};
    add_source(&sql, entity, "schema");
    add(mapping, ROLE_SOURCE_SCHEMA, FIELD_TEXT, buffer_take(&sql));
    add_source(&sql, entity, "table");
    add(mapping, ROLE_SOURCE_TABLE, FIELD_TEXT, buffer_take(&sql));
    add_cast(mapping, ROLE_DATABASE, FIELD_TEXT, "current_database()");
    add_cast(mapping, ROLE_TRANSACTION, FIELD_INTEGER, "pgcrier_transaction");
    add_cast(mapping, ROLE_SNAPSHOT, FIELD_BOOL, "pgcrier_snapshot");
    add_cast(mapping, ROLE_OTHER_ID, FIELD_TEXT, "pgcrier_other_id");
    add_cast(mapping, ROLE_SHAPE, FIELD_JSON, OF_SHAPE("pgcrier_details", "details"));
}

/* Where a template stands. */
struct place {
    const struct outbox_settings *outbox;
    const struct catalog_table *table;
    const char *setting;
    const char *values; /* The column in which a capture stores what such templates take. */
};

/* False unless the placeholder is one of a capture's. A row that is older than the template has a
 * captured column only in its state. */
static bool add_captured(struct buffer *sql, const struct place *place,
                         const struct template_part *part)
{
    const char *column = template_name_after(part, TEMPLATE_STATE);
    char *name = quote_literal(part->text);
    size_t before = sql->size;
    if (column) {
        buffer_format(sql, "CASE WHEN %s ? %s THEN %s ->> %s ELSE state ->> ", place->values, name,
                      place->values, name);
        quote_add_literal(sql, column);
        buffer_add_text(sql, " END");
    } else if (template_name_after(part, TEMPLATE_CONTEXT)) {
        buffer_format(sql, "(%s ->> %s)", place->values, name);
    } else if (strcmp(part->text, "schema") == 0 || strcmp(part->text, "table") == 0) {
        add_source(sql, &place->outbox->entity, part->text);
    }
    free(name);
    return sql->size > before;
}

static bool add_placeholder(struct buffer *sql, const struct place *place,
                            const struct template_part *part, struct error *error)
{
    bool captures = place->outbox->entity.capture.name != NULL;
    if (catalog_column(place->table, part->text)) {
        quote_add_name(sql, part->text);
    } else if (!captures || !add_captured(sql, place, part)) {
        error_set(error, ERROR_SETTINGS, "%s names column %s, which the table does not have",
                  place->setting, part->text);
        return captures && error_hint(error, "write a captured column as {state.%s}", part->text);
    }
    buffer_add_text(sql, "::text COLLATE \"C\"");
    return true;
}

static bool add_template(struct buffer *sql, const char *text, const struct place *place,
                         char **constant, struct error *error)
{
    struct template template;
    bool valid = template_parse(&template, text, error);
    for (size_t i = 0; valid && i < template.count; i++) {
        buffer_add_text(sql, i ? " || " : "");
        if (template.parts[i].is_column)
            valid = add_placeholder(sql, place, &template.parts[i], error);
        else
            quote_add_literal(sql, template.parts[i].text);
    }
    if (valid && constant)
        *constant = memory_text(template_constant(&template));
    template_free(&template);
    return valid;
}

/* Topics and keys compare as bytes, whatever their columns' collations. */
static void put_comparable(struct mapping *mapping, const char *name, const char *text_sql)
{
    char *sql = memory_format("(%s COLLATE \"C\")", text_sql);
    pairs_set(&mapping->sql, name, sql);
    free(sql);
}

static bool map_topic(struct mapping *mapping, const struct outbox_settings *outbox,
                      const struct row_sql *row, const struct catalog_table *table,
                      struct error *error)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "coalesce(");
    if (row->topic)
        buffer_format(&sql, "(%s\n)::text, ", row->topic);
    /* A repair's Deleted event names the topic and the key that it is for. */
    if (outbox->entity.capture.name && captured_in_template(outbox->topic))
        buffer_add_text(&sql, "pgcrier_route ->> 'topic', ");
    /* Debezium's template has been applied by the trigger that copies the row. */
    bool valid = add_template(&sql, layout_of(outbox)->copy_suffix ? "" : outbox->topic,
                              &(struct place){outbox, table, "topic", "pgcrier_route"},
                              row->topic ? NULL : &mapping->fixed_topic, error);
    buffer_add_text(&sql, ", '')");
    put_comparable(mapping, "topic", buffer_text(&sql));
    if (!mapping->fixed_topic)
        add_cast(mapping, ROLE_TOPIC, FIELD_TEXT, buffer_text(&sql));
    buffer_free(&sql);
    return valid;
}

/* The key keeps the rows of two tables apart, unless their topics do. */
static void add_captured_key(struct buffer *sql, const struct outbox_settings *outbox)
{
    buffer_add_text(sql, captured_share_topics(outbox)
                             ? "concat(pgcrier_schema || '.' || pgcrier_table || ':', entity_id)"
                             : "entity_id");
}

static bool map_key(struct mapping *mapping, const struct outbox_settings *outbox,
                    const struct row_sql *row, const struct catalog_table *table,
                    struct error *error)
{
    const struct place place = {outbox, table, "key", "pgcrier_route"};
    struct buffer sql = {0};
    bool valid = true;
    if (outbox->entity.capture.name && captured_in_template(outbox->key)) {
        /* Without a key, the events of a row whose column is null would have no order. */
        buffer_add_text(&sql, "coalesce(pgcrier_route ->> 'key', ");
        valid = add_template(&sql, outbox->key, &place, NULL, error);
        buffer_add_text(&sql, ", ");
        add_captured_key(&sql, outbox);
        buffer_add_char(&sql, ')');
    } else if (outbox->key && !layout_of(outbox)->copy_suffix) {
        valid = add_template(&sql, outbox->key, &place, NULL, error);
    } else if (outbox->entity.capture.name) {
        add_captured_key(&sql, outbox);
    } else {
        buffer_add_text(&sql, row->key ? row->key : "NULL");
    }
    put_comparable(mapping, "key", add_cast(mapping, ROLE_KEY, FIELD_TEXT, buffer_text(&sql))->sql);
    buffer_free(&sql);
    return valid;
}

static bool map_headers(struct mapping *mapping, const struct outbox_settings *outbox,
                        const struct catalog_table *table, struct error *error)
{
    const struct place place = {outbox, table, "headers", "pgcrier_headers"};
    bool valid = true;
    for (size_t i = 0; valid && i < outbox->headers.count; i++) {
        char *text = template_of_header(outbox->headers.items[i].value);
        struct buffer sql = {0};
        valid = add_template(&sql, text, &place, NULL, error);
        add(mapping, ROLE_HEADER, FIELD_TEXT, buffer_take(&sql))->name =
            memory_text(outbox->headers.items[i].name);
        free(text);
    }
    return valid;
}

bool fields_map(struct mapping *mapping, const struct outbox_settings *outbox,
                const struct row_sql *row, const struct catalog_table *table, struct error *error)
{
    if (layout_of(outbox)->has_entities)
        add_entity(mapping, table);
    if (outbox_is_typed(outbox) && catalog_column(table, "state"))
        add_cast(mapping, ROLE_DIGEST, FIELD_INTEGER,
                 "hashtextextended(state::text COLLATE \"C\", 0)");
    if (captured_has_envelope(outbox))
        add_envelope(mapping, &outbox->entity);
    if (row->payload)
        add(mapping, ROLE_PAYLOAD, FIELD_TEXT,
            memory_format("pgcrier.bytes((%s\n))", row->payload));
    if (row->headers)
        add_cast(mapping, ROLE_HEADERS, FIELD_JSON, row->headers);
    if (outbox->timed && !layout_of(outbox)->has_entities && row->created_at)
        add_cast(mapping, ROLE_TIMESTAMP, FIELD_TIME, row->created_at);
    if (outbox->debezium.timestamp_column)
        add_cast(mapping, ROLE_RECORD_TIME, FIELD_TIME, "created_at");
    return map_topic(mapping, outbox, row, table, error) &&
           map_key(mapping, outbox, row, table, error) &&
           (layout_of(outbox)->copy_suffix || map_headers(mapping, outbox, table, error));
}
