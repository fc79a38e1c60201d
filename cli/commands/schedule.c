#include "cli/choice.h"
#include "cli/report.h"

#include "cli/settings/values.h"
#include "cli/sql.h"

static bool add(struct invocation *invocation, const char *name, const char *cron,
                struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    if (arguments->event && (arguments->topic || arguments->key || arguments->payload))
        return error_set(
            error, ERROR_SETTINGS,
            "--event is the whole row, so --topic, --key and --payload do not go with it");
    if (arguments->at && !value_starts_with_year(arguments->at))
        return error_set(error, ERROR_SETTINGS, "--at takes a time such as 2027-01-02T03:00Z");
    struct list tables = {0};
    PGresult *saved =
        !choice_outboxes(invocation, true, &tables, error)
            ? NULL
            : pg_session_query(invocation->session, error, sql_schedule_add,
                               PG_PARAMETERS(name, arguments->tenant, cron, arguments->at,
                                             tables.items[0], arguments->event, arguments->topic,
                                             arguments->key, arguments->payload,
                                             arguments->timezone));
    list_free(&tables);
    if (saved) {
        report_rows(invocation, saved, "schedules", "");
        return true;
    }
    if (error->class == ERROR_ROW)
        error_set(error, ERROR_SETTINGS,
                  error_is(error, "22007") || error_is(error, "22008")
                      ? "--at is not a valid time"
                      : "the event or the payload is not valid JSON; for an entity outbox the "
                        "payload is an object of its state");
    error->class = error_is(error, "CR004") ? ERROR_SETTINGS : error->class;
    return false;
}

static bool remove_one(struct invocation *invocation, const char *name, struct error *error)
{
    PGresult *result =
        pg_session_query(invocation->session, error,
                         "SELECT $1::text AS removed WHERE pgcrier.schedule_remove($1, $2)",
                         PG_PARAMETERS(name, invocation->settings->arguments.tenant));
    if (result && PQntuples(result) == 0) {
        PQclear(result);
        return error_set(error, ERROR_FATAL, "there is no schedule named %s for that tenant", name);
    }
    if (result)
        report_rows(invocation, result, "schedules", "");
    return result != NULL;
}

static bool schedule(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    const struct list *words = &arguments->words;
    const char *verb = words->items[0];
    if (strcmp(verb, "add") == 0 && (words->count == 2 || (words->count == 3 && !arguments->cron)))
        return add(invocation, words->items[1],
                   words->count == 3 ? words->items[2] : arguments->cron, error);
    if (strcmp(verb, "remove") == 0 && words->count == 2)
        return remove_one(invocation, words->items[1], error);
    if (strcmp(verb, "list") != 0 || words->count > 1)
        return error_set(error, ERROR_SETTINGS,
                         "usage: pgcrier schedule %s; put quotes around the expression",
                         COMMAND_SCHEDULE.operands);
    PGresult *result =
        pg_session_query(invocation->session, error, "SELECT * FROM pgcrier.schedule_list($1)",
                         PG_PARAMETERS(arguments->tenant));
    if (result)
        report_rows(invocation, result, "schedules", "There is no schedule.");
    return result != NULL;
}

const struct command COMMAND_SCHEDULE = {
    .name = "schedule",
    .operands = "add NAME [CRON] | list | remove NAME",
    .verbs = " add list remove ",
    .summary = "adds, lists and removes schedules that emit events",
    .details = "add saves a schedule for an outbox, or replaces the one of that name and tenant. "
               "It takes a five-field cron expression in UTC or --timezone, or --at for a single "
               "event. The outbox's owner fires it.\n"
               "list shows each with its next firing.",
    .connects = true,
    .run = schedule,
};
