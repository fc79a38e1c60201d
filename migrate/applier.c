#include "migrate/applier.h"

#include "migrate/versions.h"
#include "runtime/pg/result.h"
#include "runtime/timer.h"
#include "schema/sql.h"

#define WATCH_MS 2000
#define MAX_SETBACKS 3
/* All that is ever sent in the lock's transaction. A query would take a snapshot, and a concurrent
 * index build that saw it would wait for that transaction to end. This also evicts a process that
 * freezes. */
#define STAY "SET LOCAL idle_in_transaction_session_timeout = '10s'"

/* The last step of a process that was killed can still commit after the next plan has been made. */
#define COLLISIONS "23505 42701 42704 42710 42P06 42P07 XX000"

struct applier {
    struct log *log;
    struct pg_target patient;
    struct pg_session *observer;
    struct pg_session *holder;
    struct pg_session *worker;
    struct timer *watch;
    const struct step *step;
    const struct step *watched; /* the step that was under way at the last watch */
    bool reported;              /* who keeps that step waiting */
};

static void on_kept(struct pg_request *request)
{
    struct applier *applier = request->data;
    if (request->error.class != ERROR_NONE)
        pg_session_interrupt(applier->worker, &request->error);
}

static void on_observed(struct pg_request *request)
{
    struct applier *applier = request->data;
    if (request->error.class != ERROR_NONE || !applier->step || applier->step != applier->watched)
        return;
    const char *blockers = pg_text(pg_result(request, 0), 0, "blockers");
    if (blockers)
        log_write(applier->log, LOG_LEVEL_WARNING, "migration",
                  "still going to %s; the table is in use by %s", applier->step->what, blockers);
    applier->reported = blockers != NULL;
}

/* Keeps the lock's transaction alive, and is the deadline that the worker does not have. */
static void on_watch(void *data)
{
    struct applier *applier = data;
    struct pg_connection *holder = pg_session_connection(applier->holder);
    struct pg_connection *observer = pg_session_connection(applier->observer);
    timer_after(applier->watch, WATCH_MS);
    if (!holder) {
        struct error error;
        error_set(&error, ERROR_CONNECTION,
                  "the connection that holds the migration lock was lost");
        pg_session_interrupt(applier->worker, &error);
    } else if (pg_connection_is_idle(holder)) {
        struct pg_request *request = pg_request_new(on_kept, applier);
        request->bare = true;
        pg_request_add(request, STAY, PG_PLAIN);
        pg_connection_send(holder, request);
    }
    applier->watched = applier->step;
    if (applier->step && !applier->reported && observer && pg_connection_is_idle(observer)) {
        struct pg_request *request = pg_request_new(on_observed, applier);
        pg_request_add(request, sql_catalog_blockers, PG_PLAIN);
        pg_bind_text(request, applier->step->table);
        pg_connection_send(observer, request);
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
    if (step->secret) {
        PGresult *result = pg_session_query(session, error, step->statements.items[0],
                                            PG_PARAMETERS(step->secret));
        PQclear(result);
        return result != NULL;
    }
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
    struct error ignored;
    PGresult *result = pg_session_query(applier->observer, &ignored, sql_catalog_blockers,
                                        PG_PARAMETERS(step->table));
    const char *blockers = result ? pg_text(result, 0, "blockers") : NULL;
    error_set(error, ERROR_TRANSIENT, "the table is in use by %s; backing off",
              blockers ? blockers : "other transactions");
    PQclear(result);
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
    } else if (error_is(error, "42P16")) {
        /* A capture refuses a table that does not go with its settings. */
        error->class = ERROR_SETTINGS;
    }
}

struct applier *applier_open(uv_loop_t *loop, const struct pg_target *target,
                             struct pg_session *observer, struct error *error)
{
    struct pg_session *holder = pg_session_open(loop, target, error);
    if (!holder || !lock(holder, error)) {
        pg_session_close(holder);
        return NULL;
    }
    struct applier *applier = memory_zeroed(1, sizeof *applier);
    *applier = (struct applier){
        .log = target->log, .patient = *target, .observer = observer, .holder = holder};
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

void applier_unlock(struct applier *applier)
{
    roll_back(applier->holder);
}

void applier_close(struct applier *applier)
{
    if (!applier)
        return;
    timer_at(applier->watch, TIMER_NEVER);
    applier_unlock(applier);
    pg_session_close(applier->holder);
    /* An answer that is on its way must come before the applier goes. */
    struct error ignored;
    pg_session_execute(applier->observer, &ignored, "SELECT");
    timer_free(applier->watch);
    pg_session_close(applier->worker);
    free(applier);
}
