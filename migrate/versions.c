#include "migrate/versions.h"

#include "runtime/pg/result.h"
#include "schema/ledger.h"
#include "schema/sql.h"

static bool read_ledger(struct schema_state *state, struct pg_session *session, struct error *error)
{
    PGresult *result = pg_session_query(
        session, error, "SELECT max(version) AS version FROM pgcrier.version", 0, NULL);
    if (!result)
        return error_is(error, "42501") &&
               error_hint(error, "pgcrier migrate --grants ROLE prints what it needs");
    state->unrecorded = !pg_text(result, 0, "version");
    if (!state->unrecorded)
        state->version = (int)pg_integer(result, 0, "version");
    PQclear(result);
    return true;
}

bool versions_inspect(struct schema_state *state, struct pg_session *session, struct error *error)
{
    *state = (struct schema_state){0};
    PGresult *result = pg_session_query(session, error, sql_catalog_schema, 0, NULL);
    bool fine = result != NULL;
    if (PQntuples(result)) {
        const char *lesser = pg_text(result, 0, "lesser");
        bool has_ledger = pg_bool(result, 0, "has_ledger");
        state->version = has_ledger ? (int)pg_integer(result, 0, "version") : 0;
        if (lesser) {
            error_set(&state->distrust, ERROR_FATAL,
                      "schema pgcrier is in the hands of role %s, which would gain the rights of "
                      "the role that migrates",
                      lesser);
            error_hint(&state->distrust,
                       "migrate as %s; or drop the schema, if it is not pgcrier's", lesser);
        } else if (has_ledger) {
            fine = read_ledger(state, session, error);
        }
    }
    PQclear(result);
    return fine && ledger_check(state->version, error);
}

static void write_upgrade(struct buffer *sql, int found)
{
    /* The application's calls read tables that a step may alter, and would queue behind it. */
    buffer_add_text(sql, "SET LOCAL lock_timeout = '200ms';\n");
    if (found == 0) {
        plan_write_schema(sql, "pgcrier");
        buffer_add_text(sql,
                        "CREATE TABLE IF NOT EXISTS pgcrier.version (version integer PRIMARY KEY, "
                        "applied_at timestamptz NOT NULL DEFAULT now());\n");
    } else {
        buffer_format(sql, "%s\n", sql_catalog_lock_tables);
    }
    for (int version = found + 1; version <= LEDGER_VERSION; version++)
        buffer_format(sql, "INSERT INTO pgcrier.version VALUES (%d);\n%s\n", version,
                      LEDGER_STEPS[version - 1]);
    /* A function may call one that is created after it. */
    buffer_add_text(sql, "SET LOCAL check_function_bodies = off;\n");
    for (const char *const *function = LEDGER_FUNCTIONS; *function; function++)
        buffer_format(sql, "%s\n", *function);
    /* Unlike the ledger's rows, this survives pg_dump --schema-only. */
    buffer_format(sql,
                  "CREATE OR REPLACE FUNCTION pgcrier.schema_version() RETURNS integer "
                  "LANGUAGE sql IMMUTABLE AS 'SELECT %d';\n%s\n",
                  LEDGER_VERSION, sql_catalog_tighten);
}

void versions_plan(struct plan *plan, const struct schema_state *state)
{
    if (state->unrecorded && state->version)
        plan_add(plan, memory_format("record that schema pgcrier is at version %d", state->version),
                 memory_format("INSERT INTO pgcrier.version SELECT generate_series(1, %d)",
                               state->version))
            ->optional = true;
    if (state->version == LEDGER_VERSION)
        return;
    struct buffer sql = {0};
    write_upgrade(&sql, state->version);
    plan_add(
        plan,
        memory_format("bring schema pgcrier from version %d to %d", state->version, LEDGER_VERSION),
        buffer_take(&sql));
}

void versions_plan_lock(struct plan *plan)
{
    struct buffer sql = {0};
    plan_write_schema(&sql, "pgcrier");
    buffer_add_text(&sql, "CREATE VIEW pgcrier.migration AS SELECT");
    plan_add(plan, memory_text("create the migration lock"), buffer_take(&sql));
}
