/* Triggers and registrations that the settings do not declare. */
#include "cli/check/findings.h"

#include "migrate/removal/survey.h"
#include "runtime/pg/result.h"

/* Other settings may declare it, so this is only a warning. */
static void check_row(struct findings *findings, const PGresult *undeclared, int row)
{
    static const char FIX[] = "declare it, or run pgcrier migrate --prune";
    const char *kind = pg_text(undeclared, row, "kind");
    const char *table = pg_text(undeclared, row, "table");
    const char *triggers = pg_text(undeclared, row, "triggers");
    bool is_outbox = strcmp(kind, "outbox") == 0;
    if (triggers && pg_bool(undeclared, row, "is_declared"))
        findings_add(findings, GRADE_WARNING, table, FIX,
                     "its settings have no capture, but triggers still fill it: %s", triggers);
    else if (triggers)
        findings_add(findings, GRADE_WARNING, table ? table : "capture",
                     is_outbox ? "declare it, or drop those triggers" : FIX,
                     "nobody drains it, but triggers fill it: %s", triggers);
    else if (is_outbox)
        findings_add(findings, GRADE_WARNING, table, FIX,
                     "it is an outbox that these settings do not declare, and no sidecar has");
}

void check_undeclared(struct findings *findings)
{
    struct invocation *invocation = findings->invocation;
    if (invocation->settings->arguments.is_narrowed)
        return;
    struct error error;
    PGresult *undeclared =
        survey_undeclared(invocation->session, &invocation->settings->declared, &error);
    if (!undeclared)
        findings_fail(findings, "triggers", &error,
                      "run what pgcrier migrate --grants ROLE prints");
    for (int row = 0; row < PQntuples(undeclared); row++)
        if (!pg_text(undeclared, row, "sidecar"))
            check_row(findings, undeclared, row);
    PQclear(undeclared);
}
