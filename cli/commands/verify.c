#include "publisher/archive/verify.h"
#include "cli/captures/repair.h"
#include "cli/choice.h"
#include "cli/feeds/verify.h"
#include "cli/progress.h"
#include "cli/report.h"

#include <inttypes.h>

static void add_finding(struct buffer *out, bool json, const char *name,
                        const struct audit_finding *finding)
{
    buffer_format(out, json ? ",\"%s\":%" PRIu64 : "  %-13s%" PRIu64, name, finding->count);
    if (json)
        buffer_format(out, ",\"%s_ids\":[", name);
    for (size_t i = 0; i < finding->count && i < AUDIT_EXAMPLES; i++)
        buffer_format(out, "%s%" PRId64,
                      i      ? ","
                      : json ? ""
                             : ", among them ids ",
                      finding->examples[i]);
    buffer_add_char(out, json ? ']' : '\n');
}

static void add_report(struct buffer *out, bool json, const char *table,
                       const struct audit_report *report)
{
    report_begin_entry(out, json, table);
    buffer_format(out,
                  json ? ",\"rows\":%" PRIu64 ",\"records\":%" PRIu64 ",\"not_in_table\":%" PRIu64
                         ",\"expired\":%" PRIu64
                       : ": %" PRIu64 " delivered rows, %" PRIu64 " records (%" PRIu64
                         " of rows that are not in the table); "
                         "%" PRIu64 " rows have outlived their records\n",
                  report->rows, report->records, report->unknown, report->expired);
    add_finding(out, json, "missing", &report->missing);
    add_finding(out, json, "duplicated", &report->duplicated);
    add_finding(out, json, json ? "out_of_order" : "out of order", &report->disordered);
    buffer_add_text(out, json ? "}" : "");
}

static bool verify_outboxes(struct invocation *invocation, struct buffer *out, bool *sound,
                            struct error *error)
{
    const struct settings *settings = invocation->settings;
    struct kafka_probe probe = {0};
    bool fine = settings->declared.outbox_count == 0 ||
                kafka_probe_open(&probe, &settings->kafka, NULL, invocation->log, error);
    for (size_t i = 0; fine && i < settings->declared.outbox_count; i++) {
        const struct outbox_settings *outbox = &settings->declared.outboxes[i];
        struct progress progress = progress_begin("verify", 0);
        struct archive archive;
        struct audit_report report;
        fine = choice_open(&archive, invocation, outbox, error) &&
               verify_outbox(&(struct verification){&probe, progress_follow, &progress}, &archive,
                             &report, error);
        progress_end(&progress);
        archive_close(&archive);
        if (fine) {
            add_report(out, settings->arguments.json, outbox->table.display, &report);
            *sound = *sound && !report.missing.count && !report.disordered.count;
        }
    }
    kafka_probe_close(&probe);
    return fine;
}

/* A report that left some outboxes out could be taken for one of all. */
static bool can_read_back(const struct settings *settings, struct error *error)
{
    for (size_t i = 0; i < settings->declared.outbox_count; i++) {
        const struct outbox_settings *outbox = &settings->declared.outboxes[i];
        if (outbox->sink == SINK_KAFKA)
            continue;
        error_set(error, ERROR_SETTINGS,
                  "cannot verify %s: its events cannot be read back from sink: %s",
                  outbox->table.display, SINK_NAMES[outbox->sink]);
        return error_hint(error, "choose the outboxes that go to Kafka with --table");
    }
    return true;
}

static bool verify(struct invocation *invocation, struct error *error)
{
    if (!can_read_back(invocation->settings, error))
        return false;
    if (invocation->settings->arguments.repair)
        return captures_repair(invocation, error);
    struct buffer outboxes = {0};
    struct buffer mirrors = {0};
    bool sound = true;
    bool fine = verify_outboxes(invocation, &outboxes, &sound, error);
    fine = fine && feeds_verify(invocation, &mirrors, &sound, error);
    if (fine && !outboxes.size && !mirrors.size)
        fine = error_set(error, ERROR_SETTINGS,
                         "verify takes outboxes and mirrors, and the settings have neither");
    if (fine && invocation->settings->arguments.json)
        printf("{\"ok\":%s,\"outboxes\":[%s],\"mirrors\":[%s]}\n", sound ? "true" : "false",
               buffer_text(&outboxes), buffer_text(&mirrors));
    else if (fine)
        printf("%s%s", buffer_text(&outboxes), buffer_text(&mirrors));
    buffer_free(&outboxes);
    buffer_free(&mirrors);
    return fine && sound;
}

const struct command COMMAND_VERIFY = {
    .name = "verify",
    .summary = "compares the topics with the table",
    .details = "Reads each outbox's topics from the start, and compares them with its delivered "
               "rows. It exits 1 if an event is missing, or first appears after a later one of its "
               "key. Duplicates are only counted. With after_publish: delete, only order and "
               "duplicates can be checked. Give it the same settings as run.\nA mirror is compared "
               "with the captured table that it mirrors.\nWith --repair it instead emits the "
               "Created, Updated and Deleted events that make each captured table's topic agree "
               "with the table, and closes its gaps. That takes the role that migrates, and a "
               "connection that is not through a pooler.",
    .needs = NEEDS_TABLES | NEEDS_BROKERS,
    .connects = true,
    .run = verify,
};
