#include "cli/choice.h"
#include "cli/progress.h"

#include "publisher/archive/chunks.h"
#include "runtime/pg/result.h"

#include <inttypes.h>

/* Without a terminal, a line in the log tells the progress this often. */
#define LOG_MS 10000

struct snapshot {
    struct invocation *invocation;
    const char *outbox;
    const PGresult *tables; /* from pgcrier.snapshot_plan() */
    struct progress progress;
    uint64_t logged_at;
    int64_t resumed; /* The rows that earlier runs have emitted. */
    int64_t emitted; /* Those of this run. */
};

static void show_progress(struct snapshot *snapshot, int row)
{
    progress_show(&snapshot->progress, (uint64_t)snapshot->emitted);
    if (snapshot->progress.shown || timer_now() < snapshot->logged_at + LOG_MS)
        return;
    snapshot->logged_at = timer_now();
    log_write(snapshot->invocation->log, LOG_LEVEL_INFO, snapshot->outbox,
              "snapshot: %" PRId64 " of about %" PRIu64 " rows; at table %d of %d",
              snapshot->emitted, snapshot->progress.total, row + 1, PQntuples(snapshot->tables));
}

static bool emit_table(struct snapshot *snapshot, int row, struct error *error)
{
    struct invocation *invocation = snapshot->invocation;
    const struct arguments *arguments = &invocation->settings->arguments;
    bool paced = arguments->rate && arguments->rate < arguments->chunk_size;
    struct chunks chunks = {.session = invocation->session,
                            .log = invocation->log,
                            .table = pg_text(snapshot->tables, row, "table"),
                            .most = paced ? arguments->rate : arguments->chunk_size};
    int64_t done = pg_integer(snapshot->tables, row, "done");
    for (bool finished = false; !finished;) {
        uv_sleep((unsigned)progress_ahead(&snapshot->progress, (uint64_t)snapshot->emitted,
                                          arguments->rate));
        PGresult *result = chunks_run(&chunks, "SELECT * FROM pgcrier.snapshot_next($2, $1)",
                                      pg_text(snapshot->tables, row, "capture"), error);
        if (!result && !*error->hint)
            error_hint(error, "run it again to resume");
        if (!result)
            return error_wrap(error, "cannot read %s", chunks.table);
        snapshot->emitted += pg_integer(result, 0, "emitted") - done;
        done = pg_integer(result, 0, "emitted");
        finished = pg_bool(result, 0, "finished");
        PQclear(result);
        show_progress(snapshot, row);
    }
    return true;
}

/* A table that fails does not keep the others from their turn. */
static void emit_tables(struct snapshot *snapshot, struct error *error)
{
    const PGresult *tables = snapshot->tables;
    int64_t left = 0;
    for (int row = 0; row < PQntuples(tables); row++) {
        snapshot->resumed += pg_integer(tables, row, "done");
        if (pg_bool(tables, row, "is_due"))
            left += pg_integer(tables, row, "total") - pg_integer(tables, row, "done");
    }
    if (snapshot->resumed)
        log_write(snapshot->invocation->log, LOG_LEVEL_INFO, snapshot->outbox,
                  "resuming after %" PRId64 " rows", snapshot->resumed);
    snapshot->progress = progress_begin("snapshot", left > 0 ? (uint64_t)left : 0);
    snapshot->logged_at = timer_now();
    for (int row = 0; row < PQntuples(tables) && error->class != ERROR_CONNECTION; row++) {
        struct error failure;
        if (!pg_bool(tables, row, "is_due") || emit_table(snapshot, row, &failure))
            continue;
        if (error->class != ERROR_NONE)
            log_error(snapshot->invocation->log, snapshot->outbox, error);
        *error = failure;
    }
    progress_end(&snapshot->progress);
}

static bool emit_all(struct snapshot *snapshot, struct error *error)
{
    struct invocation *invocation = snapshot->invocation;
    PGresult *tables = pg_session_query(
        invocation->session, error,
        "SELECT * FROM pgcrier.snapshot_plan($1::text::regclass, $2::bool)",
        PG_PARAMETERS(snapshot->outbox, invocation->settings->arguments.restart ? "t" : "f"));
    if (!tables)
        return error_is(error, "42501") &&
               error_hint(error,
                          "pgcrier migrate --grants ROLE --as operator prints what it needs");
    snapshot->tables = tables;
    if (PQntuples(tables))
        emit_tables(snapshot, error);
    else
        error_set(error, ERROR_SETTINGS, "%s captures no table; set entity.capture and migrate",
                  snapshot->outbox);
    PQclear(tables);
    return error->class == ERROR_NONE;
}

static bool snapshot(struct invocation *invocation, struct error *error)
{
    struct list tables = {0};
    bool fine = choice_outboxes(invocation, true, &tables, error);
    struct snapshot job = {.invocation = invocation, .outbox = fine ? tables.items[0] : NULL};
    fine = fine && emit_all(&job, error);
    if (fine && invocation->settings->arguments.json)
        printf("{\"emitted\":%" PRId64 "}\n", job.resumed + job.emitted);
    else if (fine)
        printf("%" PRId64 " rows are in the outbox.\n", job.resumed + job.emitted);
    list_free(&tables);
    return fine;
}

const struct command COMMAND_SNAPSHOT = {
    .name = "snapshot",
    .summary = "emits a captured table's existing rows",
    .details = "Writes a Created event for each row of an outbox's captured tables, in "
               "chunks. Writers go on meanwhile, and an older state never follows a newer one. If "
               "it is interrupted, the next run resumes.",
    .connects = true,
    .run = snapshot,
};
