#include "migrate/capture.h"

#include "runtime/pg/quote.h"
#include "runtime/text.h"
#include "schema/ledger.h"
#include "schema/template.h"

struct capture {
    const struct outbox_settings *outbox;
    const struct catalog_table *source;
    struct list tracked;
    struct list excluded;
    struct buffer copy;
    struct error *error;
};

const struct table_name *capture_source(const struct outbox_settings *outbox)
{
    if (outbox->layout == LAYOUT_DEBEZIUM)
        return &outbox->table;
    return outbox->entity.capture.name ? &outbox->entity.capture : NULL;
}

static bool add_column(struct capture *capture, struct list *list, const char *name,
                       const char *setting)
{
    list_add(list, name);
    return catalog_column(capture->source, name) ||
           error_set(capture->error, ERROR_SETTINGS, "%s names column %s, which %s does not have",
                     setting, name, capture_source(capture->outbox)->display);
}

static bool add_written_columns(struct capture *capture, struct list *list,
                                const struct list *written, const char *setting)
{
    bool found = true;
    for (size_t i = 0; found && i < written->count; i++) {
        char *name = name_parse_column(written->items[i]);
        found = add_column(capture, list, name, setting);
        free(name);
    }
    return found;
}

/* Whether the key has a value in every row, and a different one. */
static bool identifies_rows(const struct capture *capture)
{
    for (size_t i = 0; i < capture->tracked.count; i++)
        if (!catalog_column(capture->source, capture->tracked.items[i])->not_null)
            return false;
    for (size_t i = 0; i < capture->source->index_count; i++) {
        const struct catalog_index *index = &capture->source->indexes[i];
        bool covered = index->unique && index->valid && !index->predicate && !index->on_partition;
        for (size_t k = 0; k < index->key.count; k++)
            covered = covered && list_has(&capture->tracked, index->key.items[k]);
        if (covered)
            return true;
    }
    return false;
}

static bool describe_entity(struct capture *capture)
{
    const struct entity_settings *entity = &capture->outbox->entity;
    if (!add_written_columns(capture, &capture->tracked, &entity->key, "entity.key") ||
        !add_written_columns(capture, &capture->excluded, &entity->exclude, "entity.exclude"))
        return false;
    for (size_t i = 0; i < capture->source->index_count && entity->key.count == 0; i++) {
        const struct catalog_index *index = &capture->source->indexes[i];
        for (size_t k = 0; index->primary && !index->on_partition && k < index->key.count; k++)
            list_add(&capture->tracked, index->key.items[k]);
    }
    for (size_t i = 0; i < capture->tracked.count; i++)
        if (list_has(&capture->excluded, capture->tracked.items[i]))
            return error_set(
                capture->error, ERROR_SETTINGS,
                "entity.exclude names column %s, which is published as part of the key",
                capture->tracked.items[i]);
    if (identifies_rows(capture))
        return true;
    error_set(capture->error, ERROR_SETTINGS, "%s has no key that identifies its rows",
              entity->capture.display);
    return error_hint(
        capture->error,
        "give it a primary key, or set entity.key to NOT NULL columns with a unique index");
}

/* `around` is SQL with @ where the column goes. */
static bool copy_column(struct capture *capture, const char *around, const char *name,
                        const char *setting)
{
    const char *at = strchr(around, '@');
    buffer_format(&capture->copy, "%.*s%%%zu$s%s", (int)(at - around), around,
                  capture->tracked.count + 1, at + 1);
    return add_column(capture, &capture->tracked, name, setting);
}

static bool copy_written(struct capture *capture, const char *around, const char *written,
                         const char *setting)
{
    char *name = name_parse_column(written);
    bool found = copy_column(capture, around, name, setting);
    free(name);
    return found;
}

static void copy_literal(struct capture *capture, const char *text)
{
    char *literal = quote_literal(text);
    for (const char *at = literal; *at; at++)
        buffer_add(&capture->copy, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    free(literal);
}

static bool copy_template(struct capture *capture, const char *text, const char *setting)
{
    struct template template;
    bool valid = template_parse(&template, text, capture->error);
    for (size_t i = 0; valid && i < template.count; i++) {
        buffer_add_text(&capture->copy, i ? " || " : "");
        if (template.parts[i].is_column)
            valid = copy_column(capture, "@::text", template.parts[i].text, setting);
        else
            copy_literal(capture, template.parts[i].text);
    }
    template_free(&template);
    buffer_add_text(&capture->copy, ", ");
    return valid;
}

/* Topic, key, payload, headers and time. A snapshot goes by the first tracked column. */
static bool describe_debezium(struct capture *capture)
{
    const struct outbox_settings *outbox = capture->outbox;
    const struct debezium_settings *names = &outbox->debezium;
    char *id = name_parse_column(names->id_column);
    bool valid = add_column(capture, &capture->tracked, id, "debezium.id_column");
    free(id);
    valid = valid && copy_template(capture, outbox->topic, "topic") &&
            (outbox->key
                 ? copy_template(capture, outbox->key, "key")
                 : copy_written(capture, "@::text, ", names->key_column, "debezium.key_column")) &&
            copy_written(capture,
                         names->tombstone_on_empty ? "nullif(pgcrier.as_bytea(@), '')"
                                                   : "pgcrier.as_bytea(@)",
                         names->payload_column, "debezium.payload_column");
    buffer_add_text(&capture->copy, ", jsonb_build_object('id', %1$s::text");
    for (size_t i = 0; valid && i < outbox->headers.count; i++) {
        buffer_add_text(&capture->copy, ", ");
        copy_literal(capture, outbox->headers.items[i].name);
        valid = copy_written(capture, ", @::text", outbox->headers.items[i].value, "headers");
    }
    if (names->timestamp_column)
        return valid && copy_written(capture, "), coalesce(pgcrier.as_time(@), now())",
                                     names->timestamp_column, "debezium.timestamp_column");
    buffer_add_text(&capture->copy, "), now()");
    return valid;
}

static void add_json_list(struct buffer *json, const char *member, const struct list *list)
{
    buffer_format(json, ", \"%s\": [", member);
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_text(json, i ? ", " : "");
        text_add_json(json, slice_of(list->items[i]));
    }
    buffer_add_char(json, ']');
}

/* Returns the stamp: a hash of all that the trigger function is made from. */
static char *write_spec(struct capture *capture, const char *name, struct buffer *spec)
{
    const struct entity_settings *entity = &capture->outbox->entity;
    buffer_format(spec, "{\"name\": \"%s\", \"old_state\": %s, \"truncate\": %s", name,
                  entity->old_state ? "true" : "false",
                  entity->on_truncate == ON_TRUNCATE_DELETE ? "true" : "false");
    add_json_list(spec, "tracked", &capture->tracked);
    add_json_list(spec, "exclude", &capture->excluded);
    if (capture->copy.size) {
        buffer_add_text(spec, ", \"copy\": ");
        text_add_json(spec, buffer_slice(&capture->copy));
    }
    struct buffer shape = {0};
    buffer_format(&shape, "%d %u", LEDGER_VERSION, capture->source->oid);
    for (size_t i = 0; i < capture->source->column_count; i++)
        buffer_format(&shape, ",%s %s", capture->source->columns[i].name,
                      capture->source->columns[i].type);
    char *stamp =
        memory_format("%08x-%08x", name_hash(buffer_text(spec)), name_hash(buffer_text(&shape)));
    buffer_free(&shape);
    buffer_format(spec, ", \"stamp\": \"%s\"}", stamp);
    return stamp;
}

static void add_step(struct plan *plan, struct capture *capture)
{
    const struct table_name *source = capture_source(capture->outbox);
    const struct table_name *queue = &capture->outbox->queue;
    char *name = memory_format("capture_%08x", name_hash(queue->sql));
    struct buffer spec = {0};
    char *stamp = write_spec(capture, name, &spec);
    size_t current = 0;
    for (size_t i = 0; i < capture->source->trigger_count; i++) {
        const struct catalog_trigger *trigger = &capture->source->triggers[i];
        current += strstr(trigger->name, name) && strstr(trigger->body, stamp);
        if (strstr(trigger->name, name) && !trigger->enabled)
            plan_warn(plan, "%s: trigger %s is disabled, so changes are not captured",
                      source->display, trigger->name);
    }
    if (current < (capture->copy.size ? 1 : 4)) {

        /* If only the table has changed, the function that is there copes. */
        stamp[strcspn(stamp, "-") + 1] = '\0';
        size_t coping = 0;
        for (size_t i = 0; i < capture->source->trigger_count; i++)
            coping += strstr(capture->source->triggers[i].body, stamp) != NULL;
        plan_add_locking(plan, source,
                         memory_format("capture %s into %s", source->display, queue->display),
                         plan_call("pgcrier.capture_install",
                                   PG_PARAMETERS(source->sql, queue->sql, buffer_text(&spec))))
            ->optional = coping >= (capture->copy.size ? 1 : 4);
    }
    buffer_free(&spec);
    free(stamp);
    free(name);
}

bool capture_diff(struct plan *plan, const struct outbox_settings *outbox,
                  const struct catalog_table *source, struct error *error)
{
    struct capture capture = {.outbox = outbox, .source = source, .error = error};
    bool valid = catalog_check_durable(source, capture_source(outbox), error) &&
                 (outbox->layout == LAYOUT_DEBEZIUM ? describe_debezium(&capture)
                                                    : describe_entity(&capture));
    if (valid)
        add_step(plan, &capture);
    list_free(&capture.tracked);
    list_free(&capture.excluded);
    buffer_free(&capture.copy);
    return valid;
}
