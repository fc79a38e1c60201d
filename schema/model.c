#include "schema/model.h"

#include "runtime/pg/quote.h"

#define TIMESTAMPTZ "timestamp with time zone"

struct column {
    const char *name;
    const char *type; /* as the server spells it */
    const char *default_sql;
    bool not_null;
    enum column_need need;
};

static const char IDENTITY[] = "GENERATED ALWAYS AS IDENTITY PRIMARY KEY";
static const char RANDOM[] = "gen_random_uuid()";

static void add(struct model *model, struct column column)
{
    *APPEND(model->columns, model->column_count) = (struct model_column){
        .name = memory_text(column.name),
        .type = memory_text(column.type),
        .default_sql = memory_text(column.default_sql),
        .not_null = column.not_null,
        .identity = column.default_sql == IDENTITY,
        .rewrites = column.default_sql == RANDOM,
        .need = column.need,
    };
}

static void add_all(struct model *model, const struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add(model, columns[i]);
}

char *model_state_column(const char *written)
{
    char *name = name_parse_column(written);
    char *column = memory_format("state_%s", name);
    free(name);
    return column;
}

static void add_entity_columns(struct model *model, const struct outbox_settings *outbox,
                               const struct pairs *types)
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
    add_all(model, columns, COUNT_OF(columns));
    free(entity_type);
    free(stem);
    if (entity->capture.name)
        add(model, (struct column){"state", "json", NULL, false, COLUMN_REQUIRED});
    if (entity->old_state)
        add(model, (struct column){"old_state", "json", NULL, false, COLUMN_REQUIRED});
    for (size_t i = 0; i < entity->state.count; i++) {
        char *name = model_state_column(entity->state.items[i].name);
        const char *type = pairs_get(types, entity->state.items[i].value);
        add(model, (struct column){name, type, NULL, false, COLUMN_REQUIRED});
        free(name);
    }
}

static void add_events_columns(struct model *model, const char *payload_type)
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
    add_all(model, columns, COUNT_OF(columns));
}

/* The server respells a user's expressions, so the name records what the index was made from. */
static void add_custom_index(struct model *model, const struct row_sql *custom)
{
    struct model_index *index = APPEND(model->indexes, model->index_count);
    char *id = name_parse_column(custom->id);
    index->columns = quote_name(id);
    free(id);
    if (!custom->pending)
        return;
    index->predicate = memory_format("(%s\n)", custom->pending);
    index->name_suffix = memory_format("_pending_%08x", name_hash(custom->pending));
}

void model_of_outbox(struct model *model, const struct outbox_settings *outbox,
                     const struct pairs *types)
{
    static const char *const PURPOSES[] = {
        [LAYOUT_ENTITY] = "an outbox of layout entity",
        [LAYOUT_EVENTS] = "an outbox of layout events",
        [LAYOUT_DEBEZIUM] = "the copy of a Debezium outbox",
        [LAYOUT_CUSTOM] = "an outbox of layout custom",
    };
    *model = (struct model){.name = &outbox->queue,
                            .purpose = PURPOSES[outbox->layout],
                            .ours = outbox->layout != LAYOUT_CUSTOM};
    if (outbox->layout == LAYOUT_CUSTOM) {
        add_custom_index(model, &outbox->custom);
        return;
    }
    if (outbox->layout == LAYOUT_ENTITY)
        add_entity_columns(model, outbox, types);
    else
        add_events_columns(model, outbox->layout == LAYOUT_EVENTS
                                      ? PAYLOAD_TYPE_NAMES[outbox->payload_type]
                                      : "bytea");
    /* The only index besides the primary key: each further one slows settling by a tenth. */
    *APPEND(model->indexes, model->index_count) = (struct model_index){
        .columns = quote_name("id"), .predicate = memory_text("(NOT published)")};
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
    add_all(model, COLUMNS, COUNT_OF(COLUMNS));
    struct buffer key = {0};
    for (size_t i = 0; i < entity->key.count; i++) {
        char *name = model_state_column(entity->key.items[i]);
        const char *type = pairs_get(types, pairs_get(&entity->state, entity->key.items[i]));
        add(model, (struct column){name, type, NULL, true, COLUMN_REQUIRED});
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
    free(model->columns);
    free(model->indexes);
    *model = (struct model){0};
}
