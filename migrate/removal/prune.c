#include "migrate/removal/prune.h"

#include "migrate/removal/survey.h"
#include "migrate/sql.h"
#include "runtime/pg/quote.h"
#include "runtime/pg/result.h"
#include "runtime/timer.h"
#include "schema/ledger.h"

/* A sidecar that has just been reloaded takes a moment to let its old tables go. */
#define LETTING_GO_MS 3000

struct pruning {
    struct list triggers; /* the chosen captures and doorbells */
    struct list tables;   /* those that lose a registration */
    struct plan registrations;
};

/* The first row that a running sidecar has; -1 if there is none. */
static int find_served(const PGresult *undeclared)
{
    for (int row = 0; row < PQntuples(undeclared); row++)
        if (pg_text(undeclared, row, "sidecar"))
            return row;
    return -1;
}

static PGresult *find_undeclared(struct remover *remover, const struct declared *declared,
                                 struct error *error)
{
    uint64_t deadline = timer_now() + (remover->script ? 0 : LETTING_GO_MS);
    for (;;) {
        PGresult *undeclared = survey_undeclared(remover->session, declared, error);
        if (find_served(undeclared) < 0 || timer_now() >= deadline)
            return undeclared;
        PQclear(undeclared);
        uv_sleep(250);
    }
}

static char *forget_feed_sql(const char *table, const char *source)
{
    struct buffer sql = {0};
    buffer_add_text(&sql, "DELETE FROM pgcrier.feed WHERE target = ");
    quote_add_literal(&sql, table);
    buffer_add_text(&sql, "::regclass AND source = ");
    quote_add_literal(&sql, source);
    return buffer_take(&sql);
}

/* The rows come by their kind, so a capture is forgotten before its outbox. */
static void choose(struct pruning *pruning, const PGresult *undeclared, int row)
{
    const char *kind = pg_text(undeclared, row, "kind");
    const char *name = pg_text(undeclared, row, "name");
    const char *table = pg_text(undeclared, row, "table");
    struct plan *plan = &pruning->registrations;
    if (strcmp(kind, "doorbell") == 0) {
        list_add(&pruning->triggers, name);
    } else if (strcmp(kind, "capture") == 0) {
        list_add(&pruning->triggers, name);
        plan_add(plan, memory_format("forget %s", name),
                 plan_call("pgcrier.capture_forget", PG_PARAMETERS(name)));
    } else if (strcmp(kind, "patterns") == 0) {
        plan_add(plan, memory_format("forget which tables were captured into %s", table),
                 plan_call("pgcrier.capture_declare", PG_PARAMETERS(table, "[]", "{}")));
    } else if (strcmp(kind, "outbox") == 0) {
        list_add(&pruning->tables, table);
        plan_add(plan, memory_format("forget outbox %s", table),
                 plan_call("pgcrier.prune_outbox", PG_PARAMETERS(table)));
    } else {
        list_add(&pruning->tables, table);
        plan_add(plan, memory_format("forget %s %s%s%s", kind, table, *name ? " from " : "", name),
                 forget_feed_sql(table, name));
    }
}

/* The rows that are left are counted once no trigger adds to them. */
static bool carry_out(struct remover *remover, struct pruning *pruning, struct error *error)
{
    struct pg_session *session = remover->session;
    struct plan plan = {0};
    bool done =
        survey_obstacles(session, &pruning->triggers, error) &&
        survey_plan_triggers(&plan, session, &pruning->triggers, &(struct guards){0}, error) &&
        remover_apply(remover, &plan, false, error) &&
        survey_log_notes(remover->target.log, LOG_LEVEL_WARNING, remover->subject,
                         survey_ask(session, sql_removal_losses, 1, &pruning->tables, error)) &&
        remover_apply(remover, &pruning->registrations, false, error);
    plan_free(&plan);
    return done;
}

/* Fails if anything has been left to a sidecar, except in a script. */
static bool report_served(struct remover *remover, const PGresult *undeclared, struct error *error)
{
    int first = find_served(undeclared);
    if (first < 0)
        return true;
    for (int row = first; row < PQntuples(undeclared); row++)
        if (pg_text(undeclared, row, "sidecar") &&
            strstr("outbox inbox mirror", pg_text(undeclared, row, "kind")))
            log_write(remover->target.log, LOG_LEVEL_WARNING, remover->subject,
                      "leaving %s, which sidecar %s has", pg_text(undeclared, row, "table"),
                      pg_text(undeclared, row, "sidecar"));
    if (remover->script)
        return true;
    error_set(error, ERROR_FATAL, "%s is not pruned, since a running sidecar has it",
              pg_text(undeclared, first, "table"));
    return error_hint(error, "reload or stop that sidecar; if it has settings of its own, prune "
                             "with a file that declares the tables of both");
}

bool prune(struct remover *remover, const struct declared *declared, struct error *error)
{
    if (!remover_lock(remover, error))
        return false;
    if (remover->schema.version == 0)
        return true;
    if (remover->schema.version != LEDGER_VERSION) {
        error_set(error, ERROR_FATAL, "what would be pruned cannot be told before the upgrade");
        return error_hint(error, "run pgcrier migrate without --prune first");
    }
    PGresult *undeclared = find_undeclared(remover, declared, error);
    struct pruning pruning = {0};
    for (int row = 0; row < PQntuples(undeclared); row++)
        if (!pg_text(undeclared, row, "sidecar"))
            choose(&pruning, undeclared, row);
    if (undeclared && PQntuples(undeclared) == 0)
        log_write(remover->target.log, LOG_LEVEL_INFO, remover->subject, "nothing is undeclared");
    bool done = undeclared && (PQntuples(undeclared) == 0 || carry_out(remover, &pruning, error)) &&
                report_served(remover, undeclared, error);
    PQclear(undeclared);
    list_free(&pruning.triggers);
    list_free(&pruning.tables);
    plan_free(&pruning.registrations);
    return done;
}
