#include "schema/model.h"

#include "runtime/pg/quote.h"
#include "schema/captured.h"
#include "schema/layout.h"
#include "schema/template.h"

const char MODEL_COUNTER[] = "GENERATED ALWAYS AS IDENTITY";

static const char IDENTITY[] = "GENERATED ALWAYS AS IDENTITY PRIMARY KEY";
static const char RANDOM[] = "gen_random_uuid()";

void model_add(struct model *model, struct column column)
{
    *APPEND(model->columns, model->column_count) = (struct model_column){
        .name = memory_text(column.name),
        .type = memory_text(column.type),
        .default_sql = memory_text(column.default_sql),
        .not_null = column.not_null,
        .identity = column.default_sql == IDENTITY || column.default_sql == MODEL_COUNTER,
        .rewrites = column.default_sql == RANDOM,
        .need = column.need,
    };
}

void model_add_all(struct model *model, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        model_add(model, columns[i]);
}

static void add_layout_columns(struct model *model, const struct column *columns, size_t count,
                               bool marked)
{
    for (size_t i = 0; i < count; i++)
        if (marked || strncmp(columns[i].name, "published", strlen("published")) != 0)
            model_add(model, columns[i]);
}

char *model_state_column(const char *written)
{
    char *name = name_parse_column(written);
    char *column = memory_format("state_%s", name);
    free(name);
    return column;
}

static void add_entity_columns(struct model *model, const struct outbox_settings *outbox,
                               bool marked)
{
    const struct entity_settings *entity = &outbox->entity;
    char *stem = outbox_stem(outbox);
    char *entity_type = quote_literal(entity->type ? entity->type : stem);
    const struct column columns[] = {
        {"id", "bigint", IDENTITY, true, COLUMN_ESSENTIAL},
        {"entity_id", "text", NULL, true, COLUMN_ESSENTIAL},
        {"change_type", "character varying(10)", NULL, true, COLUMN_ESSENTIAL},
        {"timestamp", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
        {"published", "boolean", "false", true, COLUMN_REQUIRED},
        {"version", "integer", "1", true, COLUMN_REQUIRED},
        {"correlation_id", "uuid", RANDOM, true, COLUMN_REQUIRED},
        {"entity_type", "text", entity_type, true, COLUMN_REQUIRED},
        {"event_id", "uuid", RANDOM, true, COLUMN_OPTIONAL},
        {"published_at", TIMESTAMPTZ, NULL, false, COLUMN_OPTIONAL},
    };
    add_layout_columns(model, columns, COUNT_OF(columns), marked);
    free(entity_type);
    free(stem);
}

static void add_state_columns(struct model *model, const struct entity_settings *entity,
                              const struct pairs *types)
{
    if (entity->capture.name) {
        model_add(model, (struct column){"state", "json", NULL, false, COLUMN_REQUIRED});
        model_add(model, (struct column){"pgcrier_types", "text", NULL, false, COLUMN_REQUIRED});
        model_add(model, (struct column){"pgcrier_shape", "bigint", NULL, false, COLUMN_REQUIRED});
        model_add(model, (struct column){"pgcrier_text", "json", NULL, false, COLUMN_REQUIRED});
        model_add(model, (struct column){"pgcrier_schema", "text", NULL, false, COLUMN_REQUIRED});
        model_add(model, (struct column){"pgcrier_table", "text", NULL, false, COLUMN_REQUIRED});
    }
    if (entity->old_state)
        model_add(model, (struct column){"old_state", "json", NULL, false, COLUMN_REQUIRED});
    for (size_t i = 0; i < entity->state.count; i++) {
        char *name = model_state_column(entity->state.items[i].name);
        const char *type = pairs_get(types, entity->state.items[i].value);
        model_add(model, (struct column){name, type, NULL, false, COLUMN_REQUIRED});
        free(name);
    }
}

static void add_events_columns(struct model *model, const char *payload_type, bool marked)
{
    const struct column columns[] = {
        {"id", "bigint", IDENTITY, true, COLUMN_ESSENTIAL},
        {"event_id", "uuid", RANDOM, true, COLUMN_REQUIRED},
        {"topic", "text", NULL, false, COLUMN_REQUIRED},
        {"key", "text", NULL, false, COLUMN_REQUIRED},
        {"payload", payload_type, NULL, false, COLUMN_ESSENTIAL},
        {"headers", "jsonb", NULL, false, COLUMN_REQUIRED},
        {"created_at", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
        {"published", "boolean", "false", true, COLUMN_REQUIRED},
        {"published_at", TIMESTAMPTZ, NULL, false, COLUMN_REQUIRED},
    };
    add_layout_columns(model, columns, COUNT_OF(columns), marked);
}

void model_add_index(struct model *model, char *columns, char *predicate)
{
    struct model_index *index = APPEND(model->indexes, model->index_count);
    index->columns = columns;
    if (!predicate)
        return;
    /* The server respells expressions, so the name records what the index was made from. */
    index->predicate = memory_format("(%s\n)", predicate);
    index->name_suffix = memory_format("_%08x_%08x", name_hash(columns), name_hash(predicate));
    free(predicate);
}

static void model_of_custom(struct model *model, const struct outbox_settings *outbox,
                            const struct catalog_table *table)
{
    const struct row_sql *row = &outbox->custom;
    char *id = layout_id_column(outbox, table);
    model->has_positions = strcmp(id, POSITION_COLUMN) == 0;
    model->created_at = row->created_at;
    if (row->pending)
        model_add_index(model, quote_name(id), memory_text(row->pending));
    if ((!row->pending || model->has_positions) && !catalog_has_index_on(table, id))
        model_add_index(model, quote_name(id), NULL);
    free(id);
}

void model_of_layout(struct model *model, const struct outbox_settings *outbox,
                     const struct catalog_table *table)
{
    bool marked = !layout_has_receipts(outbox, table);
    const struct layout_spec *layout = layout_of(outbox);
    *model = (struct model){.name = &outbox->queue,
                            .purpose = layout->purpose,
                            .ours = layout->row != NULL,
                            .is_queue = true};
    if (!layout->row) {
        model_of_custom(model, outbox, table);
        return;
    }
    if (layout->has_entities)
        add_entity_columns(model, outbox, marked);
    else
        add_events_columns(model,
                           layout->payload_type ? layout->payload_type
                                                : PAYLOAD_TYPE_NAMES[outbox->payload_type],
                           marked);
    if (!marked)
        return;
    /* The only index besides the primary key: each further one slows settling by a tenth. */
    *APPEND(model->indexes, model->index_count) = (struct model_index){
        .columns = quote_name("id"), .predicate = memory_text("(NOT published)")};
}

/* The columns that only some settings of a capture fill. */
static void add_capture_columns(struct model *model, const struct outbox_settings *outbox)
{
    struct list in_headers = {0};
    captured_header_parts(outbox, &in_headers, &in_headers);
    bool is_routed = captured_in_template(outbox->topic) || captured_in_template(outbox->key);
    bool has_envelope = captured_has_envelope(outbox);
    const struct {
        const char *name, *type;
        bool is_used;
    } columns[] = {
        {"pgcrier_route", "jsonb", is_routed},
        {"pgcrier_headers", "jsonb", in_headers.count > 0},
        {"pgcrier_details", "text", has_envelope},
        {"pgcrier_transaction", "bigint", has_envelope},
        {"pgcrier_snapshot", "boolean", has_envelope},
        {"pgcrier_other_id", "text", has_envelope},
    };
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        list_add(&model->used, columns[i].name);
        if (columns[i].is_used)
            model_add(model, (struct column){columns[i].name, columns[i].type, NULL, false,
                                             COLUMN_REQUIRED});
    }
    list_free(&in_headers);
}

static void use_template(struct model *model, const char *text)
{
    struct template template = {0};
    struct error error;
    if (text && template_parse(&template, text, &error))
        for (size_t i = 0; i < template.count; i++)
            if (template.parts[i].is_column)
                list_add(&model->used, template.parts[i].text);
    template_free(&template);
}

void model_of_outbox(struct model *model, const struct outbox_settings *outbox,
                     const struct catalog_table *table, const struct pairs *types)
{
    model_of_layout(model, outbox, table);
    add_state_columns(model, &outbox->entity, types);
    if (outbox->entity.capture.name)
        add_capture_columns(model, outbox);
    use_template(model, outbox->topic);
    use_template(model, outbox->key);
    for (size_t i = 0; i < outbox->headers.count; i++) {
        char *text = template_of_header(outbox->headers.items[i].value);
        use_template(model, text);
        free(text);
    }
}

void model_of_source(struct model *model, const struct outbox_settings *outbox,
                     const struct pairs *types)
{
    static const struct column COLUMNS[] = {
        {"id", "bigint", IDENTITY, true, COLUMN_ESSENTIAL},
        {"created_at", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
        {"updated_at", TIMESTAMPTZ, "now()", true, COLUMN_REQUIRED},
        {"version", "integer", "1", true, COLUMN_REQUIRED},
    };
    const struct entity_settings *entity = &outbox->entity;
    *model =
        (struct model){.name = &entity->source_table, .purpose = "a source table", .ours = true};
    model_add_all(model, COLUMNS, COUNT_OF(COLUMNS));
    struct buffer key = {0};
    for (size_t i = 0; i < entity->key.count; i++) {
        char *name = model_state_column(entity->key.items[i]);
        const char *type = pairs_get(types, pairs_get(&entity->state, entity->key.items[i]));
        model_add(model, (struct column){name, type, NULL, true, COLUMN_REQUIRED});
        buffer_separate(&key, ", ");
        quote_add_name(&key, name);
        free(name);
    }
    *APPEND(model->indexes, model->index_count) =
        (struct model_index){.columns = buffer_take(&key), .unique = true};
}

const struct model_column *model_column(const struct model *model, const char *name)
{
    for (size_t i = 0; i < model->column_count; i++)
        if (strcmp(model->columns[i].name, name) == 0)
            return &model->columns[i];
    return NULL;
}

void model_free(struct model *model)
{
    for (size_t i = 0; i < model->column_count; i++) {
        free(model->columns[i].name);
        free(model->columns[i].type);
        free(model->columns[i].default_sql);
    }
    for (size_t i = 0; i < model->index_count; i++) {
        free(model->indexes[i].columns);
        free(model->indexes[i].predicate);
        free(model->indexes[i].name_suffix);
    }
    list_free(&model->used);
    free(model->columns);
    free(model->indexes);
    *model = (struct model){0};
}
