#include "migrate/feeds.h"

#include "migrate/diff.h"
#include "migrate/inbox_source.h"
#include "migrate/index_names.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/ledger.h"

#include <stdlib.h>

/* What is left of a mirror that has been dropped would make a new one pass over the topic. */
static void plan_emptying(struct plan *plan, const struct table_name *table)
{
    char *name = quote_literal(table->sql);
    plan_add(plan, memory_format("empty %s, whose mirror is gone", table->display),
             memory_format("PERFORM pgcrier.feed_guard(ARRAY[%s::regclass]);\nDELETE FROM %s", name,
                           table->sql));
    free(name);
}

/* Makes the step that creates `table` also open it to the roles that may use `model`. */
static void share_grants(struct step *step, const struct table_name *model,
                         const struct table_name *table)
{
    char *from = quote_literal(model->sql);
    char *to = quote_literal(table->sql);
    list_remove(&step->statements, "COMMIT");
    *APPEND(step->statements.items, step->statements.count) =
        memory_format("SELECT pgcrier.mirror_share(%s, %s)", from, to);
    list_add(&step->statements, "COMMIT");
    free(from);
    free(to);
}

static bool plan_tables(struct plan *plan, struct pg_session *session,
                        const struct feed_settings *feed, struct error *error)
{
    struct catalog_table tables[FEED_RENUMBERED + 1] = {0};
    bool exists[COUNT_OF(tables)] = {0};
    bool valid = true;
    for (enum feed_table which = 0; valid && which < feed_table_count(feed); which++) {
        valid = catalog_inspect(&tables[which], session, feed_table_name(feed, which), error);
        exists[which] = tables[which].kind;
    }
    bool orphaned = feed->kind == FEED_MIRROR && !exists[FEED_TABLE];
    /* The mirror comes last, and each of the others is known to be ours before it is emptied. */
    for (size_t left = feed_table_count(feed); valid && left > 0; left--) {
        enum feed_table which = (enum feed_table)(left - 1);
        struct model model;
        feed_model(&model, feed, which);
        valid = index_names_inspect(&tables[which], session, &model, error) &&
                diff_table(plan, &model, &tables[which], error);
        if (valid && orphaned && exists[which])
            plan_emptying(plan, model.name);
        if (valid && which == FEED_RENUMBERED && !exists[which] && exists[FEED_DELETED])
            share_grants(&plan->steps[plan->count - 1], &feed->deleted, model.name);
        model_free(&model);
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        catalog_free(&tables[i]);
    return valid;
}

static bool plan_registration(struct plan *plan, struct pg_session *session,
                              const struct feed_settings *feed, const struct declared *sharing,
                              int version, struct error *error)
{
    struct pairs placeholders;
    feed_placeholders(&placeholders, feed);
    char *json = text_json_object(&placeholders);
    pairs_free(&placeholders);
    PGresult *found = pg_session_query(
        session, error,
        version == LEDGER_VERSION ? "SELECT FROM pgcrier.feed WHERE target = to_regclass($1) AND "
                                    "source = $2 AND mapping = $3::jsonb"
                                  : "SELECT $1::text, $2::text, $3::text WHERE false",
        PG_PARAMETERS(feed->table.sql, feed->source, json));
    bool answered = found != NULL;
    if (answered && PQntuples(found) == 0) {
        struct buffer sql = {0};
        char *call =
            plan_call("pgcrier.feed_register", PG_PARAMETERS(feed->table.sql, feed->source, json));
        inbox_source_write_check(&sql, feed, sharing);
        buffer_add_text(&sql, call);
        plan_add(plan, memory_format("register %s", feed->name), buffer_take(&sql));
        free(call);
    }
    PQclear(found);
    free(json);
    return answered;
}

/* A record may hold any character, and must not stop its partition for that. */
static bool check_encoding(struct pg_session *session, struct error *error)
{
    PGresult *result = pg_session_query(
        session, error, "SELECT current_setting('server_encoding') AS name", 0, NULL);
    bool fine =
        result && (strcmp(pg_text(result, 0, "name"), "UTF8") == 0 ||
                   error_set(error, ERROR_FATAL,
                             "an inbox or a mirror needs a database in UTF8, and this one is in %s",
                             pg_text(result, 0, "name")));
    PQclear(result);
    return fine;
}

bool feeds_plan(struct plan *plan, struct pg_session *session, const struct declared *declared,
                int version, struct error *error)
{
    struct list planned = {0}; /* several sources may share an inbox */
    bool valid = declared->feed_count == 0 || check_encoding(session, error);
    for (size_t i = 0; valid && i < declared->feed_count; i++) {
        const struct feed_settings *feed = &declared->feeds[i];
        valid = (list_has(&planned, feed->table.sql) || plan_tables(plan, session, feed, error)) &&
                plan_registration(plan, session, feed, declared, version, error);
        list_add(&planned, feed->table.sql);
    }
    list_free(&planned);
    return valid;
}

struct feed_grants feeds_grants(const struct feed_settings *feed)
{
    bool deletes = feed->kind == FEED_MIRROR || feed->retention_ms != DURATION_FOREVER;
    return (struct feed_grants){{
        {deletes ? PRIVILEGES_ALL : "SELECT, INSERT, UPDATE", feed->table.sql},
        {"SELECT, INSERT, UPDATE", feed->offsets.sql},
        {"SELECT, INSERT, UPDATE", feed->kind == FEED_MIRROR ? feed->deleted.sql : NULL},
        {"SELECT, INSERT, UPDATE", feed->kind == FEED_MIRROR ? feed->renumbered.sql : NULL},
    }};
}

void feeds_grant(struct buffer *script, const struct feed_settings *feed, const char *role)
{
    privileges_grant(script, feed->table.schema, feeds_grants(feed).each, role);
    /* Only its owner can add a column to a mirror. */
    if (feed->kind == FEED_MIRROR)
        buffer_format(script, "ALTER TABLE %s OWNER TO %s;\n", feed->table.sql, role);
}
