#include "cli/choice.h"

#include "cli/settings/values.h"
#include "cli/sql.h"
#include "runtime/pg/result.h"

/* Gives a time for the caller to free, or NULL for none. An age goes by the database's clock. */
static bool read_time(struct invocation *invocation, const char *written, char **time,
                      struct error *error)
{
    double age;
    if (!written || value_starts_with_year(written)) {
        *time = memory_text(written);
        return true;
    }
    if (!value_duration(written, &age) || age > 1e13)
        return error_set(error, ERROR_SETTINGS,
                         "\"%s\" is not a time such as 2027-01-02T03:00Z, or an age such as 2h",
                         written);
    char *interval = memory_format("%.0f ms", age);
    PGresult *result = pg_session_query(
        invocation->session, error, "SELECT now() - $1::interval AS time", PG_PARAMETERS(interval));
    *time = result ? memory_text(pg_text(result, 0, "time")) : NULL;
    PQclear(result);
    free(interval);
    return *time != NULL;
}

static bool vet(struct invocation *invocation, const struct outbox_settings *outbox,
                struct error *error)
{
    PGresult *result = pg_session_query(invocation->session, error,
                                        "SELECT pgcrier.vet(to_regclass($1), 'SELECT')",
                                        PG_PARAMETERS(outbox->queue.sql));
    bool safe = result != NULL;
    PQclear(result);
    return safe;
}

bool choice_open(struct archive *archive, struct invocation *invocation,
                 const struct outbox_settings *outbox, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    char *since = NULL;
    char *until = NULL;
    *archive = (struct archive){0};
    bool opened = vet(invocation, outbox, error) &&
                  read_time(invocation, arguments->since, &since, error) &&
                  read_time(invocation, arguments->until, &until, error) &&
                  archive_open(archive, invocation->session, outbox,
                               &(struct archive_filter){since, until, arguments->key}, error);
    free(since);
    free(until);
    return opened;
}

static bool refuse(const struct table_name *name, struct error *error)
{
    error_set(error, ERROR_FATAL, "%s is not an outbox in this database", name->display);
    return error_hint(error, "pgcrier status without --table lists those that are");
}

static bool find(struct invocation *invocation, const struct table_name *name, struct list *tables,
                 struct error *error)
{
    PGresult *result = pg_session_query(invocation->session, error, sql_find_outboxes,
                                        PG_PARAMETERS(name ? name->sql : NULL));
    bool found = result && (PQntuples(result) || !name);
    for (int row = 0; found && row < PQntuples(result); row++)
        list_add(tables, pg_text(result, row, "outbox"));
    if (result && !found)
        refuse(name, error);
    PQclear(result);
    return found;
}

bool choice_reported(struct invocation *invocation, struct list *tables, struct error *error)
{
    const struct declared *declared = &invocation->settings->declared;
    struct list names = {0};
    for (size_t i = 0; i < declared->outbox_count; i++)
        list_add(&names, declared->outboxes[i].queue.sql);
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_reported_outboxes, PG_PLAIN);
    pg_bind_list(request, &names);
    pg_bind_bool(request, declared_count(declared) == 0);
    list_free(&names);
    bool fine = pg_session_run(invocation->session, request, error);
    bool known = declared_count(declared) != 1 || declared->feed_count;
    for (int row = 0; fine && row < PQntuples(pg_result(request, 0)); row++) {
        list_add(tables, pg_text(pg_result(request, 0), row, "name"));
        known = known || pg_bool(pg_result(request, 0), row, "known");
    }
    pg_request_free(request);
    return fine && (known || refuse(&declared->outboxes->queue, error));
}

bool choice_outboxes(struct invocation *invocation, bool just_one, struct list *tables,
                     struct error *error)
{
    const struct declared *declared = &invocation->settings->declared;
    const struct arguments *arguments = &invocation->settings->arguments;
    /* The user has named only inboxes or mirrors, so no outbox may stand in for them. */
    if (!declared->outbox_count && declared->feed_count &&
        (arguments->has_table_flag || arguments->is_narrowed))
        return refuse(&declared->feeds->table, error);
    bool only_feeds = declared->feed_count && !just_one;
    bool found = declared->outbox_count || only_feeds || find(invocation, NULL, tables, error);
    for (size_t i = 0; found && i < declared->outbox_count; i++)
        found = find(invocation, &declared->outboxes[i].queue, tables, error);
    if (found && just_one && tables->count != 1)
        return error_set(error, ERROR_SETTINGS, "there are %zu outboxes; say which with --table",
                         tables->count);
    return found;
}
