#include "migrate/registration.h"

#include "migrate/diff.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/ledger.h"
#include "schema/mapping.h"
#include "schema/sql.h"

/* Only the sidecar writes rows, and it uses its own mapping. */
static char *stored_form(const struct mapping *mapping)
{
    static const char *const UNSTORED[] = {"mark", "scrubbed", "expires"};
    const struct list unstored = {(char **)UNSTORED, COUNT_OF(UNSTORED)};
    struct pairs stored = {0};
    for (size_t i = 0; i < mapping->sql.count; i++)
        if (!list_has(&unstored, mapping->sql.items[i].name))
            pairs_set(&stored, mapping->sql.items[i].name, mapping->sql.items[i].value);
    char *json = text_json_object(&stored);
    pairs_free(&stored);
    return json;
}

/* Whether the table starts with the very columns that pgcrier would have given it. */
static bool has_our_shape(const struct outbox_settings *outbox, const struct catalog_table *table)
{
    struct outbox_settings as_made = *outbox;
    as_made.progress = PROGRESS_AUTO;
    struct model model;
    model_of_layout(&model, &as_made, table);
    bool same = model.ours && table->kind == 'r' && table->column_count >= model.column_count;
    for (size_t i = 0; same && i < model.column_count; i++)
        same = strcmp(model.columns[i].name, table->columns[i].name) == 0 &&
               model.columns[i].not_null == table->columns[i].not_null &&
               model.columns[i].identity == table->columns[i].always_identity;
    model_free(&model);
    return same;
}

bool registration_plan(struct plan *plan, struct pg_session *session,
                       const struct outbox_settings *outbox, const struct catalog_table *table,
                       int version, struct error *error)
{
    struct mapping mapping;
    bool valid = mapping_build(&mapping, outbox, table, error) ||
                 error_wrap(error, "%s", outbox->queue.display);
    char *json = valid ? stored_form(&mapping) : NULL;
    PGresult *found = NULL;
    if (valid && version == LEDGER_VERSION && table->oid)
        valid = (found = pg_session_query(session, error, sql_catalog_registration,
                                          PG_PARAMETERS(outbox->queue.sql, json)));
    bool known = PQntuples(found) > 0;
    if (valid && !(known && pg_bool(found, 0, "current"))) {
        /* pgcrier creates a table tuned, and tunes any other only after this step. So the table
         * itself shows who made it, also after a crash, or a dump that left our rows behind. */
        bool made = diff_is_tuned(table) && has_our_shape(outbox, table);
        plan_add(plan, memory_format("register %s as an outbox", outbox->queue.display),
                 plan_call("pgcrier.register",
                           PG_PARAMETERS(outbox->queue.sql, json, made ? "true" : "false")))
            ->optional = known && pg_bool(found, 0, "usable");
    }
    PQclear(found);
    free(json);
    mapping_free(&mapping);
    return valid;
}

bool registration_review(struct plan *plan, struct pg_session *session,
                         const struct outbox_settings *outbox, struct error *error)
{
    struct catalog_table table;
    bool valid = catalog_inspect(&table, session, &outbox->queue, error) &&
                 registration_plan(plan, session, outbox, &table, LEDGER_VERSION, error);
    catalog_free(&table);
    return valid;
}

bool registration_check_name(struct pg_session *session, const struct table_name *table,
                             struct error *error)
{
    PGresult *renamed =
        pg_session_query(session, error, sql_catalog_renamed, PG_PARAMETERS(table->sql));
    bool fine = renamed && PQntuples(renamed) == 0;
    if (renamed && !fine) {
        error_set(error, ERROR_FATAL, "table %s has been renamed to %s", table->display,
                  pg_text(renamed, 0, "name"));
        error_hint(
            error,
            "declare it by that name, or rename it back; pgcrier migrate would make a new one");
    }
    PQclear(renamed);
    return fine;
}
