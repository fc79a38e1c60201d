#include "cli/feeds/check.h"

#include "cli/check/grants.h"
#include "cli/feeds/status.h"
#include "cli/sql.h"
#include "migrate/feeds.h"
#include "runtime/pg/result.h"

static void add_standstill(struct findings *findings, const PGresult *result, int row)
{
    const struct feed_settings *feed =
        &findings->invocation->settings->declared.feeds[pg_integer(result, row, "feed")];
    const char *place = pg_text(result, row, "place");
    char *fix = place ? memory_format("mend the cause, or pass over it: pgcrier %s skip %s %s",
                                      feed_kind_name(feed), feed->table.display, place)
                      : memory_text("mend the cause; the sidecar tries again by itself");
    findings_add(findings, GRADE_FAILED, feed->name, fix, "%s",
                 pg_text(result, row, "description"));
    free(fix);
}

static void check_progress(struct findings *findings)
{
    struct invocation *invocation = findings->invocation;
    struct pg_request *request = pg_request_new(NULL, NULL);
    struct error error;
    pg_request_add(request, sql_feeds_check, PG_PLAIN);
    feeds_bind(request, &invocation->settings->declared);
    if (!pg_session_run(invocation->session, request, &error))
        findings_fail(findings, "inboxes and mirrors", &error, NULL);
    else
        for (int row = 0; row < PQntuples(pg_result(request, 0)); row++)
            add_standstill(findings, pg_result(request, 0), row);
    pg_request_free(request);
}

void feeds_check(struct findings *findings, bool migrated)
{
    const struct declared *declared = &findings->invocation->settings->declared;
    for (size_t i = 0; migrated && i < declared->feed_count; i++)
        check_grants(findings, feeds_grants(&declared->feeds[i]).each, declared->feeds[i].name);
    if (migrated && declared->feed_count)
        check_progress(findings);
}
