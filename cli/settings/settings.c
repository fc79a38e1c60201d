#include "cli/settings/settings.h"

struct holdings {
    struct share share; /* It comes first, so that its callback finds the rest. */
    struct list strings;
    void *declaration;
    callback_fn *release;
};

const char *settings_keep(struct settings *settings, char *text)
{
    *APPEND(settings->strings.items, settings->strings.count) = text;
    return text;
}

static void release_holdings(struct share *share)
{
    struct holdings *holdings = (struct holdings *)share;
    holdings->release(holdings->declaration);
    list_free(&holdings->strings);
    free(holdings->declaration);
    free(holdings);
}

struct share *settings_share(struct settings *settings, size_t first_string,
                             const void *declaration, size_t size, callback_fn *release)
{
    struct holdings *holdings = memory_zeroed(1, sizeof *holdings);
    *holdings = (struct holdings){.share = {.holders = 1, .release = release_holdings},
                                  .declaration = memory_copy(declaration, size),
                                  .release = release};
    for (size_t i = first_string; i < settings->strings.count; i++)
        *APPEND(holdings->strings.items, holdings->strings.count) = settings->strings.items[i];
    settings->strings.count = first_string;
    return &holdings->share;
}

void settings_qualify_tables(const struct settings *settings, struct list *names)
{
    for (size_t i = 0; i < settings->tables.count; i++) {
        struct table_name table = {0};
        struct error error;
        list_add(names,
                 table_name_parse(&table, settings->tables.items[i], &error) ? table.sql : "");
        table_name_free(&table);
    }
}

void settings_hide_secrets(const struct settings *settings, struct log *log)
{
    pg_url_hide_secrets(settings->database_url, log);
    pg_url_hide_secrets(settings->publisher.listen.url, log);
    pg_url_hide_secrets(settings->arguments.source_url, log);
    kafka_settings_hide_secrets(&settings->kafka, log);
}

struct log *settings_open_log(const struct settings *settings)
{
    struct log *log =
        log_new(stderr, (enum log_level)settings->log_level, (enum log_format)settings->log_format);
    settings_hide_secrets(settings, log);
    const char *password = getenv("PGPASSWORD");
    if (password)
        log_hide(log, password);
    return log;
}

struct pg_target settings_database(const struct settings *settings, struct log *log)
{
    return (struct pg_target){.url = settings->database_url,
                              .password_file = settings->database_password_file,
                              .password = settings->database_password,
                              .timeout_ms = settings->query_timeout_ms,
                              .log = log};
}
