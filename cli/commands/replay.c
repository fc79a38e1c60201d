#include "publisher/archive/replay.h"
#include "cli/choice.h"
#include "cli/progress.h"
#include "cli/settings/sinks.h"
#include "cli/settings/values.h"

#include <inttypes.h>

struct pacing {
    struct progress progress;
    uint64_t rate;
};

static uint64_t on_sent(void *data, uint64_t rows)
{
    struct pacing *pacing = data;
    progress_show(&pacing->progress, rows);
    return progress_ahead(&pacing->progress, rows, pacing->rate);
}

static bool send_rows(struct invocation *invocation, const struct archive *archive,
                      struct ranges *ids, uint64_t rows, uint64_t *sent, struct error *error)
{
    const struct settings *settings = invocation->settings;
    struct pacing pacing = {progress_begin("replay", rows), settings->arguments.rate};
    uint64_t tenth = pacing.rate / 10 + 1;
    struct replay replay = {.loop = &invocation->loop,
                            .log = invocation->log,
                            .kafka = &settings->kafka,
                            .topic = settings->arguments.to_topic,
                            .sent = on_sent,
                            .data = &pacing,
                            .batch_size = pacing.rate && tenth < settings->publisher.batch_size
                                              ? tenth
                                              : settings->publisher.batch_size};
    bool fine = replay_run(&replay, archive, ids, error);
    progress_end(&pacing.progress);
    invocation->abandoned = replay.stuck;
    *sent = replay.count;
    return fine || error_wrap(error, "stopped after %" PRIu64 " rows", replay.count);
}

static bool judge(struct invocation *invocation, const struct replay_survey *survey,
                  struct error *error)
{
    if (survey->scrubbed) {
        error_set(error, ERROR_FATAL,
                  "%" PRId64 " of the %" PRId64
                  " rows have been scrubbed, and their payloads are gone",
                  survey->scrubbed, survey->rows);
        return error_hint(
            error, "nothing was sent; choose rows that were published with after_publish: keep");
    }
    if (survey->rows == 0)
        log_write(invocation->log, LOG_LEVEL_WARNING, "replay",
                  "no delivered row in the table matches");
    if (survey->outdated_keys && !invocation->settings->arguments.to_topic)
        log_write(invocation->log, LOG_LEVEL_WARNING, "replay",
                  "%" PRId64 " of the keys have newer events: these older ones will follow them, "
                  "and on a compacted topic replace them",
                  survey->outdated_keys);
    return true;
}

static bool replay(struct invocation *invocation, struct error *error)
{
    const struct settings *settings = invocation->settings;
    const struct arguments *arguments = &settings->arguments;
    if (settings->declared.outbox_count != 1)
        return error_set(error, ERROR_SETTINGS, "replay takes one outbox; say which with --table");
    if (!arguments->ids.count && !arguments->since && !arguments->until && !arguments->key &&
        !arguments->all)
        return error_set(error, ERROR_SETTINGS,
                         "choose rows with --id, --key, --since or --until, or else --all");
    if (!arguments->dry_run && declared_uses_sink(&settings->declared, SINK_KAFKA) &&
        !settings->kafka.brokers)
        return error_set(error, ERROR_SETTINGS, "brokers is not set; give --brokers HOST:PORT");
    if (arguments->to_topic && !sink_settings_check_topic(settings->declared.outboxes, "--to-topic",
                                                          arguments->to_topic, error))
        return false;
    struct ranges ids = {0};
    for (size_t i = 0; i < arguments->ids.count; i++) {
        struct range range;
        value_id_range(arguments->ids.items[i], &range.first, &range.last);
        ranges_add(&ids, range.first, range.last);
    }
    if (ids.count == 0)
        ranges_add(&ids, INT64_MIN, INT64_MAX);

    struct archive archive;
    struct replay_survey survey;
    uint64_t sent = 0;
    bool fine = choice_open(&archive, invocation, settings->declared.outboxes, error) &&
                replay_survey(&archive, &ids, &survey, error) && judge(invocation, &survey, error);
    /* Rows that are delivered from now on are not part of it. */
    if (fine && survey.last < INT64_MAX)
        ranges_remove(&ids, survey.last + 1, INT64_MAX);
    fine = fine && (arguments->dry_run || !survey.rows ||
                    send_rows(invocation, &archive, &ids, (uint64_t)survey.rows, &sent, error));
    if (fine && arguments->json)
        printf("{\"matched\":%" PRId64 ",\"sent\":%" PRIu64 ",\"keys_with_newer_events\":%" PRId64
               "}\n",
               survey.rows, sent, survey.outdated_keys);
    else if (fine && arguments->dry_run)
        printf("%" PRId64 " rows would be sent again.\n", survey.rows);
    else if (fine)
        fprintf(settings->declared.outboxes->sink == SINK_STDOUT ? stderr : stdout,
                "%" PRIu64 " rows were sent again.\n", sent);
    archive_close(&archive);
    ranges_free(&ids);
    return fine;
}

const struct command COMMAND_REPLAY = {
    .name = "replay",
    .summary = "sends delivered rows again",
    .details = "Sends delivered rows again, in order and with their original event ids, and "
               "changes nothing in the database. Give it the same settings as run. It warns if the "
               "keys have newer events, and refuses rows that have been scrubbed.",
    .needs = NEEDS_TABLES,
    .connects = true,
    .run = replay,
};
