#include "cli/choice.h"
#include "cli/report.h"

#include "cli/sql.h"
#include "cli/status/story.h"
#include "cli/status/trend.h"
#include "runtime/text.h"

#include <inttypes.h>
#include <unistd.h>

#define SHOWN_FAILURES "10"
#define EXACT_ROWS 1000000
#define WATCH_EXACT_ROWS 20000

static void print_owner(const PGresult *status, int row)
{
    printf("  owner    ");
    report_text(pg_text(status, row, "owner") ? pg_text(status, row, "owner") : "none");
}

static void print_cause(const PGresult *status, int row)
{
    if (!pg_text(status, row, "cause"))
        return;
    printf("  since    %.19sZ\n  cause    ", pg_text(status, row, "stalled_since"));
    report_text(pg_text(status, row, "cause"));
    putchar('\n');
}

static void print_feed(const PGresult *status, int row)
{
    printf("%s ", pg_text(status, row, "kind"));
    report_text(pg_text(status, row, "table"));
    fputs(pg_text(status, row, "source") ? " from " : "", stdout);
    report_text(pg_text(status, row, "source"));
    puts(pg_text(status, row, "cause") ? "  STALLED" : "  ok");
    print_owner(status, row);
    printf("\n  lag      %s\n",
           pg_text(status, row, "lag") ? pg_text(status, row, "lag") : "unknown");
    if (pg_text(status, row, "pending"))
        printf("  messages %s pending, %s processing, %s dead\n", pg_text(status, row, "pending"),
               pg_text(status, row, "processing"), pg_text(status, row, "dead"));
    print_cause(status, row);
}

/* Prints the inboxes and mirrors, or adds them to `json`: those in the settings, if any table is.
 */
static bool show_feeds(struct invocation *invocation, int64_t exact_rows, struct buffer *json,
                       struct error *error)
{
    static const char *const KINDS[][2] = {{"inbox", "inboxes"}, {"mirror", "mirrors"}};
    const struct declared *declared = &invocation->settings->declared;
    struct pg_request *request = pg_request_new(NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        pg_request_add(request, sql_status_feeds, PG_PLAIN);
        choice_bind_feeds(request, declared);
        pg_bind_bool(request, declared->outbox_count + declared->feed_count == 0);
        pg_bind_text(request, KINDS[i][0]);
        pg_bind_integer(request, exact_rows);
    }
    bool fine = pg_session_run(invocation->session, request, error);
    for (size_t i = 0; fine && i < COUNT_OF(KINDS); i++) {
        for (int row = 0; !json && row < PQntuples(pg_result(request, i)); row++)
            print_feed(pg_result(request, i), row);
        if (json) {
            buffer_format(json, ",\"%s\":", KINDS[i][1]);
            report_add_array(json, pg_result(request, i));
        }
    }
    pg_request_free(request);
    return fine;
}

static void print_outbox(const PGresult *status, int row, const PGresult *failures)
{
    const char *cause = pg_text(status, row, "cause");
    report_text(pg_text(status, row, "table"));
    puts(pg_bool(status, row, "paused") ? "  PAUSED" : cause ? "  STALLED" : "  ok");
    print_owner(status, row);
    if (pg_text(status, row, "wake"))
        printf(", woken by %s", pg_text(status, row, "wake"));
    printf("\n  rows     %s%s pending, %s processing, %s failed, %s quarantined\n",
           pg_bool(status, row, "estimated") ? "about " : "", pg_text(status, row, "pending"),
           pg_text(status, row, "processing"), pg_text(status, row, "failed"),
           pg_text(status, row, "quarantined"));
    struct buffer age = {0};
    text_add_duration(&age, (uint64_t)(pg_real(status, row, "oldest_pending_seconds") * 1000));
    if (pg_real(status, row, "oldest_pending_seconds") > 0)
        printf("  oldest   %s\n", buffer_text(&age));
    buffer_free(&age);
    print_cause(status, row);
    if (PQntuples(failures))
        report_table(failures, "    ");
}

/* Prints the outboxes, or adds them to `json`. `trends` is NULL unless it is watching. */
static bool show_outboxes(struct invocation *invocation, const struct list *tables,
                          struct trend *trends, struct buffer *json, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, "SELECT * FROM pgcrier.status($1::text[]::regclass[], $2)", PG_PLAIN);
    pg_bind_list(request, tables);
    pg_bind_integer(request, trends ? WATCH_EXACT_ROWS : EXACT_ROWS);
    bool fine = pg_session_run(invocation->session, request, error);
    const PGresult *status = fine ? pg_result(request, 0) : NULL;
    if (trends && !json && isatty(STDOUT_FILENO))
        fputs("\033[H\033[J", stdout);
    for (int row = 0; fine && row < PQntuples(status); row++) {
        PGresult *failures = NULL;
        if (pg_integer(status, row, "failed") || pg_integer(status, row, "quarantined"))
            fine = (failures =
                        pg_session_query(invocation->session, error,
                                         "SELECT id, state, topic, key, waiting, tag, error FROM "
                                         "pgcrier.failures($1::text::regclass, " SHOWN_FAILURES ")",
                                         PG_PARAMETERS(pg_text(status, row, "table"))));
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
    bool fine = show_outboxes(invocation, tables, trends, json, error);
    buffer_add_char(&document, ']');
    fine = fine && show_feeds(invocation, trends ? WATCH_EXACT_ROWS : EXACT_ROWS, json, error);
    if (fine && json)
        printf("%s}\n", buffer_text(json));
    buffer_free(&document);
    return fine;
}

static bool status(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    struct list tables = {0};
    bool fine = choice_outboxes(invocation, false, &tables, error);
    if (fine && (arguments->ids.count || arguments->key)) {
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
               "With --id or --key it tells what has become of those rows instead.",
    .connects = true,
    .run = status,
};
