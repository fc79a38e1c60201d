#include "cli/check/findings.h"

#include "migrate/inspect.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "schema/layout.h"
#include "schema/statements.h"
#include "schema/template.h"

static void check_triggers(struct findings *findings, const struct table_name *name,
                           const struct catalog_table *table)
{
    for (const struct catalog_trigger *trigger = table->triggers;
         trigger < table->triggers + table->trigger_count; trigger++) {
        char *quoted = quote_name(trigger->name);
        bool ours = strcmp(trigger->name, DOORBELL_TRIGGER) == 0;
        char *fix =
            ours ? memory_format("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s", name->display, quoted)
                 : memory_format("DROP TRIGGER %s ON %s", quoted, name->display);
        if (ours && !trigger->enabled)
            findings_add(findings, GRADE_WARNING, name->display, fix,
                         "the doorbell is disabled, so the outbox is polled");
        else if (trigger->enabled && strncmp(trigger->name, "pgcrier_", strlen("pgcrier_")) != 0 &&
                 strcasestr(trigger->body, "notify"))
            findings_add(
                findings, GRADE_FAILED, name->display, fix,
                "trigger %s sends NOTIFY, which makes the application's commits take turns",
                trigger->name);
        free(fix);
        free(quoted);
    }
}

static void check_retention(struct findings *findings, const struct outbox_settings *outbox,
                            const struct mapping *mapping)
{
    if (outbox->retention_is_set || outbox->after_publish == AFTER_PUBLISH_DELETE ||
        layout_leaves_rows(outbox))
        return;
    char *sql = template_fill("SELECT {expires} AS expires", &mapping->sql);
    struct error error;
    PGresult *result = pg_session_query(findings->invocation->session, &error, sql, 0, NULL);
    if (result && !pg_bool(result, 0, "expires"))
        findings_add(findings, GRADE_WARNING, outbox->queue.display,
                     "set retention to a time, or to forever",
                     "pgcrier did not make it, so its delivered rows are kept");
    PQclear(result);
    free(sql);
}

static void check_extras(struct findings *findings, const struct outbox_settings *outbox,
                         const struct catalog_table *table, const struct mapping *mapping)
{
    const char *name = outbox->queue.display;
    const char *fix = "run what pgcrier migrate --grants ROLE prints";
    if (!table->may_delete && outbox->retention_ms != DURATION_FOREVER &&
        (outbox->retention_is_set || !layout_leaves_rows(outbox)))
        findings_add(findings, GRADE_FAILED, name, fix,
                     "the role lacks DELETE, which retention and discarding need");
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].always_identity && !table->columns[i].sequence_readable)
            findings_add(
                findings, GRADE_WARNING, name, fix,
                "the role cannot read sequence %s, so long transactions slow publishing down",
                table->columns[i].sequence);
    if (mapping->fixed_topic)
        return;
    const struct outbox_settings *first = findings->invocation->settings->declared.outboxes;
    struct list *needed =
        outbox->sink == SINK_KAFKA ? &findings->topics : &findings->sink_topics[outbox - first];
    char *sql = template_fill(
        "SELECT DISTINCT topic FROM (SELECT topic FROM {spans} AS s(pgcrier_first, pgcrier_last), "
        "LATERAL (SELECT {topic} AS topic FROM {table} WHERE {pending} AND {id} BETWEEN "
        "pgcrier_first AND pgcrier_last ORDER BY {id} LIMIT 10000) r LIMIT 10000) r LIMIT 100",
        &mapping->sql);
    struct error error;
    PGresult *topics = pg_session_query(findings->invocation->session, &error, sql, 0, NULL);
    for (int row = 0; row < PQntuples(topics); row++)
        if (SINK_RULES[outbox->sink].allows_topic(pg_value(topics, row, 0)) &&
            !list_has(needed, PQgetvalue(topics, row, 0)))
            list_add(needed, PQgetvalue(topics, row, 0));
    PQclear(topics);
    free(sql);
}

void check_outbox(struct findings *findings, const struct outbox_settings *outbox, bool migrated)
{
    struct pg_session *session = findings->invocation->session;
    struct catalog_table table;
    struct mapping mapping = {0};
    struct error error = {0};
    bool fine = catalog_inspect(&table, session, &outbox->queue, &error);
    if (fine && migrated)
        fine = inspect_statements(session, outbox, true, &error) &&
               mapping_build(&mapping, outbox, &table, &error);
    if (!fine) {
        findings_fail(findings, outbox->queue.display, &error, "mend the settings or the table");
    } else if (migrated) {
        findings_add(findings, GRADE_OK, outbox->queue.display, NULL,
                     "its grants, row security and sequence allow publishing");
        check_extras(findings, outbox, &table, &mapping);
        check_retention(findings, outbox, &mapping);
    }
    check_triggers(findings, &outbox->queue, &table);
    mapping_free(&mapping);
    catalog_free(&table);
}
