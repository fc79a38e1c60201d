#include "cli/check/findings.h"

#include "cli/check/grants.h"
#include "cli/feeds/check.h"
#include "cli/sql.h"
#include "migrate/grants.h"
#include "migrate/inspect.h"
#include "migrate/versions.h"
#include "runtime/pg/result.h"
#include "schema/ledger.h"

#define NOTIFICATION_MS 3000
#define LOCK_WAIT_MS 250
#define OLD_TRANSACTION_AGE 100000

static void check_server(struct findings *findings, const PGresult *server)
{
    const struct pg_connection *connection = pg_session_connection(findings->invocation->session);
    findings_add(findings, GRADE_OK, "database", NULL, "PostgreSQL %s, as role %s",
                 pg_text(server, 0, "version"), pg_text(server, 0, "role"));
    const char *tls = pg_connection_tls(connection);
    bool local = pg_bool(server, 0, "local");
    findings_add(findings, tls || local ? GRADE_OK : GRADE_WARNING, "database TLS",
                 "add sslmode=verify-full to database_url", "%s",
                 tls     ? tls
                 : local ? "not used, on a local connection"
                         : "not used");
    if (!pg_bool(server, 0, "fsync"))
        findings_add(findings, GRADE_WARNING, "database", "set fsync = on",
                     "fsync is off, so a power failure can take published rows back");
    if (!pg_bool(server, 0, "autovacuum"))
        findings_add(findings, GRADE_WARNING, "database", "set autovacuum = on",
                     "autovacuum is off, so outboxes grow without end");
    if (pg_real(server, 0, "queue") > 0.01)
        findings_add(findings, GRADE_FAILED, "notification queue",
                     "end the session that listens inside an open transaction",
                     "%.0f %% full; when it fills, commits that notify fail",
                     100 * pg_real(server, 0, "queue"));
}

static bool hear_test(struct invocation *invocation, struct pg_session *ear, struct error *error)
{
    if (!pg_session_execute(ear, error, "LISTEN pgcrier_check") ||
        !pg_session_execute(invocation->session, error, "NOTIFY pgcrier_check"))
        return false;
    bool heard = pg_session_await_notification(ear, NOTIFICATION_MS);
    return pg_session_execute(ear, error, "UNLISTEN pgcrier_check") &&
           (heard || error_set(error, ERROR_FATAL, "a test notification did not arrive"));
}

static void check_waking(struct findings *findings, bool prepared_transactions)
{
    struct invocation *invocation = findings->invocation;
    const struct listener_settings *listen = &invocation->settings->publisher.listen;
    bool direct = pg_connection_is_direct(pg_session_connection(invocation->session));
    bool polls = listen->enabled && !direct && !listen->url;
    findings_add(findings, polls ? GRADE_WARNING : GRADE_OK, "pooler",
                 "set listen_url to reach the server itself", "%s",
                 direct  ? "none"
                 : polls ? "database_url leads to a pooler, so outboxes are polled"
                         : "database_url leads to one");
    if (polls || !listen->enabled)
        return;
    struct pg_target target = invocation->database;
    target.url = listen->url ? listen->url : target.url;
    struct error error = {0};
    struct pg_session *ear = pg_session_open(&invocation->loop, &target, &error);
    if (ear && hear_test(invocation, ear, &error))
        findings_add(findings, GRADE_OK, "wake-up", NULL, "a notification arrived");
    else
        findings_fail(
            findings, "wake-up", &error,
            "listen_url must lead to the same database, and not through a transaction pooler");
    pg_session_close(ear);
    if (prepared_transactions)
        findings_add(
            findings, GRADE_WARNING, "wake-up",
            "if the application prepares none, set wake: notify",
            "the server allows prepared transactions, so outboxes with wake: auto are polled");
}

static void check_oldest_transaction(struct findings *findings)
{
    struct error error;
    PGresult *oldest =
        pg_session_query(findings->invocation->session, &error, sql_check_oldest, 0, NULL);
    if (!oldest)
        findings_fail(findings, "oldest transaction", &error, NULL);
    else if (PQntuples(oldest) == 0)
        findings_add(findings, GRADE_OK, "oldest transaction", NULL, "none is open");
    else
        findings_add(findings,
                     pg_bool(oldest, 0, "long") ||
                             pg_integer(oldest, 0, "age") > OLD_TRANSACTION_AGE
                         ? GRADE_WARNING
                         : GRADE_OK,
                     "oldest transaction", pg_text(oldest, 0, "fix"),
                     "%s holds vacuum back by %s transactions", pg_text(oldest, 0, "who"),
                     pg_text(oldest, 0, "age"));
    PQclear(oldest);
}

/* Adds the plan's warnings and steps, and frees it. Returns whether all that is needed is there. */
static bool check_plan(struct findings *findings, struct plan *plan, bool automatic)
{
    for (size_t i = 0; i < plan->warnings.count; i++)
        findings_add(findings, GRADE_WARNING, "schema",
                     "declare it, or drop it if nothing needs it", "%s", plan->warnings.items[i]);
    for (size_t i = 0; i < plan->count; i++)
        findings_add(findings, automatic || plan->steps[i].optional ? GRADE_WARNING : GRADE_FAILED,
                     "schema",
                     automatic ? "pgcrier run or pgcrier migrate does it"
                               : "run pgcrier migrate as the owner of the tables",
                     "a migration has yet to %s", plan->steps[i].what);
    bool complete = plan_is_optional(plan, 0);
    plan_free(plan);
    return complete;
}

static void check_tables(struct findings *findings, bool may_create)
{
    struct invocation *invocation = findings->invocation;
    const struct declared *declared = &invocation->settings->declared;
    struct schema_state schema;
    struct error error = {0};
    if (!versions_inspect(&schema, invocation->session, &error)) {
        findings_fail(findings, "schema", &error, "mend the settings or the table");
        return;
    }
    bool trusted = schema.distrust.class == ERROR_NONE;
    if (!trusted)
        findings_add(findings, GRADE_WARNING, "schema", schema.distrust.hint, "%s",
                     schema.distrust.message);
    bool automatic = invocation->settings->auto_migrate && may_create && trusted;
    struct plan plan = {0};
    versions_plan(&plan, &schema);
    bool current = check_plan(findings, &plan, automatic);
    if (current) {
        findings_add(findings, GRADE_OK, "schema", NULL, "version %d, up to date", LEDGER_VERSION);
        check_grants(findings, GRANTS_OWN, "schema pgcrier");
    }
    bool feeds_migrated = current;
    for (size_t i = 0; i < declared_count(declared); i++) {
        bool planned =
            inspect_declaration(&plan, invocation->session, declared, i, schema.version, &error);
        if (!planned)
            findings_fail(findings, declared_table(declared, i)->display, &error,
                          "mend the settings or the table");
        bool migrated = check_plan(findings, &plan, automatic) && planned && current;
        if (declared_feed(declared, i))
            feeds_migrated = feeds_migrated && migrated;
        else if (planned)
            check_outbox(findings, &declared->outboxes[i], migrated);
    }
    if (current) {
        check_health(findings);
        check_undeclared(findings);
    }
    feeds_check(findings, feeds_migrated);
    check_exposure(findings);
}

void check_database(struct findings *findings)
{
    struct invocation *invocation = findings->invocation;
    struct error error = {0};
    invocation->database.lock_wait_ms = LOCK_WAIT_MS;
    invocation->session = pg_session_open(&invocation->loop, &invocation->database, &error);
    PGresult *server = invocation->session ? pg_session_query(invocation->session, &error,
                                                              sql_check_server, 0, NULL)
                                           : NULL;
    if (!server) {
        findings_fail(
            findings, "database", &error,
            "check database_url and the password, and that the server is up and accepts writes");
        return;
    }
    check_server(findings, server);
    check_waking(findings, pg_bool(server, 0, "prepared"));
    check_tables(findings, pg_bool(server, 0, "may_create"));
    PQclear(server);
    check_oldest_transaction(findings);
}
