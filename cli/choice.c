#include "cli/choice.h"

#include "cli/settings/values.h"
#include "runtime/pg/result.h"

#include <fnmatch.h>

/* Gives a time for the caller to free, or NULL for none. An age counts from the database's clock.
 */
static bool read_time(struct invocation *invocation, const char *written, char **time,
                      struct error *error)
{
    double age;
    if (!written || fnmatch("[0-9][0-9][0-9][0-9]-[0-9]*", written, 0) == 0) {
        *time = memory_text(written);
        return true;
    }
    /* 01/02/2027 is a different day to different people. */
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

bool choice_open(struct archive *archive, struct invocation *invocation,
                 const struct outbox_settings *outbox, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    char *since = NULL;
    char *until = NULL;
    *archive = (struct archive){0};
    bool opened = read_time(invocation, arguments->since, &since, error) &&
                  read_time(invocation, arguments->until, &until, error) &&
                  archive_open(archive, invocation->session, outbox,
                               &(struct archive_filter){since, until, arguments->key}, error);
    free(since);
    free(until);
    return opened;
}
