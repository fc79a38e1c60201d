#include "migrate/capture.h"

#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/layout.h"
#include "schema/ledger.h"
#include "schema/template.h"

#include <strings.h>

/* The SQLSTATE with which the server's side refuses a table. */
#define REFUSED "42P16"

struct capture {
    const struct outbox_settings *outbox;
    const struct catalog_table *source;
    struct list tracked;
    struct list uses; /* Of each tracked column of a copy: as text, bytes or time. */
    struct list excluded;
    struct pairs copy;     /* A pattern for each column of our copy of a Debezium outbox. */
    struct buffer pattern; /* The one that is being written. */
    struct error *error;
};

const struct table_name *capture_source(const struct outbox_settings *outbox)
{
    if (layout_of(outbox)->copy_suffix)
        return &outbox->table;
    return outbox->entity.capture.name ? &outbox->entity.capture : NULL;
}

static bool track(struct capture *capture, const char *name, const char *setting)
{
    list_add(&capture->tracked, name);
    return catalog_column(capture->source, name) ||
           error_set(capture->error, ERROR_SETTINGS, "%s names column %s, which %s does not have",
                     setting, name, capture_source(capture->outbox)->display);
}

/* A column may be excluded before it exists, but not by a name that is nearly another's. */
static bool exclude(struct capture *capture, struct plan *plan, const char *name)
{
    const char *table = capture->outbox->entity.capture.display;
    list_add(&capture->excluded, name);
    if (catalog_column(capture->source, name))
        return true;
    for (size_t i = 0; i < capture->source->column_count; i++) {
        const char *other = capture->source->columns[i].name;
        if (strcasecmp(other, name) == 0) {
            error_set(capture->error, ERROR_SETTINGS,
                      "entity.exclude names column %s, but %s spells it %s", name, table, other);
            return error_hint(capture->error, "write a name with capitals in double quotes");
        }
    }
    plan_warn(plan, "%s has no column %s; it will be excluded if it is added", table, name);
    return true;
}

/* Whether the key has a value in every row, and a different one. The server checks this again,
 * and more strictly, but only once our schema and the outbox are there. */
static bool identifies_rows(const struct catalog_table *source, const struct list *key)
{
    for (size_t i = 0; i < key->count; i++)
        if (!catalog_column(source, key->items[i])->not_null)
            return false;
    for (size_t i = 0; i < source->index_count; i++) {
        const struct catalog_index *index = &source->indexes[i];
        bool covered = index->unique && !index->predicate && !index->on_partition &&
                       (key->count || index->primary);
        for (size_t k = 0; key->count && k < index->key.count; k++)
            covered = covered && list_has(key, index->key.items[k]);
        if (covered)
            return true;
    }
    return false;
}

static bool describe_entity(struct capture *capture, struct plan *plan)
{
    const struct entity_settings *entity = &capture->outbox->entity;
    bool valid = true;
    for (size_t i = 0; valid && i < entity->key.count; i++) {
        char *name = name_parse_column(entity->key.items[i]);
        valid = track(capture, name, "entity.key");
        free(name);
    }
    for (size_t i = 0; valid && i < entity->exclude.count; i++) {
        char *name = name_parse_column(entity->exclude.items[i]);
        valid = exclude(capture, plan, name);
        free(name);
    }
    if (!valid || identifies_rows(capture->source, &capture->tracked))
        return valid;
    error_set(capture->error, ERROR_SETTINGS, "%s has no key that identifies its rows",
              entity->capture.display);
    return error_hint(
        capture->error,
        "give it a primary key, or set entity.key to NOT NULL columns with a unique index");
}

static bool copy_column(struct capture *capture, const char *use, const char *name,
                        const char *setting)
{
    buffer_format(&capture->pattern, "%%%zu$s", capture->tracked.count + 1);
    list_add(&capture->uses, use);
    return track(capture, name, setting);
}

static bool copy_written(struct capture *capture, const char *use, const char *written,
                         const char *setting)
{
    char *name = name_parse_column(written);
    bool found = copy_column(capture, use, name, setting);
    free(name);
    return found;
}

static void copy_literal(struct capture *capture, const char *text)
{
    char *literal = quote_literal(text);
    for (const char *at = literal; *at; at++)
        buffer_add(&capture->pattern, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    free(literal);
}

static bool copy_template(struct capture *capture, const char *text, const char *setting)
{
    struct template template;
    bool valid = template_parse(&template, text, capture->error);
    for (size_t i = 0; valid && i < template.count; i++) {
        buffer_add_text(&capture->pattern, i ? " || " : "");
        if (template.parts[i].is_column)
            valid = copy_column(capture, "text", template.parts[i].text, setting);
        else
            copy_literal(capture, template.parts[i].text);
    }
    template_free(&template);
    return valid;
}

/* Makes the pattern that has been written, with SQL around it, that of a column. */
static bool end_column(struct capture *capture, const char *column, const char *before,
                       const char *after)
{
    char *pattern = memory_format("%s%s%s", before, buffer_text(&capture->pattern), after);
    pairs_set(&capture->copy, column, pattern);
    free(pattern);
    capture->pattern.size = 0;
    return true;
}

static bool copy_headers(struct capture *capture)
{
    const struct pairs *headers = &capture->outbox->headers;
    buffer_add_text(&capture->pattern, "'id', ");
    bool valid =
        copy_written(capture, "text", capture->outbox->debezium.id_column, "debezium.id_column");
    for (size_t i = 0; valid && i < headers->count; i++) {
        buffer_add_text(&capture->pattern, ", ");
        copy_literal(capture, headers->items[i].name);
        buffer_add_text(&capture->pattern, ", ");
        valid = copy_written(capture, "text", headers->items[i].value, "headers");
    }
    return valid && end_column(capture, "headers", "jsonb_build_object(", ")");
}

/* The id is the first tracked column, which is the one that a snapshot goes by. */
static bool describe_debezium(struct capture *capture)
{
    const struct outbox_settings *outbox = capture->outbox;
    const struct debezium_settings *names = &outbox->debezium;
    bool nulls = names->tombstone_on_empty;
    return copy_headers(capture) && copy_template(capture, outbox->topic, "topic") &&
           end_column(capture, "topic", "", "") &&
           (outbox->key
                ? copy_template(capture, outbox->key, "key")
                : copy_written(capture, "text", names->key_column, "debezium.key_column")) &&
           end_column(capture, "key", "", "") &&
           copy_written(capture, "bytes", names->payload_column, "debezium.payload_column") &&
           end_column(capture, "payload", nulls ? "nullif(" : "", nulls ? ", '')" : "") &&
           (names->timestamp_column ? copy_written(capture, "time", names->timestamp_column,
                                                   "debezium.timestamp_column") &&
                                          end_column(capture, "created_at", "coalesce(", ", now())")
                                    : end_column(capture, "created_at", "now()", ""));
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

static char *write_spec(const struct capture *capture)
{
    const struct entity_settings *entity = &capture->outbox->entity;
    struct buffer spec = {0};
    buffer_format(&spec,
                  "{\"name\": \"capture_%08x\", \"version\": %d, \"old_state\": %s, "
                  "\"truncate\": %s, \"table\": ",
                  name_hash(capture->outbox->queue.sql), LEDGER_VERSION,
                  entity->old_state ? "true" : "false",
                  entity->on_truncate == ON_TRUNCATE_DELETE ? "true" : "false");
    text_add_json(&spec, slice_of(capture_source(capture->outbox)->sql));
    add_json_list(&spec, "tracked", &capture->tracked);
    add_json_list(&spec, "exclude", &capture->excluded);
    if (capture->copy.count) {
        char *copy = text_json_object(&capture->copy);
        buffer_format(&spec, ", \"copy\": %s", copy);
        add_json_list(&spec, "uses", &capture->uses);
        free(copy);
    }
    buffer_add_char(&spec, '}');
    return buffer_take(&spec);
}

static bool add_step(struct plan *plan, struct pg_session *session, const struct capture *capture,
                     int version)
{
    const struct table_name *source = capture_source(capture->outbox);
    const struct table_name *queue = &capture->outbox->queue;
    char *spec = write_spec(capture);
    PGresult *asked = NULL;
    bool valid =
        version != LEDGER_VERSION ||
        (asked = pg_session_query(
             session, capture->error,
             "SELECT pgcrier.capture_due(to_regclass($1), to_regclass($2), $3::jsonb) AS due",
             PG_PARAMETERS(source->sql, queue->sql, spec)));
    const char *due = asked ? pg_text(asked, 0, "due") : "required";
    if (valid && due)
        plan_add_prepared(
            plan, source, memory_format("capture %s into %s", source->display, queue->display),
            plan_call("pgcrier.capture_prepare", PG_PARAMETERS(source->sql, queue->sql, spec)),
            plan_call("pgcrier.capture_arm", PG_PARAMETERS(queue->sql)))
            ->optional = strcmp(due, "optional") == 0;
    if (!valid && error_is(capture->error, REFUSED))
        capture->error->class = ERROR_SETTINGS;
    PQclear(asked);
    free(spec);
    return valid;
}

/* A capture is removed by taking it out of the settings and dropping its function. */
static bool forget_removed(struct plan *plan, struct pg_session *session,
                           const struct table_name *queue, struct error *error)
{
    PGresult *removed =
        pg_session_query(session, error,
                         "SELECT FROM pgcrier.capture WHERE outbox = to_regclass($1) AND "
                         "to_regproc('pgcrier.' || (spec ->> 'name')) IS NULL",
                         PG_PARAMETERS(queue->sql));
    if (!removed)
        return false;
    if (PQntuples(removed)) {
        struct buffer sql = {0};
        buffer_add_text(&sql, "DELETE FROM pgcrier.capture WHERE outbox = to_regclass(");
        quote_add_literal(&sql, queue->sql);
        buffer_add_char(&sql, ')');
        plan_add(plan, memory_format("forget the capture into %s", queue->display),
                 buffer_take(&sql))
            ->optional = true;
    }
    PQclear(removed);
    return true;
}

bool capture_plan(struct plan *plan, struct pg_session *session,
                  const struct outbox_settings *outbox, int version, struct error *error)
{
    if (!layout_of(outbox)->copy_suffix && !outbox->entity.capture.name)
        return version != LEDGER_VERSION || !layout_of(outbox)->has_entities ||
               forget_removed(plan, session, &outbox->queue, error);
    const struct table_name *name = capture_source(outbox);
    struct catalog_table source = {0};
    struct capture capture = {.outbox = outbox, .source = &source, .error = error};
    bool valid = catalog_inspect(&source, session, name, error) &&
                 catalog_check_durable(&source, name, error) &&
                 (layout_of(outbox)->copy_suffix ? describe_debezium(&capture)
                                                 : describe_entity(&capture, plan)) &&
                 add_step(plan, session, &capture, version);
    list_free(&capture.tracked);
    list_free(&capture.uses);
    list_free(&capture.excluded);
    pairs_free(&capture.copy);
    buffer_free(&capture.pattern);
    catalog_free(&source);
    return valid;
}
