/* It refuses before it changes anything, if it can. But a row may be committed at any moment, so it
 * also waits for the open writes, and each step that locks a table looks again before it commits.
 * The triggers go first, one table at a time. The schemas go last, in one transaction, so until
 * then the receipts stand, and a migration can put everything back. */
#include "migrate/removal/uninstall.h"

#include "migrate/removal/survey.h"
#include "migrate/sql.h"
#include "runtime/pg/result.h"
#include "schema/ledger.h"

/* The first version that has all the tables which the checks read. */
#define VERSION_WITH_FEEDS 4
/* Another process has changed what the plan was made from. */
#define STALE_PLAN "2BP01 3F000 42P01 42704 42883 XX000"
#define MAX_ROUNDS 3

struct uninstalling {
    struct remover *remover;
    bool force;
    struct list chosen;
    struct guards guards;
    struct plan waits;     /* for each outbox, the steps that wait for its writers and read it */
    struct buffer at_once; /* the quick checks of all outboxes */
    struct buffer in_full; /* the thorough ones */
    bool has_begun;        /* Something may have been removed. */
};

/* Chooses each name that follows `marker` in the SQL that installs pgcrier. */
static void choose_named(struct list *chosen, const char *const *texts, const char *marker,
                         const char *kind)
{
    for (; *texts; texts++) {
        for (const char *at = *texts; (at = strstr(at, marker));) {
            at += strlen(marker);
            int length = (int)strspn(at, "abcdefghijklmnopqrstuvwxyz_0123456789");
            *APPEND(chosen->items, chosen->count) = memory_format("%s %.*s", kind, length, at);
        }
    }
}

/* The steps also name the functions of earlier versions, since they drop them. */
static void choose_everything(struct list *chosen)
{
    static const char *const OTHERS[] = {"*", "relation version", "relation mask_key",
                                         "function schema_version"};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++)
        list_add(chosen, OTHERS[i]);
    choose_named(chosen, LEDGER_STEPS, "TABLE pgcrier.", "relation");
    choose_named(chosen, LEDGER_STEPS, "VIEW pgcrier.", "relation");
    choose_named(chosen, LEDGER_STEPS, "TYPE pgcrier.", "relation");
    choose_named(chosen, LEDGER_STEPS, "pgcrier.", "function");
    choose_named(chosen, LEDGER_FUNCTIONS, "FUNCTION pgcrier.", "function");
}

static bool is_current(const struct uninstalling *job)
{
    return job->remover->schema.version == LEDGER_VERSION;
}

static bool has_leases(const struct uninstalling *job)
{
    return job->remover->schema.version >= VERSION_WITH_FEEDS;
}

static void forget_guards(struct uninstalling *job)
{
    list_free(&job->guards.tables);
    list_free(&job->guards.checks);
    plan_free(&job->waits);
    buffer_free(&job->at_once);
    buffer_free(&job->in_full);
}

static void add_outbox(struct uninstalling *job, const char *name, const char *quick,
                       const char *thorough)
{
    struct table_name table = {.sql = memory_text(name)};
    buffer_format(&job->at_once, "%s\n", quick);
    buffer_format(&job->in_full, "%s\n", thorough);
    plan_add_locking(&job->waits, &table, memory_format("wait for the open writes to %s", name),
                     memory_format("LOCK TABLE %s IN SHARE MODE", name));
    plan_add(&job->waits, memory_format("make sure that all of %s has been delivered", name),
             memory_text(thorough));
    free(table.sql);
}

static bool find_guards(struct uninstalling *job, struct error *error)
{
    forget_guards(job);
    if (job->force || !has_leases(job))
        return true;
    const struct list current = {job->chosen.items, is_current(job) ? 1 : 0};
    PGresult *found = survey_ask(job->remover->session, sql_removal_guards, 1, &current, error);
    bool answered = found != NULL;
    for (int row = 0; row < PQntuples(found); row++) {
        const char *table = pg_text(found, row, "table");
        list_add(&job->guards.tables, table);
        list_add(&job->guards.checks, pg_text(found, row, "quick"));
        if (pg_text(found, row, "thorough"))
            add_outbox(job, table, pg_text(found, row, "quick"), pg_text(found, row, "thorough"));
    }
    PQclear(found);
    return answered;
}

/* For a script, a refusal is only a warning. */
static bool heed(const struct uninstalling *job, bool passed, const struct error *error)
{
    if (passed || !job->remover->script || error->class != ERROR_FATAL)
        return passed;
    log_write(job->remover->target.log, LOG_LEVEL_WARNING, job->remover->subject,
              "it would refuse: %s; hint: %s", error->message, error->hint);
    return true;
}

static bool check(const struct uninstalling *job, const char *statements, struct error *error)
{
    if (!*statements)
        return true;
    char *block = plan_block(statements);
    bool passed = pg_session_execute(job->remover->session, error, block);
    free(block);
    return heed(job, passed, error);
}

static bool check_all(struct uninstalling *job, struct error *error)
{
    return heed(job, survey_obstacles(job->remover->session, &job->chosen, error), error) &&
           find_guards(job, error) &&
           check(job, buffer_text(job->remover->script ? &job->in_full : &job->at_once), error) &&
           check(job, has_leases(job) ? sql_removal_sidecars : "", error) &&
           check(job, job->force ? "" : sql_removal_callers, error);
}

static bool remove_triggers(struct uninstalling *job, struct error *error)
{
    struct remover *remover = job->remover;
    struct plan plan = {0};
    bool done = remover_apply(remover, &job->waits, false, error) &&
                survey_plan_triggers(&plan, remover->session, &job->chosen, &job->guards, error);
    job->has_begun = job->has_begun || (done && !remover->script);
    done = done && remover_apply(remover, &plan, false, error);
    plan_free(&plan);
    return done;
}

/* The indexes go after the steps whose checks they speed up. */
static bool undo_additions(struct uninstalling *job, struct error *error)
{
    struct remover *remover = job->remover;
    struct pg_session *session = remover->session;
    const struct list guards[] = {job->guards.tables, job->guards.checks};
    struct plan plan = {0};
    bool done = true;
    if (is_current(job))
        done =
            survey_log_notes(remover->target.log, LOG_LEVEL_WARNING, remover->subject,
                             survey_ask(session, sql_removal_losses, 1, &job->chosen, error)) &&
            survey_add_steps(&plan, survey_ask(session, sql_removal_additions, 2, guards, error));
    done = done &&
           survey_add_steps(&plan, survey_ask(session, sql_removal_indexes, 0, NULL, error)) &&
           remover_apply(remover, &plan, false, error);
    plan_free(&plan);
    return done && (!is_current(job) || remover->script ||
                    survey_log_notes(remover->target.log, LOG_LEVEL_INFO, remover->subject,
                                     survey_ask(session, sql_removal_kept, 0, NULL, error)));
}

/* Adds the statements in the result, which it clears. It fails if that is NULL. */
static bool add_statements(struct buffer *sql, PGresult *result)
{
    bool answered = result != NULL;
    if (result && pg_text(result, 0, "sql"))
        buffer_add_text(sql, pg_text(result, 0, "sql"));
    PQclear(result);
    return answered;
}

static bool drop_schemas(struct uninstalling *job, struct error *error)
{
    struct pg_session *session = job->remover->session;
    struct buffer sql = {0};
    buffer_format(&sql, "%s%s\nSET LOCAL lock_timeout = '200ms';\n", buffer_text(&job->at_once),
                  has_leases(job) ? sql_removal_sidecars : "");
    bool done =
        (!is_current(job) ||
         add_statements(&sql, survey_ask(session, sql_removal_made_schemas, 0, NULL, error))) &&
        add_statements(&sql, survey_chosen(session, sql_removal_schemas, 1, &job->chosen, error));
    struct plan plan = {0};
    plan_add(&plan, memory_text("drop schema pgcrier"), buffer_take(&sql));
    done = done && remover_apply(job->remover, &plan, true, error);
    plan_free(&plan);
    return done;
}

static bool find_traces(struct uninstalling *job, bool *found, struct error *error)
{
    char *sql =
        memory_format("SELECT FROM space UNION ALL SELECT FROM (%s) i", sql_removal_indexes);
    PGresult *traces = survey_chosen(job->remover->session, sql, 1, &job->chosen, error);
    bool answered = traces != NULL;
    *found = PQntuples(traces) > 0;
    PQclear(traces);
    free(sql);
    return answered;
}

static bool run_round(struct uninstalling *job, struct error *error)
{
    struct remover *remover = job->remover;
    bool is_installed = false;
    if (!remover_inspect(remover, error) || !find_traces(job, &is_installed, error))
        return false;
    bool done = !is_installed || (check_all(job, error) && remover_lock(remover, error) &&
                                  find_guards(job, error) && remove_triggers(job, error) &&
                                  undo_additions(job, error) && drop_schemas(job, error));
    if (done && (!is_installed || !remover->script))
        log_write(remover->target.log, LOG_LEVEL_INFO, remover->subject, "pgcrier %s this database",
                  is_installed ? "has been removed from" : "is not installed in");
    return done;
}

bool uninstall(struct remover *remover, bool force, struct error *error)
{
    struct uninstalling job = {.remover = remover, .force = force};
    choose_everything(&job.chosen);
    bool done = run_round(&job, error);
    for (int round = 1;
         !done && round < MAX_ROUNDS && *error->sqlstate && strstr(STALE_PLAN, error->sqlstate);
         round++)
        done = run_round(&job, error);
    if (!done && job.has_begun)
        log_write(remover->target.log, LOG_LEVEL_WARNING, remover->subject,
                  "what is logged as done above stays removed; run this again to finish, or "
                  "pgcrier migrate to put it back");
    forget_guards(&job);
    list_free(&job.chosen);
    return done;
}
