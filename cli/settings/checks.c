#include "cli/settings/checks.h"

#include "cli/settings/values.h"
#include "runtime/pg/target.h"
#include "runtime/record.h"
#include "schema/feed.h"
#include "schema/model.h"
#include "schema/template.h"

#define TOPIC_RULE "no legal topic name; Kafka allows 1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-'"

bool check_url(const char *key, const char *value, struct error *error)
{
    (void)key;
    return pg_url_check(value, error);
}

bool check_table(const char *key, const char *value, struct error *error)
{
    (void)key;
    struct table_name table = {0};
    bool valid = table_name_parse(&table, value, error);
    table_name_free(&table);
    return valid;
}

bool check_address(const char *key, const char *value, struct error *error)
{
    (void)key;
    struct sockaddr_storage address;
    return value_address(value, &address) ||
           error_set(
               error, ERROR_SETTINGS,
               "\"%s\" is not an address and a port, such as 127.0.0.1:9464, [::1]:9464 or :9464",
               value);
}

bool check_template(const char *key, const char *value, struct error *error)
{
    (void)key;
    struct template template;
    bool valid = template_parse(&template, value, error);
    template_free(&template);
    return valid;
}

bool check_topic(const char *key, const char *value, struct error *error)
{
    (void)key;
    return record_topic_is_legal(slice_of(value)) ||
           error_set(error, ERROR_SETTINGS, "\"%s\" is " TOPIC_RULE, value);
}

bool check_header(const char *key, const char *value, struct error *error)
{
    (void)value;
    if (strcmp(key, "event_id") == 0 || strcmp(key, "sequence") == 0 ||
        strcmp(key, "content-encoding") == 0)
        return error_set(error, ERROR_SETTINGS, "header %s is pgcrier's own", key);
    return true;
}

bool check_state(const char *key, const char *value, struct error *error)
{
    (void)value;
    char *column = model_state_column(key);
    bool fits =
        strlen(column) <= NAME_MAX_SIZE ||
        error_set(error, ERROR_SETTINGS, "%s is too long for a column; PostgreSQL allows %d bytes",
                  column, NAME_MAX_SIZE);
    free(column);
    return fits;
}

bool check_inbox_column(const char *key, const char *value, struct error *error)
{
    (void)value;
    return feed_is_inbox_column(key) ||
           error_set(error, ERROR_SETTINGS, "an inbox has no column %s", key);
}

bool check_id_range(const char *key, const char *value, struct error *error)
{
    (void)key;
    int64_t first;
    int64_t last;
    return value_id_range(value, &first, &last) ||
           error_set(error, ERROR_SETTINGS, "\"%s\" is not a row's id or a range such as 100-200",
                     value);
}
