#include "cli/settings/load.h"

#include "cli/settings/feeds.h"
#include "cli/settings/outboxes.h"

static void check_whole(const struct settings *settings, struct sources *sources, unsigned needs)
{
    for (size_t i = 0; i < sources->item_count; i++)
        if (!sources->items[i].table)
            sources_complain(sources, "%s: this entry needs a table", sources->items[i].place);
    const struct backoff *backoff = &settings->publisher.listen.backoff;
    if (backoff->initial_ms > backoff->max_ms)
        sources_complain(sources,
                         "listen_reconnect.initial_delay is above listen_reconnect.max_delay");
    if (settings->database_password_file && settings->database_password_command)
        sources_complain(
            sources, "database_password_command and database_password_file are both set; keep one");
    /* After a mistake, what is missing is probably only misspelled. */
    if (sources->problems->count)
        return;
    struct error error;
    if (!kafka_settings_check_login(&settings->kafka, &error))
        sources_complain(sources, "%s", error.message);
    if (needs & NEEDS_TABLES &&
        settings->declared.outbox_count + settings->declared.feed_count == 0)
        sources_complain(sources, "no table is named; give --table, or outboxes in a file");
    if (needs & NEEDS_BROKERS && declared_uses_kafka(&settings->declared) &&
        !settings->kafka.brokers)
        sources_complain(sources, "brokers is not set; give --brokers HOST:PORT");
}

void settings_load(struct settings *settings, int argc, char **argv, char **environment,
                   unsigned needs, struct list *problems)
{
    *settings = (struct settings){0};
    struct sources sources = {.problems = problems};
    sources_read_flags(&sources, argc, argv, &settings->arguments.words);
    sources_read_environment(&sources, environment);
    const struct assignment *config = assign_find(&sources, SCOPE_PROCESS, "config", SIZE_MAX);
    if (config)
        sources_read_file(&sources, config->value);
    assign_all(settings, &sources, SCOPE_PROCESS, settings, SIZE_MAX);
    assign_all(settings, &sources, SCOPE_COMMAND, settings, SIZE_MAX);
    settings->database_password =
        credential_new("database_password_command", settings->database_password_command,
                       settings->login_command_timeout_ms);
    settings->kafka.token = credential_new("kafka_token_command", settings->kafka.token_command,
                                           settings->login_command_timeout_ms);
    feeds_declare(settings, &sources);
    outboxes_declare(settings, &sources);
    check_whole(settings, &sources, needs);
    sources_free(&sources);
}

void settings_free(struct settings *settings)
{
    declared_free(&settings->declared);
    credential_free(settings->database_password);
    credential_free(settings->kafka.token);
    assign_free(SCOPE_PROCESS, settings);
    assign_free(SCOPE_COMMAND, settings);
    list_free(&settings->arguments.words);
    list_free(&settings->strings);
}
