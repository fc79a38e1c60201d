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

void check_exposure(struct findings *findings)
{
    const struct declared *declared = &findings->invocation->settings->declared;
    struct list tables = {0};
    for (size_t i = 0; i < declared_count(declared); i++)
        list_add(&tables, declared_table(declared, i)->sql);
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_check_exposure, PG_PLAIN);
    pg_bind_list(request, &tables);
    list_free(&tables);
    /* A table that cannot be looked up has a finding of its own. */
    struct error ignored;
    bool asked = pg_session_run(findings->invocation->session, request, &ignored);
    for (int row = 0; asked && row < PQntuples(pg_result(request, 0)); row++) {
        const char *table = pg_text(pg_result(request, 0), row, "table");
        const char *roles = pg_text(pg_result(request, 0), row, "roles");
        char *fix = memory_format("REVOKE ALL ON %s FROM %s", table, roles);
        findings_add(findings, GRADE_WARNING, table, fix, "it can be read by %s", roles);
        free(fix);
    }
    pg_request_free(request);
}
