/* Everything that the user has asked for, from flags, environment and file. */
#pragma once

#include "publisher/publisher.h"

/* What only makes sense for one call of one command. */
struct arguments {
    struct list words; /* those that are not flags, after the command's name */
    bool help;
    bool json;
    bool drain;
    bool dry_run;
    bool watch;
    bool check;
    bool repair;
    bool all;
    bool scrub;
    bool restart;
    bool prune;
    bool force;
    bool has_table_flag;
    bool is_narrowed; /* --table or its variable has left out some of the file's tables. */
    const char *grants;
    int grantee; /* an enum grantee */
    struct list ids;
    const char *key;
    const char *since;
    const char *until;
    const char *to_topic;
    uint64_t rate;
    uint64_t chunk_size;
    struct table_name source;
    const char *source_url;
    const char *cron;
    const char *timezone;
    const char *at;
    const char *tenant;
    const char *topic;
    const char *payload;
    const char *event;
};

struct settings {
    const char *config;
    const char *database_url;
    const char *database_password_file;
    const char *database_password_command;
    struct credential *database_password; /* That command's. */
    uint64_t login_command_timeout_ms;
    uint64_t pool_size;
    uint64_t query_timeout_ms;
    bool auto_migrate;
    uint64_t shutdown_grace_ms;
    const char *http;
    int log_level;
    int log_format;
    struct list tables;
    struct kafka_settings kafka;
    struct publisher_settings publisher;
    struct declared declared;
    struct arguments arguments;
    struct list strings; /* owns the strings of the fields above, but for those of `declared` */
};

/* Keeps `text`, which it takes, for as long as the settings. */
const char *settings_keep(struct settings *settings, char *text);
/* Makes the share of a complete declaration. It takes the strings that have been kept from index
 * `first_string` on, and in the end has `release` free the rest, given a copy of the declaration.
 */
struct share *settings_share(struct settings *settings, size_t first_string,
                             const void *declaration, size_t size, callback_fn *release);
/* Adds each of `tables` as SQL, with its schema. */
void settings_qualify_tables(const struct settings *settings, struct list *names);
void settings_hide_secrets(const struct settings *settings, struct log *log);
/* Makes a log that hides every secret in the settings. */
struct log *settings_open_log(const struct settings *settings);
struct pg_target settings_database(const struct settings *settings, struct log *log);
