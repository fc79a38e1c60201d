#include "migrate/migrate.h"

#include "migrate/inspect.h"
#include "runtime/backoff.h"
#include "runtime/loop.h"
#include "runtime/pg/result.h"
#include "runtime/timer.h"
#include "schema/sql.h"

#define WATCH_MS 2000
#define MAX_SETBACKS 3
/* It ends each request in the lock's transaction: unlike a query it leaves no snapshot behind,
 * which a concurrent index build would wait for. It also evicts a process that freezes. */
#define STAY "SET LOCAL idle_in_transaction_session_timeout = '10s'"

/* The last step of a process that was killed can still commit after the next plan has been made. */
#define COLLISIONS "23505 42701 42704 42710 42P06 42P07 XX000"

struct attempt {
    struct migration *migration;
    struct log *log;
    uv_loop_t loop;
    struct pg_session *session; /* inspects, then holds the lock */
    struct pg_session *worker;  /* applies the steps, for as long as they take */
    struct timer *watch;
    const struct step *step;
    const struct step *reported;
};

static void on_watched(struct pg_request *request)
{
    struct attempt *attempt = request->data;
    if (request->error.class != ERROR_NONE) {
        pg_session_interrupt(attempt->worker, &request->error);
        return;
    }
    const char *blockers = pg_text(pg_result(request, 1), 0, "blockers");
    if (blockers && attempt->step && attempt->reported != attempt->step)
        log_write(attempt->log, LOG_LEVEL_WARNING, "migration",
                  "still going to %s; the table is in use by %s", attempt->step->what, blockers);
    attempt->reported = blockers ? attempt->step : attempt->reported;
    timer_after(attempt->watch, WATCH_MS);
}

static void ask_for_blockers(struct pg_request *request, const struct step *step)
{
    request->bare = true;
    pg_request_add(request, "SELECT pg_catalog.pg_stat_clear_snapshot()", PG_PLAIN);
    pg_request_add(request, sql_catalog_blockers, PG_PLAIN);
    pg_bind_text(request, step ? step->table : NULL);
    pg_request_add(request, STAY, PG_PLAIN);
}

/* Keeps the lock's transaction alive, and is the deadline that the worker does not have. */
static void on_watch(void *data)
{
    struct attempt *attempt = data;
    struct pg_connection *connection = pg_session_connection(attempt->session);
    if (!connection) {
        struct error error;
        error_set(&error, ERROR_CONNECTION,
                  "the connection that holds the migration lock was lost");
        pg_session_interrupt(attempt->worker, &error);
    } else if (pg_connection_is_idle(connection)) {
        struct pg_request *request = pg_request_new(on_watched, attempt);
        ask_for_blockers(request, attempt->step);
        pg_connection_send(connection, request);
    }
}

static bool run_bare(struct pg_session *session, const char *const *statements, size_t count,
                     bool *locked, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->bare = true;
    for (size_t i = 0; i < count; i++)
        pg_request_add(request, statements[i], PG_PLAIN);
    bool ran = pg_session_run(session, request, error);
    if (locked)
        *locked = ran && pg_bool(pg_result(request, 1), 0, "locked");
    pg_request_free(request);
    return ran;
}

static bool lock(struct attempt *attempt, struct error *error)
{
    static const char *const STATEMENTS[] = {
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        "SELECT pg_catalog.pg_try_advisory_xact_lock(1885823860, 0) AS locked", STAY};
    bool locked;
    if (!run_bare(attempt->session, STATEMENTS, COUNT_OF(STATEMENTS), &locked, error))
        return false;
    attempt->migration->queued = !locked;
    return locked || error_set(error, ERROR_TRANSIENT, "waiting for another process to migrate");
}

static void name_blockers(struct attempt *attempt, const struct step *step, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    struct error ignored;
    ask_for_blockers(request, step);
    const char *blockers = pg_session_run(attempt->session, request, &ignored)
                               ? pg_text(pg_result(request, 1), 0, "blockers")
                               : NULL;
    error_set(error, ERROR_TRANSIENT, "the table is in use by %s; backing off",
              blockers ? blockers : "other transactions");
    pg_request_free(request);
}

static bool explain_failure(struct attempt *attempt, const struct step *step, struct error *error)
{
    if (error_is(error, "55P03")) {
        name_blockers(attempt, step, error);
    } else if (error_is(error, "57014") && ++attempt->migration->setbacks >= MAX_SETBACKS) {
        error_set(error, ERROR_FATAL, "it would keep the table's writers waiting for too long");
        error_hint(
            error,
            "a column whose type is a domain with constraints rewrites the table; take the SQL "
            "from pgcrier migrate --dry-run, and run it at a quiet time without its timeouts");
    } else if (*error->sqlstate && strstr(COLLISIONS, error->sqlstate) &&
               ++attempt->migration->setbacks < MAX_SETBACKS) {
        error->class = ERROR_TRANSIENT;
    } else if (error_is(error, "23502")) {
        error_set(error, ERROR_FATAL, "the table has rows, and a new column is NOT NULL");
        error_hint(error, "add the column by hand, and fill it");
    } else if (error_is(error, "42501")) {
        error_hint(error, "run pgcrier migrate as the owner of the tables");
    }
    return error_wrap(error, "cannot %s", step->what);
}

static bool apply_step(struct attempt *attempt, const struct step *step, struct error *error)
{
    log_write(attempt->log, LOG_LEVEL_DEBUG, "migration", "going to %s", step->what);
    attempt->step = step;
    bool ran = run_bare(attempt->worker, (const char *const *)step->statements.items,
                        step->statements.count, NULL, error);
    attempt->step = NULL;
    if (ran) {
        log_write(attempt->log, LOG_LEVEL_INFO, "migration", "done: %s", step->what);
        return true;
    }
    explain_failure(attempt, step, error);
    if (!step->optional || !attempt->migration->to_publish || !error_is(error, "42501"))
        return false;
    log_write(attempt->log, LOG_LEVEL_WARNING, "migration", "%s; going on without; hint: %s",
              error->message, error->hint);
    return true;
}

static bool apply(struct attempt *attempt, struct error *error)
{
    struct pg_target patient = *attempt->migration->target;
    patient.timeout_ms = 0;
    struct plan plan = {0};
    bool applied = lock(attempt, error) &&
                   (attempt->worker = pg_session_open(&attempt->loop, &patient, error));
    if (applied) {
        attempt->watch = timer_new(&attempt->loop, on_watch, attempt);
        timer_after(attempt->watch, WATCH_MS);
        applied = inspect_plan(&plan, attempt->worker, attempt->migration->declared, error);
    }
    for (size_t i = 0; applied && i < plan.count; i++)
        applied = apply_step(attempt, &plan.steps[i], error);
    plan_free(&plan);
    struct error ignored;
    if (attempt->watch)
        timer_at(attempt->watch, TIMER_NEVER);
    run_bare(attempt->session, (const char *const[]){"ROLLBACK"}, 1, NULL, &ignored);
    timer_free(attempt->watch);
    pg_session_close(attempt->worker);
    return applied;
}

static bool name_missing(struct attempt *attempt, const struct plan *plan, struct error *error)
{
    struct buffer needed = {0};
    for (size_t i = 0; i < plan->count; i++) {
        if (!plan->steps[i].optional) {
            buffer_separate(&needed, "; ");
            buffer_add_text(&needed, plan->steps[i].what);
        } else {
            log_write(attempt->log, LOG_LEVEL_WARNING, "migration", "pgcrier migrate has yet to %s",
                      plan->steps[i].what);
        }
    }
    bool complete = needed.size == 0;
    if (!complete) {
        error_set(error, ERROR_FATAL, "auto_migrate is off, and a migration is due: %s",
                  buffer_text(&needed));
        error_hint(error, "run pgcrier migrate, or the SQL that pgcrier migrate --dry-run prints");
    }
    buffer_free(&needed);
    return complete;
}

static bool migrate(struct attempt *attempt, struct error *error)
{
    struct migration *migration = attempt->migration;
    struct plan plan;
    bool done = inspect_plan(&plan, attempt->session, migration->declared, error);
    for (size_t i = 0; done && !migration->warned && i < plan.warnings.count; i++)
        log_write(attempt->log, LOG_LEVEL_WARNING, "migration", "%s", plan.warnings.items[i]);
    migration->warned = migration->warned || done;
    if (done && plan.count)
        done = migration->apply ? apply(attempt, error) : name_missing(attempt, &plan, error);
    plan_free(&plan);
    for (size_t i = 0; done && i < migration->declared->outbox_count; i++)
        done = inspect_statements(attempt->session, &migration->declared->outboxes[i],
                                  migration->to_publish, error);
    return done;
}

struct migration migration_new(const struct pg_target *target, const struct declared *declared,
                               bool apply, bool to_publish)
{
    return (struct migration){.target = target,
                              .declared = declared,
                              .apply = apply,
                              .to_publish = to_publish,
                              .blocked = {.log = target->log, .subject = "migration"}};
}

bool migrate_attempt(struct migration *migration, struct error *error)
{
    struct attempt attempt = {.migration = migration, .log = migration->target->log};
    migration->queued = false;
    loop_open(&attempt.loop);
    attempt.session = pg_session_open(&attempt.loop, migration->target, error);
    bool done = attempt.session && migrate(&attempt, error);
    pg_session_close(attempt.session);
    loop_close(&attempt.loop);
    if (done)
        outage_end(&migration->blocked);
    else if (migration->queued)
        log_write(attempt.log, migration->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO, "migration",
                  "%s", error->message);
    else if (error->class == ERROR_TRANSIENT)
        outage_begin(&migration->blocked, error);
    migration->failures = done ? 0 : migration->failures + 1;
    /* Each try at a table that is in use makes its writers wait a moment. */
    bool in_use = outage_is_on(&migration->blocked);
    migration->delay_ms =
        done ? 0 : backoff_brief(migration->failures + (in_use ? 3 : 0), in_use ? 4000 : 1000);
    return done;
}
