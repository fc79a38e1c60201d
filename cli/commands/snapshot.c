#include "cli/choice.h"
#include "cli/progress.h"

#include "cli/sql.h"
#include "publisher/archive/chunks.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"

#include <inttypes.h>

struct snapshot {
    struct invocation *invocation;
    const char *table;
    struct chunks chunks;
    int64_t emitted;
    bool finished;
};

static bool emit_chunk(struct snapshot *snapshot, struct error *error)
{
    PGresult *result =
        chunks_run(&snapshot->chunks, "SELECT * FROM pgcrier.snapshot($2::text::regclass, $1)",
                   snapshot->table, error);
    if (!result)
        return !*error->hint &&
               error_hint(error, "run it again to resume; run it as the role that migrates");
    snapshot->emitted = pg_integer(result, 0, "emitted");
    snapshot->finished = pg_bool(result, 0, "finished");
    PQclear(result);
    return true;
}

static bool emit_all(struct snapshot *snapshot, struct error *error)
{
    struct invocation *invocation = snapshot->invocation;
    const struct arguments *arguments = &invocation->settings->arguments;
    PGresult *found =
        pg_session_query(invocation->session, error, sql_snapshot_begin,
                         PG_PARAMETERS(snapshot->table, arguments->restart ? "t" : "f"));
    if (!found || PQntuples(found) == 0) {
        if (found)
            error_set(error, ERROR_SETTINGS, "%s captures no table; set entity.capture and migrate",
                      snapshot->table);
        PQclear(found);
        return false;
    }
    int64_t before = pg_integer(found, 0, "done");
    int64_t left = pg_integer(found, 0, "total") - before;
    PQclear(found);
    if (before)
        log_write(invocation->log, LOG_LEVEL_INFO, snapshot->table,
                  "resuming after %" PRId64 " rows", before);
    bool paced = arguments->rate && arguments->rate < arguments->chunk_size;
    snapshot->chunks = (struct chunks){.session = invocation->session,
                                       .log = invocation->log,
                                       .table = snapshot->table,
                                       .most = paced ? arguments->rate : arguments->chunk_size};
    struct progress progress = progress_begin("snapshot", left > 0 ? (uint64_t)left : 0);
    bool fine = true;
    for (snapshot->emitted = before; !snapshot->finished && (fine = emit_chunk(snapshot, error));) {
        progress_show(&progress, (uint64_t)(snapshot->emitted - before));
        if (!snapshot->finished)
            uv_sleep((unsigned)progress_ahead(&progress, (uint64_t)(snapshot->emitted - before),
                                              arguments->rate));
    }
    progress_end(&progress);
    return fine;
}

static bool snapshot(struct invocation *invocation, struct error *error)
{
    struct list tables = {0};
    bool fine = choice_outboxes(invocation, true, &tables, error);
    struct snapshot job = {.invocation = invocation, .table = fine ? tables.items[0] : NULL};
    fine = fine && emit_all(&job, error);
    if (fine && invocation->settings->arguments.json)
        printf("{\"emitted\":%" PRId64 "}\n", job.emitted);
    else if (fine)
        printf("%" PRId64 " rows are in the outbox.\n", job.emitted);
    list_free(&tables);
    return fine;
}

const struct command COMMAND_SNAPSHOT = {
    .name = "snapshot",
    .summary = "emits a captured table's existing rows",
    .details = "Writes a Created event for each row of the captured table into its outbox, in "
               "chunks. Writers go on meanwhile, and an older state never follows a newer one. If "
               "it is interrupted, the next run resumes.",
    .connects = true,
    .run = snapshot,
};
