#include "cli/captures/repair.h"

#include "cli/progress.h"
#include "cli/report.h"
#include "migrate/capture.h"
#include "migrate/migrate.h"
#include "publisher/archive/repair.h"
#include "runtime/text.h"

#include <inttypes.h>

static bool ask_cause(struct pg_session *session, const struct outbox_settings *outbox,
                      char **cause, struct error *error)
{
    for (bool unfinished = true; unfinished;) {
        PGresult *result =
            pg_session_query(session, error, "SELECT * FROM pgcrier.capture_watch(to_regclass($1))",
                             PG_PARAMETERS(outbox->queue.sql));
        if (!result)
            return false;
        free(*cause);
        *cause = memory_text(pg_text(result, 0, "cause"));
        unfinished = pg_bool(result, 0, "unfinished");
        PQclear(result);
    }
    return true;
}

/* A repair is of no use while the triggers still miss changes, or follow earlier settings. Of many
 * tables, those that cannot be mended are reported when their turn comes. */
static bool mend(struct invocation *invocation, const struct outbox_settings *outbox,
                 struct error *error)
{
    struct declared alone = {.outboxes = (struct outbox_settings *)outbox, .outbox_count = 1};
    struct migration *migration = migration_new(&invocation->database, &alone, true, false);
    bool settled = migration_settle(migration, error);
    bool mended = settled && (migration->items[0].stage == MIGRATION_DONE ||
                              (outbox->entity.many && migration->items[0].ready));
    if (settled && !mended)
        *error = migration->items[0].fault;
    migration_free(migration);
    return mended;
}

static void add_report(struct buffer *out, bool json, const struct outbox_settings *outbox,
                       const struct repair_report *report, const char *cause)
{
    report_begin_entry(out, json, outbox->table.display);
    buffer_format(out,
                  json ? ",\"records\":%" PRIu64 ",\"created\":%" PRIu64 ",\"updated\":%" PRIu64
                         ",\"deleted\":%" PRIu64 ",\"gaps_closed\":%" PRIu64 ",\"cause\":"
                       : ": read %" PRIu64 " records; emitted %" PRIu64 " Created, %" PRIu64
                         " Updated and %" PRIu64 " Deleted; gaps closed: %" PRIu64 "\n",
                  report->records, report->emitted[CHANGE_CREATED], report->emitted[CHANGE_UPDATED],
                  report->emitted[CHANGE_DELETED], report->gaps);
    if (cause) {
        buffer_add_text(out, json ? "" : "  but ");
        (json ? text_add_json : text_add_printable)(out, slice_of(cause));
    }
    buffer_add_text(out, json ? (cause ? "}" : "null}") : cause ? "\n" : "");
}

struct repairs {
    struct invocation *invocation;
    struct pg_session *session; /* It has no deadline: comparing a large table takes long. */
    struct kafka_probe probe;
    struct buffer out;
    bool closed; /* No capture has a gap left. */
};

static bool repair(struct repairs *repairs, const struct outbox_settings *outbox,
                   struct error *error)
{
    const struct settings *settings = repairs->invocation->settings;
    struct progress progress = progress_begin("repair", 0);
    struct verification verification = {&repairs->probe, progress_follow, &progress};
    struct archive archive = {0};
    struct repair_report report;
    char *cause = NULL;
    bool fine =
        ask_cause(repairs->session, outbox, &cause, error) &&
        (!settings->auto_migrate || mend(repairs->invocation, outbox, error)) &&
        archive_open(&archive, repairs->session, outbox, &(struct archive_filter){0}, error) &&
        repair_capture(&verification, &archive, &report, error) &&
        ask_cause(repairs->session, outbox, &cause, error);
    progress_end(&progress);
    archive_close(&archive);
    if (fine)
        add_report(&repairs->out, settings->arguments.json, outbox, &report, cause);
    else if (error_is(error, "42501"))
        error_hint(error, "run it as the role that migrates");
    repairs->closed = repairs->closed && !cause;
    free(cause);
    return fine || error_wrap(error, "cannot repair %s", outbox->table.display);
}

bool captures_repair(struct invocation *invocation, struct error *error)
{
    const struct settings *settings = invocation->settings;
    struct pg_target patient = invocation->database;
    patient.timeout_ms = 0;
    struct repairs repairs = {.invocation = invocation, .closed = true};
    bool fine = kafka_probe_open(&repairs.probe, &settings->kafka, NULL, invocation->log, error) &&
                (repairs.session = pg_session_open(&invocation->loop, &patient, error));
    size_t captures = 0;
    /* One capture that cannot be repaired does not keep the others from it. */
    for (size_t i = 0; fine && i < settings->declared.outbox_count; i++) {
        const struct outbox_settings *outbox = &settings->declared.outboxes[i];
        struct error failure;
        captures += capture_source(outbox) != NULL;
        if (!capture_source(outbox) || repair(&repairs, outbox, &failure))
            continue;
        if (error->class != ERROR_NONE)
            log_write(invocation->log, LOG_LEVEL_ERROR, "verify", "%s", error->message);
        *error = failure;
    }
    if (fine && !captures)
        fine = error_set(error, ERROR_SETTINGS,
                         "--repair takes captured tables, and the settings have none");
    bool sound = fine && repairs.closed && error->class == ERROR_NONE;
    if (fine && settings->arguments.json)
        printf("{\"ok\":%s,\"repairs\":[%s]}\n", sound ? "true" : "false",
               buffer_text(&repairs.out));
    else if (fine)
        fputs(buffer_text(&repairs.out), stdout);
    buffer_free(&repairs.out);
    pg_session_close(repairs.session);
    kafka_probe_close(&repairs.probe);
    return sound;
}
