#include "migrate/inspect.h"

#include "migrate/capture.h"
#include "migrate/diff.h"
#include "migrate/feeds.h"
#include "migrate/index_names.h"
#include "migrate/registration.h"
#include "runtime/pg/result.h"
#include "schema/layout.h"
#include "schema/statements.h"

/* Runs `sql` where a type's name means what the user meant: a type beside the table, or in public.
 */
static PGresult *query_near(struct pg_session *session, const struct table_name *table,
                            const char *sql, const char *parameter, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, "SELECT set_config('search_path', quote_ident($1) || ', public', true)",
                   PG_PLAIN);
    pg_bind_text(request, table->schema);
    pg_request_add(request, sql, PG_PLAIN);
    if (parameter)
        pg_bind_text(request, parameter);
    PGresult *result = pg_session_run(session, request, error) ? pg_result_take(request, 1) : NULL;
    pg_request_free(request);
    return result;
}

/* to_regtype() proves that the text is a type's name and nothing else, but drops a modifier such as
 * (12,2); only a result column of that type shows it. */
static bool resolve_type(struct pg_session *session, const struct table_name *table,
                         const char *written, struct pairs *types, struct error *error)
{
    PGresult *named =
        query_near(session, table, "SELECT pg_catalog.to_regtype($1)::oid AS type", written, error);
    PGresult *described = NULL;
    PGresult *spelled = NULL;
    if (named && pg_text(named, 0, "type")) {
        char *sql = memory_format("SELECT NULL::%s\nWHERE false", written);
        described = query_near(session, table, sql, NULL, error);
        free(sql);
    } else if (named || !error_passes(error)) {
        error_set(error, ERROR_SETTINGS, "PostgreSQL knows no type \"%s\"", written);
    }
    if (described) {
        bool domain = PQftype(described, 0) != pg_integer(named, 0, "type");
        char *modifier = memory_format("%d", domain ? -1 : PQfmod(described, 0));
        spelled = pg_session_query(session, error, "SELECT format_type($1::oid, $2::int4) AS type",
                                   PG_PARAMETERS(pg_text(named, 0, "type"), modifier));
        free(modifier);
    }
    bool resolved = spelled != NULL;
    if (resolved)
        pairs_set(types, written, pg_text(spelled, 0, "type"));
    PQclear(spelled);
    PQclear(described);
    PQclear(named);
    return resolved;
}

static bool resolve_types(struct pg_session *session, const struct outbox_settings *outbox,
                          struct pairs *types, struct error *error)
{
    for (size_t i = 0; i < outbox->entity.state.count; i++) {
        const struct pair *state = &outbox->entity.state.items[i];
        if (!pairs_get(types, state->value) &&
            !resolve_type(session, &outbox->queue, state->value, types, error))
            return error_wrap(error, "%s: entity.state.%s", outbox->table.display, state->name);
    }
    return true;
}

/* Frees the model. */
static bool plan_model(struct plan *plan, struct pg_session *session, struct model *model,
                       struct catalog_table *table, struct error *error)
{
    bool valid = catalog_inspect(table, session, model->name, error) &&
                 index_names_inspect(table, session, model, error) &&
                 diff_table(plan, model, table, error);
    model_free(model);
    return valid;
}

static bool plan_outbox(struct plan *plan, struct pg_session *session,
                        const struct outbox_settings *outbox, int version, struct error *error)
{
    struct pairs types = {0};
    struct model model;
    struct catalog_table table = {0};
    bool valid = resolve_types(session, outbox, &types, error);
    if (valid && outbox->entity.source_table.name) {
        model_of_source(&model, outbox, &types);
        valid = plan_model(plan, session, &model, &table, error);
        catalog_free(&table);
    }
    valid = valid && catalog_inspect(&table, session, &outbox->queue, error);
    if (valid) {
        model_of_outbox(&model, outbox, &table, &types);
        valid = index_names_inspect(&table, session, &model, error) &&
                diff_table(plan, &model, &table, error) &&
                registration_plan(plan, session, outbox, &table, version, error);
        model_free(&model);
    }
    if (valid)
        diff_outbox_extras(plan, outbox, &table);
    catalog_free(&table);
    pairs_free(&types);
    return valid && capture_plan(plan, session, outbox, version, error);
}

size_t inspect_first_of_table(const struct declared *declared, size_t index)
{
    const char *table = declared_table(declared, index)->sql;
    size_t first = index < declared->outbox_count ? index : declared->outbox_count;
    while (strcmp(declared_table(declared, first)->sql, table) != 0)
        first++;
    return first;
}

static bool plan_feeds(struct plan *plan, struct pg_session *session,
                       const struct declared *declared, const char *table, int version,
                       struct error *error)
{
    struct declared sharing = {0};
    for (size_t i = 0; i < declared->feed_count; i++)
        if (strcmp(declared->feeds[i].table.sql, table) == 0)
            *APPEND(sharing.feeds, sharing.feed_count) = declared->feeds[i];
    bool valid = feeds_plan(plan, session, &sharing, version, error);
    free(sharing.feeds);
    return valid;
}

bool inspect_declaration(struct plan *plan, struct pg_session *session,
                         const struct declared *declared, size_t index, int version,
                         struct error *error)
{
    if (inspect_first_of_table(declared, index) != index)
        return true;
    size_t before = plan->count;
    bool valid = index < declared->outbox_count
                     ? plan_outbox(plan, session, &declared->outboxes[index], version, error)
                     : plan_feeds(plan, session, declared, declared_table(declared, index)->sql,
                                  version, error);
    if (!valid)
        plan_cut(plan, before);
    plan_defer(plan, before);
    return valid;
}

/* The statements' parameters make them find no row. */
static bool explain(struct pg_session *session, const struct outbox_settings *outbox,
                    const struct statements *statements, bool access, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    const char *const read[] = {"{}", "{}", "0", "0", "0", "{}", "0"};
    pg_request_add(request, "SELECT pgcrier.vet($1::text::regclass, $2)", PG_PLAIN);
    pg_bind_text(request, outbox->queue.sql);
    pg_bind_text(request, access && !layout_only_reads(outbox) ? "UPDATE" : "SELECT");
    pg_request_add(request, statements->narrowed.read, PG_PLAIN);
    for (size_t i = 0; i < COUNT_OF(read); i++)
        pg_bind_text(request, read[i]);
    char *settle = memory_format("EXPLAIN %s", statements->settle_apart);
    pg_request_add(request, settle, PG_PLAIN);
    free(settle);
    pg_bind_text(request, "0");
    pg_bind_text(request, "{}");
    pg_bind_text(request, "{}");
    bool valid = pg_session_run(session, request, error) || (!access && error_is(error, "42501"));
    pg_request_free(request);
    if (error_is(error, "42501"))
        return valid || (!*error->hint &&
                         error_hint(error, "pgcrier migrate --grants ROLE prints what it needs"));
    if (!valid && !error_passes(error))
        error->class = ERROR_SETTINGS;
    /* A table that is locked is no reason to keep the others waiting. */
    return valid || error->class == ERROR_TRANSIENT;
}

bool inspect_statements(struct pg_session *session, const struct outbox_settings *outbox,
                        bool access, struct error *error)
{
    struct catalog_table table;
    struct mapping mapping = {0};
    struct statements statements = {0};
    bool valid = catalog_inspect(&table, session, &outbox->queue, error) &&
                 mapping_build(&mapping, outbox, &table, error) &&
                 (!access || mapping_check_access(outbox, &table, error));
    if (valid) {
        statements_build(&statements, &mapping, (enum after_publish)outbox->after_publish);
        valid = explain(session, outbox, &statements, access, error);
    }
    statements_free(&statements);
    mapping_free(&mapping);
    catalog_free(&table);
    return valid || error_wrap(error, "%s", outbox->queue.display);
}
