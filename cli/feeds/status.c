#include "cli/feeds/status.h"

#include "cli/report.h"
#include "cli/sql.h"

void feeds_bind(struct pg_request *request, const struct declared *declared)
{
    struct pg_array tables = {.type = PG_TEXT};
    struct pg_array sources = {.type = PG_TEXT};
    struct pg_array kinds = {.type = PG_TEXT};
    for (size_t i = 0; i < declared->feed_count; i++) {
        pg_array_add(&kinds, slice_of(feed_kind_name(&declared->feeds[i])));
        pg_array_add(&tables, slice_of(declared->feeds[i].table.sql));
        pg_array_add(&sources, slice_of(declared->feeds[i].source));
    }
    pg_bind_array(request, &tables);
    pg_bind_array(request, &sources);
    pg_bind_array(request, &kinds);
}

static void print_feed(const PGresult *status, int row)
{
    printf("%s ", pg_text(status, row, "kind"));
    report_text(pg_text(status, row, "table"));
    fputs(pg_text(status, row, "source") ? " from " : "", stdout);
    report_text(pg_text(status, row, "source"));
    puts(pg_text(status, row, "cause") ? "  STALLED" : "  ok");
    report_owner(status, row);
    printf("\n  lag      %s\n",
           pg_text(status, row, "lag") ? pg_text(status, row, "lag") : "unknown");
    if (pg_text(status, row, "pending"))
        printf("  messages %s pending, %s processing, %s dead\n", pg_text(status, row, "pending"),
               pg_text(status, row, "processing"), pg_text(status, row, "dead"));
    report_cause(status, row);
}

bool feeds_show_status(struct invocation *invocation, int64_t exact_rows, struct buffer *json,
                       bool *healthy, struct error *error)
{
    static const char *const KINDS[][2] = {{"inbox", "inboxes"}, {"mirror", "mirrors"}};
    const struct declared *declared = &invocation->settings->declared;
    struct pg_request *request = pg_request_new(NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        pg_request_add(request, sql_feeds_status, PG_PLAIN);
        feeds_bind(request, declared);
        pg_bind_bool(request, declared->outbox_count + declared->feed_count == 0);
        pg_bind_text(request, KINDS[i][0]);
        pg_bind_integer(request, exact_rows);
    }
    bool fine = pg_session_run(invocation->session, request, error);
    for (size_t i = 0; fine && i < COUNT_OF(KINDS); i++) {
        for (int row = 0; row < PQntuples(pg_result(request, i)); row++) {
            *healthy = *healthy && !pg_text(pg_result(request, i), row, "cause");
            if (!json)
                print_feed(pg_result(request, i), row);
        }
        if (json) {
            buffer_format(json, ",\"%s\":", KINDS[i][1]);
            report_add_array(json, pg_result(request, i));
        }
    }
    pg_request_free(request);
    return fine;
}
