#include "cli/choice.h"
#include "cli/report.h"

#include "cli/feeds/status.h"
#include "cli/sql.h"
#include "cli/status/story.h"
#include "cli/status/trend.h"
#include "runtime/text.h"

#include <inttypes.h>
#include <unistd.h>

#define SHOWN_FAILURES "10"
#define LOCK_WAIT_MS 250
#define EXACT_ROWS 1000000
#define WATCH_EXACT_ROWS 20000

static void print_rows(const PGresult *status, int row)
{
    printf("  rows     %s%s pending, %s processing, %s failed, %s quarantined\n",
           pg_bool(status, row, "estimated") ? "about " : "", pg_text(status, row, "pending"),
           pg_text(status, row, "processing"), pg_text(status, row, "failed"),
           pg_text(status, row, "quarantined"));
    double seconds = pg_real(status, row, "oldest_pending_seconds");
    if (seconds > 0) {
        struct buffer age = {0};
        text_add_duration(&age, (uint64_t)(seconds * 1000));
        printf("  oldest   %s\n", buffer_text(&age));
        buffer_free(&age);
    }
}

static void print_outbox(const PGresult *status, int row, const PGresult *failures)
{
    const char *cause = pg_text(status, row, "cause");
    report_text(pg_text(status, row, "table"));
    const char *capture = pg_text(status, row, "capture");
    puts(!cause                                                  ? "  ok"
         : pg_bool(status, row, "paused")                        ? "  PAUSED"
         : strcmp(pg_text(status, row, "condition"), "gap") == 0 ? "  GAP"
                                                                 : "  STALLED");
    report_owner(status, row);
    if (pg_text(status, row, "wake"))
        printf(", woken by %s", pg_text(status, row, "wake"));
    putchar('\n');
    if (pg_text(status, row, "pending"))
        print_rows(status, row);
    report_cause(status, row);
    if (capture && cause && strcmp(capture, cause) != 0) {
        fputs("  also     ", stdout);
        report_text(capture);
        putchar('\n');
    }
    if (PQntuples(failures))
        report_table(failures, "    ");
}

/* The rows that hold keys up. NULL if there are none, or if the table cannot be read just now. */
static PGresult *find_failures(struct invocation *invocation, const PGresult *status, int row)
{
    if (!pg_text(status, row, "pending") ||
        pg_integer(status, row, "failed") + pg_integer(status, row, "quarantined") == 0)
        return NULL;
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->lock_wait_ms = LOCK_WAIT_MS;
    pg_request_add(request,
                   "SELECT id, state, topic, key, waiting, tag, error FROM "
                   "pgcrier.failures($1::text::regclass, " SHOWN_FAILURES ")",
                   PG_PLAIN);
    pg_bind_text(request, pg_text(status, row, "table"));
    struct error error;
    PGresult *failures = NULL;
    if (pg_session_run(invocation->session, request, &error))
        failures = pg_result_take(request, 0);
    else
        log_error(invocation->log, pg_text(status, row, "table"), &error);
    pg_request_free(request);
    return failures;
}

/* Prints the outboxes, or adds them to `json`. `trends` is NULL unless it is watching. */
static bool show_outboxes(struct invocation *invocation, const struct list *tables,
                          struct trend *trends, struct buffer *json, bool *healthy,
                          struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, "SELECT * FROM pgcrier.report($1, $2) ORDER BY 1", PG_PLAIN);
    pg_bind_list(request, tables);
    pg_bind_integer(request, trends ? WATCH_EXACT_ROWS : EXACT_ROWS);
    bool fine = pg_session_run(invocation->session, request, error);
    const PGresult *status = fine ? pg_result(request, 0) : NULL;
    if (trends && !json && isatty(STDOUT_FILENO))
        fputs("\033[H\033[J", stdout);
    for (int row = 0; fine && row < PQntuples(status); row++) {
        PGresult *failures = find_failures(invocation, status, row);
        *healthy = *healthy && !pg_text(status, row, "cause");
        if (trends)
            trend_follow(&trends[row], status, row);
        if (json) {
            buffer_add_text(json, row ? ",{" : "{");
            report_add_members(json, status, row);
            if (trends)
                buffer_format(json, ",\"sent_per_second\":%.0f,\"written_per_second\":%.0f",
                              trends[row].rate[trends[row].count - 1], trends[row].written);
            buffer_add_text(json, ",\"held_by\":");
            report_add_array(json, failures);
            buffer_add_char(json, '}');
        } else {
            print_outbox(status, row, failures);
            if (trends)
                trend_print(&trends[row]);
        }
        PQclear(failures);
    }
    pg_request_free(request);
    return fine;
}

static bool show(struct invocation *invocation, const struct list *tables, struct trend *trends,
                 struct error *error)
{
    struct buffer document = {0};
    struct buffer *json = invocation->settings->arguments.json ? &document : NULL;
    buffer_add_text(&document, "{\"outboxes\":[");
    bool healthy = true;
    bool fine = show_outboxes(invocation, tables, trends, json, &healthy, error);
    buffer_add_char(&document, ']');
    fine = fine && feeds_show_status(invocation, trends ? WATCH_EXACT_ROWS : EXACT_ROWS, json,
                                     &healthy, error);
    if (fine && json)
        printf("%s}\n", buffer_text(json));
    buffer_free(&document);
    return fine && (healthy || !invocation->settings->arguments.check);
}

static bool status(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    struct list tables = {0};
    bool story = arguments->ids.count || arguments->key;
    bool fine = story ? choice_outboxes(invocation, false, &tables, error)
                      : choice_reported(invocation, &tables, error);
    if (fine && story) {
        fine = story_tell(invocation, &tables, error);
    } else if (fine && arguments->watch) {
        struct trend *trends = memory_zeroed(tables.count, sizeof *trends);
        while ((fine = show(invocation, &tables, trends, error)) && fflush(stdout) == 0)
            uv_sleep(1000);
        free(trends);
    } else {
        fine = fine && show(invocation, &tables, NULL, error);
    }
    list_free(&tables);
    return fine;
}

const struct command COMMAND_STATUS = {
    .name = "status",
    .summary = "shows each outbox's owner and backlog, and why it is stalled",
    .details = "Shows each outbox's owner, its rows by state and the age of the oldest. For one "
               "that is stalled it says why and since when, and names the rows that hold keys up.\n"
               "With --id or --key it tells what has become of those rows instead. With --check it "
               "exits 1 unless everything is ok.",
    .connects = true,
    .run = status,
};
