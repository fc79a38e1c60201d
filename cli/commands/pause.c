#include "cli/choice.h"
#include "cli/report.h"

static bool apply(struct invocation *invocation, const char *sql, const char *done,
                  struct error *error)
{
    struct list tables = {0};
    bool fine = choice_outboxes(invocation, false, &tables, error);
    for (size_t i = 0; fine && i < tables.count; i++) {
        PGresult *result =
            pg_session_query(invocation->session, error, sql, PG_PARAMETERS(tables.items[i]));
        fine = result != NULL;
        PQclear(result);
        if (fine) {
            report_text(tables.items[i]);
            puts(done);
        }
    }
    if (fine && tables.count == 0)
        puts("There is no outbox.");
    list_free(&tables);
    return fine;
}

static bool pause_outboxes(struct invocation *invocation, struct error *error)
{
    return apply(invocation, "SELECT pgcrier.pause($1::text::regclass)", " is paused", error);
}

static bool resume_outboxes(struct invocation *invocation, struct error *error)
{
    return apply(invocation, "SELECT pgcrier.resume($1::text::regclass)", " goes on", error);
}

const struct command COMMAND_PAUSE = {
    .name = "pause",
    .summary = "stops publishing, in every sidecar",
    .details =
        "Stops every sidecar from claiming rows of the named outboxes, or of all. It is stored in "
        "the database, so it outlasts restarts. Rows that are claimed already are still sent.",
    .connects = true,
    .run = pause_outboxes,
};

const struct command COMMAND_RESUME = {
    .name = "resume",
    .summary = "undoes pause",
    .details = "Lets the named outboxes, or all, be published again.",
    .connects = true,
    .run = resume_outboxes,
};
