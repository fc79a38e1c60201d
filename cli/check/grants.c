#include "cli/check/grants.h"

#include "cli/sql.h"
#include "runtime/pg/result.h"

void check_grants(struct findings *findings, const struct grant *grants, const char *what)
{
    struct pg_array columns[2] = {{.type = PG_TEXT}, {.type = PG_TEXT}};
    for (const struct grant *grant = grants; grant->table; grant++) {
        pg_array_add(&columns[0], slice_of(grant->privileges));
        pg_array_add(&columns[1], slice_of(grant->table));
    }
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_check_grants, PG_PLAIN);
    pg_bind_array(request, &columns[0]);
    pg_bind_array(request, &columns[1]);
    struct error error;
    bool asked = pg_session_run(findings->invocation->session, request, &error);
    if (asked && pg_text(pg_result(request, 0), 0, "missing"))
        asked = error_set(&error, ERROR_FATAL, "the role lacks %s",
                          pg_text(pg_result(request, 0), 0, "missing"));
    if (asked)
        findings_add(findings, GRADE_OK, "grants", NULL, "the role may use %s", what);
    else
        findings_fail(findings, "grants", &error, "run what pgcrier migrate --grants ROLE prints");
    pg_request_free(request);
}
