#include "migrate/feeds.h"

#include "migrate/diff.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/ledger.h"

#include <stdlib.h>

static bool plan_tables(struct plan *plan, struct pg_session *session,
                        const struct feed_settings *feed, struct error *error)
{
    bool valid = true;
    for (enum feed_table which = 0; valid && which < feed_table_count(feed); which++) {
        struct model model;
        struct catalog_table table;
        feed_model(&model, feed, which);
        valid = catalog_inspect(&table, session, model.name, error) &&
                diff_table(plan, &model, &table, error);
        catalog_free(&table);
        model_free(&model);
    }
    return valid;
}

static bool plan_registration(struct plan *plan, struct pg_session *session,
                              const struct feed_settings *feed, int version, struct error *error)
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
    if (answered && PQntuples(found) == 0)
        plan_add(
            plan, memory_format("register %s", feed->name),
            plan_call("pgcrier.feed_register", PG_PARAMETERS(feed->table.sql, feed->source, json)));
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
                plan_registration(plan, session, feed, version, error);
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
    }};
}

void feeds_grant(struct buffer *script, const struct feed_settings *feed, const char *role)
{
    privileges_grant(script, feed->table.schema, feeds_grants(feed).each, role);
    /* Only its owner can add a column to a mirror. */
    if (feed->kind == FEED_MIRROR)
        buffer_format(script, "ALTER TABLE %s OWNER TO %s;\n", feed->table.sql, role);
}

void feeds_advise(struct buffer *script, const struct feed_settings *feed)
{
    privileges_advise(script, feed->kind == FEED_INBOX ? "SELECT, UPDATE" : "SELECT",
                      feed->table.sql);
    if (feed->kind != FEED_INBOX)
        return;
    privileges_advise(script, "USAGE", "SCHEMA pgcrier");
    privileges_advise(script, "SELECT", "pgcrier.feed");
}
