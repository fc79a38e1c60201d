#include "migrate/capture_spec.h"

#include "runtime/pg/quote.h"
#include "runtime/text.h"
#include "schema/captured.h"
#include "schema/layout.h"
#include "schema/ledger.h"
#include "schema/pattern.h"
#include "schema/template.h"

#include <strings.h>

/* How the rows of a Debezium outbox become those of our copy. */
struct copying {
    const struct outbox_settings *outbox;
    const struct catalog_table *source;
    struct list tracked;
    struct list uses;      /* Of each tracked column: as text, bytes or time. */
    struct pairs copy;     /* A pattern for each column of our copy. */
    struct buffer pattern; /* The one that is being written. */
    struct error *error;
};

static bool copy_column(struct copying *copying, const char *use, const char *name,
                        const char *setting)
{
    buffer_format(&copying->pattern, "%%%zu$s", copying->tracked.count + 1);
    list_add(&copying->uses, use);
    list_add(&copying->tracked, name);
    return catalog_column(copying->source, name) ||
           error_set(copying->error, ERROR_SETTINGS, "%s names column %s, which %s does not have",
                     setting, name, copying->outbox->table.display);
}

static bool copy_written(struct copying *copying, const char *use, const char *written,
                         const char *setting)
{
    char *name = name_parse_column(written);
    bool found = copy_column(copying, use, name, setting);
    free(name);
    return found;
}

static void copy_literal(struct copying *copying, const char *text)
{
    char *literal = quote_literal(text);
    for (const char *at = literal; *at; at++)
        buffer_add(&copying->pattern, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    free(literal);
}

static bool copy_template(struct copying *copying, const char *text, const char *setting)
{
    struct template template;
    bool valid = template_parse(&template, text, copying->error);
    for (size_t i = 0; valid && i < template.count; i++) {
        buffer_add_text(&copying->pattern, i ? " || " : "");
        if (template.parts[i].is_column)
            valid = copy_column(copying, "text", template.parts[i].text, setting);
        else
            copy_literal(copying, template.parts[i].text);
    }
    template_free(&template);
    return valid;
}

/* Makes the pattern that has been written, with SQL around it, that of a column. */
static bool end_column(struct copying *copying, const char *column, const char *before,
                       const char *after)
{
    char *pattern = memory_format("%s%s%s", before, buffer_text(&copying->pattern), after);
    pairs_set(&copying->copy, column, pattern);
    free(pattern);
    copying->pattern.size = 0;
    return true;
}

static bool copy_headers(struct copying *copying)
{
    const struct pairs *headers = &copying->outbox->headers;
    buffer_add_text(&copying->pattern, "'id', ");
    bool valid =
        copy_written(copying, "text", copying->outbox->debezium.id_column, "debezium.id_column");
    for (size_t i = 0; valid && i < headers->count; i++) {
        buffer_add_text(&copying->pattern, ", ");
        copy_literal(copying, headers->items[i].name);
        buffer_add_text(&copying->pattern, ", ");
        char *text = template_of_header(headers->items[i].value);
        valid = copy_template(copying, text, "headers");
        free(text);
    }
    return valid && end_column(copying, "headers", "jsonb_build_object(", ")");
}

/* The id is the first tracked column, which is the one that a snapshot goes by. */
static bool describe_debezium(struct copying *copying)
{
    const struct outbox_settings *outbox = copying->outbox;
    const struct debezium_settings *names = &outbox->debezium;
    bool nulls = names->tombstone_on_empty;
    return copy_headers(copying) && copy_template(copying, outbox->topic, "topic") &&
           end_column(copying, "topic", "", "") &&
           (outbox->key
                ? copy_template(copying, outbox->key, "key")
                : copy_written(copying, "text", names->key_column, "debezium.key_column")) &&
           end_column(copying, "key", "", "") &&
           copy_written(copying, "bytes", names->payload_column, "debezium.payload_column") &&
           end_column(copying, "payload", nulls ? "nullif(" : "", nulls ? ", '')" : "") &&
           (names->timestamp_column ? copy_written(copying, "time", names->timestamp_column,
                                                   "debezium.timestamp_column") &&
                                          end_column(copying, "created_at", "coalesce(", ", now())")
                                    : end_column(copying, "created_at", "now()", ""));
}

/* Frees the list. An empty one is left out, unless it is `needed`. */
static void add_list(struct buffer *json, const char *member, struct list *list, bool needed)
{
    if (!list->count && !needed)
        return;
    buffer_format(json, ", \"%s\": [", member);
    for (size_t i = 0; i < list->count; i++) {
        buffer_add_text(json, i ? ", " : "");
        text_add_json(json, slice_of(list->items[i]));
    }
    buffer_add_char(json, ']');
    list_free(list);
}

/* Frees the pairs. */
static void add_object(struct buffer *json, const char *member, struct pairs *pairs)
{
    char *object = text_json_object(pairs);
    if (pairs->count)
        buffer_format(json, ", \"%s\": %s", member, object);
    free(object);
    pairs_free(pairs);
}

static void add_text(struct buffer *json, const char *member, const char *text)
{
    if (!text)
        return;
    buffer_format(json, ", \"%s\": ", member);
    text_add_json(json, slice_of(text));
}

static void add_flag(struct buffer *json, const char *member, bool is_set)
{
    if (is_set)
        buffer_format(json, ", \"%s\": true", member);
}

static struct list *parse_columns(struct list *columns, const struct list *written)
{
    for (size_t i = 0; i < written->count; i++)
        *APPEND(columns->items, columns->count) = name_parse_column(written->items[i]);
    return columns;
}

static bool add_copy(struct buffer *spec, const struct outbox_settings *outbox,
                     const struct catalog_table *source, struct error *error)
{
    struct copying copying = {.outbox = outbox, .source = source, .error = error};
    bool valid = describe_debezium(&copying);
    add_list(spec, "tracked", &copying.tracked, true);
    add_list(spec, "uses", &copying.uses, true);
    add_list(spec, "exclude", &(struct list){0}, true);
    add_object(spec, "copy", &copying.copy);
    buffer_free(&copying.pattern);
    return valid;
}

static void add_choice(struct buffer *spec, const struct entity_settings *entity)
{
    struct list guarded = {0};
    struct pairs masks = {0};
    for (size_t i = 0; i < entity->mask.count; i++) {
        char *column = name_parse_column(entity->mask.items[i].name);
        *APPEND(guarded.items, guarded.count) = column;
        pairs_set(&masks, column,
                  strcasecmp(entity->mask.items[i].value, "hmac") == 0 ? "hmac" : "redact");
    }
    add_list(spec, "tracked", parse_columns(&(struct list){0}, &entity->key), true);
    add_list(spec, "exclude", parse_columns(&guarded, &entity->exclude), true);
    add_list(spec, "include", parse_columns(&(struct list){0}, &entity->include), false);
    add_object(spec, "mask", &masks);
    add_text(spec, "where", entity->where);
    add_flag(spec, "skip_unchanged", entity->skip_unchanged);
}

static void add_templates(struct buffer *spec, const struct outbox_settings *outbox)
{
    struct list columns = {0};
    struct list settings = {0};
    struct pairs routes = {0};
    captured_template_columns(outbox->topic, &columns);
    captured_template_columns(outbox->key, &columns);
    add_list(spec, "route", &columns, false);
    if (captured_in_template(outbox->topic))
        pairs_set(&routes, "topic", outbox->topic);
    if (captured_in_template(outbox->key))
        pairs_set(&routes, "key", outbox->key);
    add_object(spec, "routes", &routes);
    captured_header_parts(outbox, &columns, &settings);
    add_list(spec, "headers", &columns, false);
    add_list(spec, "context", &settings, false);
    /* A constant is the default of the outbox's column. */
    if (outbox->entity.type && strchr(outbox->entity.type, '{'))
        add_text(spec, "entity_type", outbox->entity.type);
}

char *capture_spec_name(const struct outbox_settings *outbox)
{
    return memory_format("capture_%08x", name_hash(outbox->queue.sql));
}

bool capture_spec_write(struct buffer *spec, const struct outbox_settings *outbox,
                        const struct catalog_table *source, const char *key_id, struct error *error)
{
    const struct entity_settings *entity = &outbox->entity;
    char *name = capture_spec_name(outbox);
    buffer_format(spec,
                  "{\"name\": \"%s\", \"version\": %d, \"old_state\": %s, "
                  "\"truncate\": %s",
                  name, LEDGER_VERSION, entity->old_state ? "true" : "false",
                  entity->on_truncate == ON_TRUNCATE_DELETE ? "true" : "false");
    free(name);
    if (layout_of(outbox)->copy_suffix)
        return add_copy(spec, outbox, source, error);
    add_choice(spec, entity);
    add_templates(spec, outbox);
    add_text(spec, "mask_key", key_id);
    add_flag(spec, "many", entity->many);
    add_flag(spec, "initial", entity->snapshot == SNAPSHOT_INITIAL);
    /* RayTree's consumer drops an event whose correlation id it has seen. */
    add_flag(spec, "uncorrelated", outbox->format == FORMAT_RAYTREE);
    add_flag(spec, "envelope", captured_has_envelope(outbox));
    return true;
}

static void add_pattern(struct buffer *json, const char *text)
{
    struct table_pattern pattern;
    struct error error;
    if (table_pattern_parse(&pattern, text, &error)) {
        buffer_format(json, "%s{\"except\": %s", json->size > 1 ? ", " : "",
                      pattern.excepts ? "true" : "false");
        add_text(json, "schema", pattern.schema_like);
        add_text(json, "name", pattern.name_like);
        add_text(json, "table", pattern.any_schema || pattern.any_name ? NULL : pattern.table.sql);
        buffer_add_char(json, '}');
    }
    table_pattern_free(&pattern);
}

char *capture_spec_patterns(const struct outbox_settings *outbox)
{
    struct buffer json = {0};
    buffer_add_char(&json, '[');
    if (layout_of(outbox)->copy_suffix)
        add_pattern(&json, outbox->table.sql);
    for (size_t i = 0; i < outbox->entity.captures.count; i++)
        add_pattern(&json, outbox->entity.captures.items[i]);
    buffer_add_char(&json, ']');
    return buffer_take(&json);
}
