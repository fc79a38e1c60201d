#include "migrate/capture.h"

#include "migrate/capture_spec.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "runtime/secret.h"
#include "runtime/text.h"
#include "schema/layout.h"
#include "schema/ledger.h"

#include <strings.h>

/* The SQLSTATE with which the server's side refuses a table. */
#define REFUSED "42P16"

struct planning {
    struct plan *plan;
    struct pg_session *session;
    const struct outbox_settings *outbox;
    struct buffer shared; /* The spec of every table, not yet closed. */
    char *settings;       /* The same, closed. */
    char *patterns;
    char *key; /* Of entity.mask. It is NULL if none is used, or once its step is planned. */
    char *key_id;
};

const struct table_name *capture_source(const struct outbox_settings *outbox)
{
    if (layout_of(outbox)->copy_suffix)
        return &outbox->table;
    return outbox->entity.capture.name ? &outbox->entity.capture : NULL;
}

static bool read_key(struct planning *planning, struct error *error)
{
    const struct entity_settings *entity = &planning->outbox->entity;
    bool is_used = false;
    for (size_t i = 0; i < entity->mask.count; i++)
        is_used = is_used || strcasecmp(entity->mask.items[i].value, "hmac") == 0;
    if (!is_used)
        return true;
    planning->key = secret_read(entity->mask_key_file, NULL, error);
    if (!planning->key || !*planning->key ||
        text_utf8_prefix(slice_of(planning->key)) != strlen(planning->key)) {
        if (planning->key)
            error_set(error, ERROR_SETTINGS, "%s is empty, or is not UTF-8 text",
                      entity->mask_key_file);
        error->class = ERROR_SETTINGS;
        error_hint(error, "openssl rand -hex 32 makes a key");
        return error_wrap(error, "mask_key_file");
    }
    PGresult *result = pg_session_query(
        planning->session, error,
        "SELECT left(encode(sha256(convert_to('pgcrier' || $1, 'UTF8')), 'hex'), 16) AS id",
        PG_PARAMETERS(planning->key));
    planning->key_id = result ? memory_text(pg_text(result, 0, "id")) : NULL;
    PQclear(result);
    return planning->key_id != NULL;
}

static void add_key_step(struct planning *planning, bool is_required)
{
    if (!planning->key)
        return;
    struct step *step = plan_add_secret(
        planning->plan,
        memory_format("store the key for the masks of %s", planning->outbox->queue.display),
        memory_format("SELECT pgcrier.capture_store_key('%s', $1)", planning->key_id),
        planning->key, planning->outbox->entity.mask_key_file);
    step->optional = !is_required;
    planning->key = NULL;
}

/* The step of a table that is refused only raises the reason, so that it is reported as any other
 * failure is. */
static struct step *add_capture(struct planning *planning, const struct table_name *source,
                                const char *refusal)
{
    const struct table_name *queue = &planning->outbox->queue;
    char *what = memory_format("capture %s into %s", source->display, queue->display);
    struct buffer text = {0};
    if (refusal) {
        buffer_add_text(&text, "RAISE SQLSTATE '" REFUSED "' USING MESSAGE = ");
        quote_add_literal(&text, refusal);
        return plan_add(planning->plan, what, buffer_take(&text));
    }
    buffer_format(&text, "%s, \"table\": ", buffer_text(&planning->shared));
    text_add_json(&text, slice_of(source->sql));
    buffer_add_char(&text, '}');
    char *restricting = plan_call("pgcrier.restrict_triggers", PG_PARAMETERS(queue->sql));
    char *preparing = plan_call("pgcrier.capture_prepare",
                                PG_PARAMETERS(source->sql, queue->sql, buffer_text(&text)));
    struct step *step = plan_add_prepared(
        planning->plan, source, what, memory_format("%s;\n%s", restricting, preparing),
        plan_call("pgcrier.capture_arm", PG_PARAMETERS(source->sql, queue->sql)));
    free(preparing);
    free(restricting);
    buffer_free(&text);
    return step;
}

static struct step *add_declaration(struct planning *planning)
{
    const struct table_name *queue = &planning->outbox->queue;
    return plan_add(planning->plan,
                    memory_format("record which tables are captured into %s", queue->display),
                    plan_call("pgcrier.capture_declare",
                              PG_PARAMETERS(queue->sql, planning->patterns, planning->settings)));
}

static bool add_due(struct planning *planning, const PGresult *dues, int row, struct error *error)
{
    const struct table_name *queue = &planning->outbox->queue;
    const char *action = pg_text(dues, row, "action");
    bool is_required = pg_bool(dues, row, "is_required");
    if (strcmp(action, "declare") == 0)
        return add_declaration(planning) != NULL;
    struct table_name source = {0};
    if (!table_name_parse(&source, pg_text(dues, row, "table"), error))
        return false;
    struct step *step;
    if (strcmp(action, "forget") == 0) {
        step = plan_add(
            planning->plan,
            memory_format("stop capturing %s into %s", source.display, queue->display),
            plan_call("pgcrier.capture_forget_table", PG_PARAMETERS(queue->sql, source.sql)));
        step->independent = true;
    } else {
        add_key_step(planning, is_required);
        step = add_capture(planning, &source, pg_text(dues, row, "refusal"));
        step->independent = planning->outbox->entity.many;
    }
    step->optional = !is_required;
    table_name_free(&source);
    return true;
}

static bool add_dues(struct planning *planning, struct error *error)
{
    PGresult *dues = pg_session_query(
        planning->session, error,
        "SELECT * FROM pgcrier.capture_dues(to_regclass($1), $2::jsonb, $3::jsonb)",
        PG_PARAMETERS(planning->outbox->queue.sql, planning->patterns, planning->settings));
    bool valid = dues != NULL;
    for (int row = 0; valid && row < PQntuples(dues); row++)
        valid = add_due(planning, dues, row, error);
    if (!valid && error_is(error, REFUSED))
        error->class = ERROR_SETTINGS;
    PQclear(dues);
    return valid;
}

/* For a script that also installs the functions that could be asked. It finds the tables itself. */
static void add_blindly(struct planning *planning)
{
    const struct outbox_settings *outbox = planning->outbox;
    add_key_step(planning, true);
    if (!outbox->entity.many) {
        add_capture(planning, capture_source(outbox), NULL);
        return;
    }
    struct buffer body = {0};
    buffer_add_text(&body, "\nDECLARE\n    outbox regclass := ");
    quote_add_literal(&body, outbox->queue.sql);
    buffer_add_text(&body, ";\n    patterns jsonb := ");
    quote_add_literal(&body, planning->patterns);
    buffer_add_text(&body, ";\n    settings jsonb := ");
    quote_add_literal(&body, planning->settings);
    buffer_add_text(
        &body, ";\n    t record;\nBEGIN\n"
               "    PERFORM pgcrier.capture_check_names(outbox, patterns, settings);\n"
               "    PERFORM pgcrier.restrict_triggers(outbox);\n"
               "    FOR t IN SELECT * FROM pgcrier.capture_matches(patterns, outbox) LOOP\n"
               "        PERFORM pgcrier.capture_prepare(t.\"table\"::regclass, outbox, settings || "
               "jsonb_build_object('table', t.\"table\"));\n"
               "        SET LOCAL lock_timeout = '200ms';\n"
               "        PERFORM pgcrier.capture_arm(t.source, outbox);\n"
               "        COMMIT;\n    END LOOP;\nEND ");
    struct buffer sql = {0};
    buffer_add_text(&sql, "DO ");
    quote_add_dollars(&sql, buffer_text(&body));
    plan_add_concurrent(
        planning->plan, NULL,
        memory_format("capture the tables that match into %s", outbox->queue.display),
        buffer_take(&sql));
    add_declaration(planning);
    buffer_free(&body);
}

/* A capture is removed by taking it out of the settings and dropping its function. */
static bool forget_removed(struct plan *plan, struct pg_session *session,
                           const struct table_name *queue, struct error *error)
{
    PGresult *removed = pg_session_query(
        session, error,
        "SELECT spec ->> 'name' AS name FROM pgcrier.capture WHERE outbox = to_regclass($1) AND "
        "to_regproc('pgcrier.' || (spec ->> 'name')) IS NULL",
        PG_PARAMETERS(queue->sql));
    if (!removed)
        return false;
    for (int row = 0; row < PQntuples(removed); row++)
        plan_add(plan, memory_format("forget the capture into %s", queue->display),
                 plan_call("pgcrier.capture_forget", PG_PARAMETERS(pg_text(removed, row, "name"))))
            ->optional = true;
    PQclear(removed);
    return true;
}

/* pgcrier.capture_refusal() has the full checks, but a dry run may come before it is installed, and
 * the copy of a Debezium outbox is described from the table's columns. */
static bool inspect_source(struct planning *planning, struct catalog_table *source,
                           struct error *error)
{
    const struct list *excluded = &planning->outbox->entity.exclude;
    const struct table_name *name = capture_source(planning->outbox);
    if (!catalog_inspect(source, planning->session, name, error) ||
        !catalog_check_durable(source, name, error))
        return false;
    for (size_t i = 0; i < excluded->count; i++) {
        char *column = name_parse_column(excluded->items[i]);
        if (!catalog_column(source, column))
            plan_warn(planning->plan, "%s has no column %s; it will be excluded if it is added",
                      name->display, column);
        free(column);
    }
    return true;
}

bool capture_plan(struct plan *plan, struct pg_session *session,
                  const struct outbox_settings *outbox, int version, struct error *error)
{
    if (!layout_of(outbox)->copy_suffix && !outbox->entity.capture.name)
        return version != LEDGER_VERSION || !layout_of(outbox)->has_entities ||
               forget_removed(plan, session, &outbox->queue, error);
    struct planning planning = {.plan = plan, .session = session, .outbox = outbox};
    struct catalog_table source = {0};
    bool valid = (outbox->entity.many || inspect_source(&planning, &source, error)) &&
                 read_key(&planning, error) &&
                 capture_spec_write(&planning.shared, outbox, &source, planning.key_id, error);
    planning.settings = memory_format("%s}", buffer_text(&planning.shared));
    planning.patterns = capture_spec_patterns(outbox);
    if (valid && version == LEDGER_VERSION)
        valid = add_dues(&planning, error);
    else if (valid)
        add_blindly(&planning);
    catalog_free(&source);
    buffer_free(&planning.shared);
    free(planning.settings);
    free(planning.patterns);
    free(planning.key);
    free(planning.key_id);
    return valid;
}
