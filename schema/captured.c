#include "schema/captured.h"

#include "schema/pattern.h"
#include "schema/template.h"

#include <strings.h>

/* Adds the template's placeholders that start with `prefix`, less that. */
static void add_placeholders(const char *text, const char *prefix, struct list *names)
{
    struct template template = {0};
    struct error error;
    bool valid = text && template_parse(&template, text, &error);
    for (size_t i = 0; valid && i < template.count; i++) {
        const char *name = template_name_after(&template.parts[i], prefix);
        if (name && !list_has(names, name))
            list_add(names, name);
    }
    template_free(&template);
}

void captured_template_columns(const char *text, struct list *columns)
{
    add_placeholders(text, TEMPLATE_STATE, columns);
}

void captured_header_parts(const struct outbox_settings *outbox, struct list *columns,
                           struct list *settings)
{
    for (size_t i = 0; i < outbox->headers.count; i++) {
        char *text = template_of_header(outbox->headers.items[i].value);
        add_placeholders(text, TEMPLATE_STATE, columns);
        add_placeholders(text, TEMPLATE_CONTEXT, settings);
        free(text);
    }
}

static bool has_placeholder(const char *text, const char *prefix)
{
    struct list names = {0};
    add_placeholders(text, prefix, &names);
    bool found = names.count > 0;
    list_free(&names);
    return found;
}

bool captured_in_template(const char *text)
{
    return has_placeholder(text, TEMPLATE_STATE);
}

bool captured_has_envelope(const struct outbox_settings *outbox)
{
    return outbox->entity.capture.name && outbox->format == FORMAT_DEBEZIUM;
}

bool captured_share_topics(const struct outbox_settings *outbox)
{
    const struct entity_settings *entity = &outbox->entity;
    struct list names = {0};
    add_placeholders(outbox->topic, "", &names);
    if (list_has(&names, "entity_type"))
        add_placeholders(entity->type, "", &names);
    bool shares = false;
    for (size_t i = 0; i < entity->captures.count; i++) {
        struct table_pattern pattern;
        struct error error;
        if (table_pattern_parse(&pattern, entity->captures.items[i], &error) && !pattern.excepts) {
            bool schemas =
                pattern.any_schema || strcmp(pattern.table.schema, entity->capture.schema) != 0;
            bool tables = pattern.any_name || strcmp(pattern.table.name, entity->capture.name) != 0;
            shares = shares || (schemas && !list_has(&names, "schema")) ||
                     (tables && !list_has(&names, "table"));
        }
        table_pattern_free(&pattern);
    }
    list_free(&names);
    return shares;
}

static bool read_patterns(struct outbox_settings *outbox, struct error *error)
{
    struct entity_settings *entity = &outbox->entity;
    bool valid = true;
    for (size_t i = 0; valid && i < entity->captures.count; i++) {
        struct table_pattern pattern;
        valid = table_pattern_parse(&pattern, entity->captures.items[i], error) &&
                (pattern.excepts || strcmp(pattern.table.sql, outbox->table.sql) != 0 ||
                 error_set(error, ERROR_SETTINGS, "entity.capture names the outbox itself"));
        entity->many = i > 0 || pattern.any_schema || pattern.any_name;
        if (valid && !pattern.excepts && !entity->capture.name)
            table_name_set(&entity->capture, pattern.table.schema, pattern.table.name);
        table_pattern_free(&pattern);
    }
    return valid && (entity->capture.name ||
                     error_set(error, ERROR_SETTINGS,
                               "entity.capture only takes tables away; add a pattern without !"));
}

static bool names_column(const struct list *written, const char *column)
{
    bool found = false;
    for (size_t i = 0; !found && i < written->count; i++) {
        char *name = name_parse_column(written->items[i]);
        found = strcmp(name, column) == 0;
        free(name);
    }
    return found;
}

/* A template may not let out what the state withholds. */
static bool check_published(const struct outbox_settings *outbox, struct error *error)
{
    const struct entity_settings *entity = &outbox->entity;
    struct list columns = {0};
    struct list settings = {0};
    captured_template_columns(outbox->topic, &columns);
    captured_template_columns(outbox->key, &columns);
    captured_header_parts(outbox, &columns, &settings);
    for (size_t i = 0; i < entity->mask.count; i++)
        *APPEND(columns.items, columns.count) = name_parse_column(entity->mask.items[i].name);
    bool valid = true;
    for (size_t i = 0; valid && i < columns.count; i++) {
        const char *column = columns.items[i];
        bool is_masked = i >= columns.count - entity->mask.count;
        if (names_column(&entity->exclude, column))
            valid = error_set(error, ERROR_SETTINGS, "%s names column %s, which is excluded",
                              is_masked ? "entity.mask" : "a template", column);
        else if (!is_masked && entity->include.count && !names_column(&entity->include, column))
            valid =
                error_set(error, ERROR_SETTINGS,
                          "a template names column %s, which entity.include leaves out", column);
    }
    list_free(&columns);
    list_free(&settings);
    return valid;
}

/* Fails unless each placeholder is a captured column, if `of_state`, or else one of `allowed`. */
static bool check_placeholders(const char *text, bool of_state, const char *allowed,
                               const char *rule, struct error *error)
{
    struct list names = {0};
    add_placeholders(text, "", &names);
    bool valid = true;
    for (size_t i = 0; valid && i < names.count; i++) {
        char *word = memory_format(" %s ", names.items[i]);
        valid =
            (of_state && strncmp(names.items[i], TEMPLATE_STATE, strlen(TEMPLATE_STATE)) == 0) ||
            strstr(allowed, word) ||
            error_set(error, ERROR_SETTINGS, "%s, not {%s}", rule, names.items[i]);
        free(word);
    }
    list_free(&names);
    return valid;
}

/* A row's Deleted event has to go where its other events went. */
static bool check_route(const char *text, struct error *error)
{
    if (has_placeholder(text, TEMPLATE_CONTEXT))
        return error_set(error, ERROR_SETTINGS, "only a header can hold {context.name}");
    return !captured_in_template(text) ||
           check_placeholders(text, true, " entity_id entity_type schema table ",
                              "beside {state.column}, a topic or a key may hold {schema}, {table}, "
                              "{entity_type} and {entity_id}",
                              error);
}

static bool check_masks(const struct entity_settings *entity, struct error *error)
{
    for (size_t i = 0; i < entity->mask.count; i++) {
        const struct pair *mask = &entity->mask.items[i];
        bool is_keyed = strcasecmp(mask->value, "hmac") == 0;
        if (!is_keyed && strcasecmp(mask->value, "redact") != 0)
            return error_set(error, ERROR_SETTINGS,
                             "entity.mask.%s: \"%s\" is not one of hmac, redact", mask->name,
                             mask->value);
        if (is_keyed && !entity->mask_key_file)
            return error_set(error, ERROR_SETTINGS, "entity.mask.%s: hmac needs mask_key_file",
                             mask->name);
    }
    return true;
}

static bool add_headers(struct outbox_settings *outbox, struct error *error)
{
    const struct entity_settings *entity = &outbox->entity;
    for (size_t i = 0; i < entity->context.count; i++) {
        const struct pair *context = &entity->context.items[i];
        if (!*context->value || strpbrk(context->value, "{}\"' "))
            return error_set(error, ERROR_SETTINGS,
                             "entity.context.%s: \"%s\" is not a setting's name, such as "
                             "app.traceparent",
                             context->name, context->value);
        if (pairs_get(&outbox->headers, context->name))
            return error_set(error, ERROR_SETTINGS,
                             "header %s is in both headers and entity.context", context->name);
        char *text = memory_format("{" TEMPLATE_CONTEXT "%s}", context->value);
        pairs_set(&outbox->headers, context->name, text);
        free(text);
    }
    if (entity->many && pairs_get(&outbox->headers, CAPTURED_TABLE_HEADER))
        return error_set(error, ERROR_SETTINGS,
                         "header " CAPTURED_TABLE_HEADER " is pgcrier's own");
    if (entity->many)
        pairs_set(&outbox->headers, CAPTURED_TABLE_HEADER, "{schema}.{table}");
    return true;
}

bool captured_complete(struct outbox_settings *outbox, struct error *error)
{
    struct entity_settings *entity = &outbox->entity;
    if (!read_patterns(outbox, error))
        return false;
    if (entity->many && !entity->type)
        entity->type = "{schema}.{table}";
    return check_masks(entity, error) && add_headers(outbox, error) &&
           check_published(outbox, error) && check_route(outbox->topic, error) &&
           check_route(outbox->key, error) &&
           check_placeholders(entity->type, false, " schema table ",
                              "entity.type may hold {schema} and {table}", error);
}
