#include "publisher/archive/verify.h"
#include "cli/choice.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "consumer/compare.h"
#include "runtime/text.h"

#include <inttypes.h>

static void on_moved(void *data, uint64_t done, uint64_t total)
{
    struct progress *progress = data;
    progress->total = total;
    progress_show(progress, done);
}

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

static void add_table(struct buffer *out, bool json, const char *table)
{
    if (json) {
        buffer_separate(out, ",");
        buffer_add_text(out, "{\"table\":");
    }
    (json ? text_add_json : text_add_printable)(out, slice_of(table));
}

static void add_report(struct buffer *out, bool json, const char *table,
                       const struct audit_report *report)
{
    add_table(out, json, table);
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
               verify_outbox(&(struct verification){&probe, on_moved, &progress}, &archive, &report,
                             error);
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

static const struct table_name *source_of(const struct settings *settings,
                                          const struct feed_settings *mirror)
{
    if (settings->arguments.source.name)
        return &settings->arguments.source;
    for (size_t i = 0; i < settings->declared.outbox_count; i++) {
        const struct outbox_settings *outbox = &settings->declared.outboxes[i];
        if (outbox->entity.capture.name && list_has(&mirror->topics, outbox->topic))
            return &outbox->entity.capture;
    }
    return NULL;
}

static void add_comparison(struct buffer *out, bool json, const char *table,
                           const struct comparison *found)
{
    add_table(out, json, table);
    buffer_format(out,
                  json ? ",\"rows\":%" PRId64 ",\"source_rows\":%" PRId64
                         ",\"differing\":%zu,\"differing_ids\":["
                       : ": %" PRId64 " rows, and %" PRId64 " in its source\n  differing    %zu",
                  found->mirror_rows, found->source_rows, found->differing);
    for (size_t i = 0; i < found->examples.count; i++) {
        buffer_add_text(out, i ? "," : json ? "" : ", among them ids ");
        (json ? text_add_json : text_add_printable)(out, slice_of(found->examples.items[i]));
    }
    buffer_add_text(out, json ? "]}" : "\n");
}

static bool verify_mirror(struct invocation *invocation, const struct feed_settings *mirror,
                          struct buffer *out, bool *sound, struct error *error)
{
    const struct settings *settings = invocation->settings;
    const struct table_name *source = source_of(settings, mirror);
    if (!source)
        return error_set(
            error, ERROR_SETTINGS,
            "say with --source which captured table %s mirrors, and with --source-url where it is",
            mirror->name);
    struct pg_target target = {.url = settings->arguments.source_url, .log = invocation->log};
    struct pg_session *other =
        target.url ? pg_session_open(&invocation->loop, &target, error) : NULL;
    struct comparison found = {0};
    bool fine = (other || !target.url) &&
                compare_mirror(other ? other : invocation->session, source, invocation->session,
                               &mirror->table, &found, error);
    if (fine)
        add_comparison(out, settings->arguments.json, mirror->name, &found);
    *sound = *sound && !found.differing;
    list_free(&found.examples);
    pg_session_close(other);
    return fine;
}

static bool verify(struct invocation *invocation, struct error *error)
{
    const struct declared *declared = &invocation->settings->declared;
    struct buffer outboxes = {0};
    struct buffer mirrors = {0};
    bool sound = true;
    bool fine = verify_outboxes(invocation, &outboxes, &sound, error);
    for (size_t i = 0; fine && i < declared->feed_count; i++)
        fine = declared->feeds[i].kind != FEED_MIRROR ||
               verify_mirror(invocation, &declared->feeds[i], &mirrors, &sound, error);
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
    .details = "Reads each outbox's topics from the start, and holds them against its delivered "
               "rows. It exits 1 if an event is missing, or first appears after a later one of its "
               "key. Duplicates are only counted. With after_publish: delete, only order and "
               "duplicates can be checked. Give it the same settings as run.\nA mirror is compared "
               "with the captured table that it mirrors.",
    .needs = NEEDS_TABLES | NEEDS_BROKERS,
    .connects = true,
    .run = verify,
};
