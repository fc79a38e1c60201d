#include "migrate/applier.h"

#include "migrate/versions.h"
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

struct applier {
    struct log *log;
    struct pg_target patient;
    struct pg_session *holder;
    struct pg_session *worker;
    struct timer *watch;
    const struct step *step;
    bool reported; /* who keeps that step waiting */
};

static void on_watched(struct pg_request *request)
{
    struct applier *applier = request->data;
    if (request->error.class != ERROR_NONE) {
        pg_session_interrupt(applier->worker, &request->error);
        return;
    }
    const char *blockers = pg_text(pg_result(request, 1), 0, "blockers");
    if (blockers && applier->step && !applier->reported)
        log_write(applier->log, LOG_LEVEL_WARNING, "migration",
                  "still going to %s; the table is in use by %s", applier->step->what, blockers);
    applier->reported = applier->reported || blockers;
    timer_after(applier->watch, WATCH_MS);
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
    struct applier *applier = data;
    struct pg_connection *connection = pg_session_connection(applier->holder);
    if (!connection) {
        struct error error;
        error_set(&error, ERROR_CONNECTION,
                  "the connection that holds the migration lock was lost");
        pg_session_interrupt(applier->worker, &error);
    } else if (pg_connection_is_idle(connection)) {
        struct pg_request *request = pg_request_new(on_watched, applier);
        ask_for_blockers(request, applier->step);
        pg_connection_send(connection, request);
    }
}

static bool run_bare(struct pg_session *session, const char *const *statements, size_t count,
                     struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->bare = true;
    for (size_t i = 0; i < count; i++)
        pg_request_add(request, statements[i], PG_PLAIN);
    bool ran = pg_session_run(session, request, error);
    pg_request_free(request);
    return ran;
}

static bool run_step(struct pg_session *session, const struct step *step, struct error *error)
{
    return run_bare(session, (const char *const *)step->statements.items, step->statements.count,
                    error);
}

static void roll_back(struct pg_session *session)
{
    struct error ignored;
    run_bare(session, (const char *const[]){"ROLLBACK"}, 1, &ignored);
}

static bool try_lock(struct pg_session *session, struct error *error)
{
    static const char *const STATEMENTS[] = {
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        "LOCK TABLE pgcrier.migration IN EXCLUSIVE MODE NOWAIT", STAY};
    if (run_bare(session, STATEMENTS, COUNT_OF(STATEMENTS), error))
        return true;
    roll_back(session);
    return false;
}

static bool collided(const struct error *error)
{
    return *error->sqlstate && strstr(COLLISIONS, error->sqlstate);
}

static bool lock(struct pg_session *session, struct error *error)
{
    if (try_lock(session, error))
        return true;
    if (!error_is(error, "42P01") && !error_is(error, "3F000"))
        return false;
    struct plan plan = {0};
    versions_plan_lock(&plan);
    bool created = run_step(session, plan.steps, error);
    plan_free(&plan);
    if (!created)
        roll_back(session);
    return (created || collided(error)) && try_lock(session, error);
}

static void name_blockers(struct applier *applier, const struct step *step, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    struct error ignored;
    ask_for_blockers(request, step);
    const char *blockers = pg_session_run(applier->holder, request, &ignored)
                               ? pg_text(pg_result(request, 1), 0, "blockers")
                               : NULL;
    error_set(error, ERROR_TRANSIENT, "the table is in use by %s; backing off",
              blockers ? blockers : "other transactions");
    pg_request_free(request);
}

static void explain_failure(struct applier *applier, const struct step *step, unsigned *setbacks,
                            struct error *error)
{
    if (error_is(error, "55P03")) {
        name_blockers(applier, step, error);
    } else if (error_is(error, "57014") && ++*setbacks >= MAX_SETBACKS) {
        error_set(error, ERROR_FATAL, "it would keep the table's writers waiting for too long");
        error_hint(
            error,
            "a column whose type is a domain with constraints rewrites the table; take the SQL "
            "from pgcrier migrate --dry-run, and run it at a quiet time without its timeouts");
    } else if (collided(error) && ++*setbacks < MAX_SETBACKS) {
        error->class = ERROR_TRANSIENT;
    } else if (error_is(error, "23502")) {
        error_set(error, ERROR_FATAL, "the table has rows, and a new column is NOT NULL");
        error_hint(error, "add the column by hand, and fill it");
    }
}

struct applier *applier_open(uv_loop_t *loop, const struct pg_target *target,
                             struct pg_session *holder, struct error *error)
{
    if (!lock(holder, error))
        return NULL;
    struct applier *applier = memory_zeroed(1, sizeof *applier);
    *applier = (struct applier){.log = target->log, .patient = *target, .holder = holder};
    applier->patient.timeout_ms = 0;
    applier->patient.lock_wait_ms = 0;
    applier->watch = timer_new(loop, on_watch, applier);
    applier->worker = pg_session_open(loop, &applier->patient, error);
    if (!applier->worker) {
        applier_close(applier);
        return NULL;
    }
    timer_after(applier->watch, WATCH_MS);
    return applier;
}

struct pg_session *applier_session(const struct applier *applier)
{
    return applier->worker;
}

bool applier_run(struct applier *applier, const struct step *step, unsigned *setbacks,
                 struct error *error)
{
    log_write(applier->log, LOG_LEVEL_DEBUG, "migration", "going to %s", step->what);
    applier->step = step;
    applier->reported = false;
    bool ran = run_step(applier->worker, step, error);
    applier->step = NULL;
    if (ran) {
        log_write(applier->log, LOG_LEVEL_INFO, "migration", "done: %s", step->what);
        return true;
    }
    roll_back(applier->worker);
    explain_failure(applier, step, setbacks, error);
    return false;
}

void applier_close(struct applier *applier)
{
    if (!applier)
        return;
    timer_at(applier->watch, TIMER_NEVER);
    roll_back(applier->holder);
    timer_free(applier->watch);
    pg_session_close(applier->worker);
    free(applier);
}
