#include "cli/check/findings.h"

#include "cli/settings/values.h"
#include "runtime/pg/result.h"

/* `check` also runs before a sidecar starts, so what an operator has caused, or what a new sidecar
 * has to take as it is, gets a warning. Every other condition fails. */
#define ONLY_WARNED_OF " paused unowned quarantined retrying schedule "

static void check_row(struct findings *findings, const PGresult *health, int row)
{
    const char *condition = pg_text(health, row, "condition");
    const char *table = pg_text(health, row, "table");
    if (!condition) {
        findings_add(findings, GRADE_OK, table, NULL, "a sidecar publishes it");
        return;
    }
    const char *capture = pg_text(health, row, "capture");
    if (capture && strcmp(capture, pg_text(health, row, "cause")) != 0)
        findings_add(findings, GRADE_FAILED, table, NULL, "%s", capture);
    bool idle = pg_integer(health, row, "pending") + pg_integer(health, row, "processing") +
                    pg_integer(health, row, "failed") + pg_integer(health, row, "quarantined") ==
                0;
    /* The schema's findings cover an outbox that has yet to be migrated. */
    if (strcmp(condition, "unknown") != 0 && !(idle && strcmp(condition, "unowned") == 0))
        findings_add(findings,
                     value_is_listed(ONLY_WARNED_OF, condition) ? GRADE_WARNING : GRADE_FAILED,
                     table, NULL, "%s", pg_text(health, row, "cause"));
}

void check_health(struct findings *findings)
{
    const struct declared *declared = &findings->invocation->settings->declared;
    struct list names = {0};
    for (size_t i = 0; i < declared->outbox_count; i++)
        list_add(&names, declared->outboxes[i].queue.sql);
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, "SELECT * FROM pgcrier.report($1, 2000)", PG_PLAIN);
    pg_bind_list(request, &names);
    list_free(&names);
    struct error error;
    if (pg_session_run(findings->invocation->session, request, &error))
        for (int row = 0; row < PQntuples(pg_result(request, 0)); row++)
            check_row(findings, pg_result(request, 0), row);
    else
        findings_fail(findings, "status", &error, "run what pgcrier migrate --grants ROLE prints");
    pg_request_free(request);
}
