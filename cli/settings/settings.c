#include "cli/settings/settings.h"

const char *settings_keep(struct settings *settings, char *text)
{
    *APPEND(settings->strings.items, settings->strings.count) = text;
    return text;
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

struct log *settings_open_log(const struct settings *settings)
{
    struct log *log =
        log_new(stderr, (enum log_level)settings->log_level, (enum log_format)settings->log_format);
    pg_url_hide_secrets(settings->database_url, log);
    pg_url_hide_secrets(settings->publisher.listen.url, log);
    pg_url_hide_secrets(settings->arguments.source_url, log);
    kafka_settings_hide_secrets(&settings->kafka, log);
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
