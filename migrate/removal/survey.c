#include "migrate/removal/survey.h"

#include "migrate/capture.h"
#include "migrate/capture_spec.h"
#include "migrate/sql.h"
#include "runtime/pg/result.h"

#include <inttypes.h>

PGresult *survey_ask(struct pg_session *session, const char *sql, size_t count,
                     const struct list *lists, struct error *error)
{
    /* A session's plans are pinned for small reads, and these queries join whole catalogs. */
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request,
                   "SELECT set_config('enable_seqscan', 'on', true), set_config('enable_sort', "
                   "'on', true), set_config('enable_nestloop', 'off', true)",
                   PG_PLAIN);
    pg_request_add(request, sql, PG_PLAIN);
    for (size_t i = 0; i < count; i++)
        pg_bind_list(request, &lists[i]);
    PGresult *result = pg_session_run(session, request, error) ? pg_result_take(request, 1) : NULL;
    pg_request_free(request);
    return result;
}

PGresult *survey_chosen(struct pg_session *session, const char *sql, size_t count,
                        const struct list *lists, struct error *error)
{
    char *whole = memory_format("%s\n%s", sql_removal_chosen, sql);
    PGresult *result = survey_ask(session, whole, count, lists, error);
    free(whole);
    return result;
}

static void add_step(struct plan *plan, const PGresult *steps, int row)
{
    char *what = memory_text(pg_text(steps, row, "what"));
    char *sql = memory_text(pg_text(steps, row, "sql"));
    struct table_name table = {.sql = memory_text(pg_text(steps, row, "table"))};
    if (!table.sql)
        plan_add(plan, what, sql);
    else if (pg_bool(steps, row, "is_concurrent"))
        plan_add_concurrent(plan, table.sql, what, sql);
    else
        plan_add_locking(plan, &table, what, sql);
    free(table.sql);
}

bool survey_add_steps(struct plan *plan, PGresult *steps)
{
    bool answered = steps != NULL;
    for (int row = 0; row < PQntuples(steps); row++)
        add_step(plan, steps, row);
    PQclear(steps);
    return answered;
}

bool survey_log_notes(struct log *log, enum log_level level, const char *subject, PGresult *notes)
{
    bool answered = notes != NULL;
    for (int row = 0; row < PQntuples(notes); row++)
        log_write(log, level, subject, "%s", pg_text(notes, row, "note"));
    PQclear(notes);
    return answered;
}

bool survey_obstacles(struct pg_session *session, const struct list *chosen, struct error *error)
{
    PGresult *found = survey_chosen(session, sql_removal_obstacles, 1, chosen, error);
    bool clear = found != NULL;
    if (found && pg_text(found, 0, "not_owned")) {
        error_set(error, ERROR_FATAL, "%s", pg_text(found, 0, "not_owned"));
        clear = error_hint(error, "connect as the role that migrates");
    } else if (found && pg_text(found, 0, "strangers")) {
        error_set(error, ERROR_FATAL,
                  "objects that are not pgcrier's depend on what would be removed (%" PRId64
                  " in all): %s",
                  pg_integer(found, 0, "stranger_count"), pg_text(found, 0, "strangers"));
        clear = error_hint(error, "drop, change or move them first; pgcrier never drops them");
    }
    PQclear(found);
    return clear;
}

bool survey_plan_triggers(struct plan *plan, struct pg_session *session, const struct list *chosen,
                          const struct guards *guards, struct error *error)
{
    const struct list lists[] = {*chosen, guards->tables, guards->checks};
    return survey_add_steps(plan, survey_chosen(session, sql_removal_triggers, 3, lists, error)) &&
           survey_add_steps(plan, survey_chosen(session, sql_removal_captures, 1, lists, error));
}

PGresult *survey_undeclared(struct pg_session *session, const struct declared *declared,
                            struct error *error)
{
    enum { OUTBOXES, RINGING, CAPTURING, NAMES, FEEDS, SOURCES, LISTS };
    struct list lists[LISTS] = {0};
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        list_add(&lists[OUTBOXES], outbox->queue.sql);
        if (outbox->wake != WAKE_POLL)
            list_add(&lists[RINGING], outbox->queue.sql);
        if (capture_source(outbox)) {
            list_add(&lists[CAPTURING], outbox->queue.sql);
            *APPEND(lists[NAMES].items, lists[NAMES].count) = capture_spec_name(outbox);
        }
    }
    for (size_t i = 0; i < declared->feed_count; i++) {
        list_add(&lists[FEEDS], declared->feeds[i].table.sql);
        list_add(&lists[SOURCES], declared->feeds[i].source);
    }
    PGresult *result = survey_ask(session, sql_removal_undeclared, LISTS, lists, error);
    for (size_t i = 0; i < LISTS; i++)
        list_free(&lists[i]);
    return result;
}
