#include "cli/feeds/skip.h"
#include "cli/report.h"

/* The inboxes that are named $1, or all. */
#define INBOXES                                                                                    \
    "(SELECT DISTINCT target FROM pgcrier.feed WHERE mapping ->> 'kind' = 'inbox' AND EXISTS "     \
    "(SELECT FROM pg_class "                                                                       \
    "WHERE oid = target) AND (cardinality($1::text[]) = 0 OR target = ANY ($1::regclass[]))) i"

static bool inbox(struct invocation *invocation, struct error *error)
{
    const struct settings *settings = invocation->settings;
    const struct list *words = &settings->arguments.words;
    if (strcmp(words->items[0], "skip") == 0)
        return feeds_skip(invocation, "inbox", error);
    bool retries = strcmp(words->items[0], "retry") == 0;
    if (retries && settings->arguments.all == (words->count > 1))
        return error_set(error, ERROR_SETTINGS, "retry takes the ids of messages, or else --all");
    struct pg_array tables = {.type = PG_TEXT};
    for (size_t i = 0; i < settings->declared.feed_count; i++)
        pg_array_add(&tables, slice_of(settings->declared.feeds[i].table.sql));
    for (size_t i = 0; i < settings->declared.outbox_count && settings->tables.count; i++)
        pg_array_add(&tables, slice_of(settings->declared.outboxes[i].table.sql));
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request,
                   retries ? "SELECT target::text AS \"table\", id FROM " INBOXES
                             ", pgcrier.inbox_revive(target, nullif($2::text[], '{}')::uuid[]) id"
                           : "SELECT target::text AS \"table\", d.* FROM " INBOXES
                             ", pgcrier.inbox_list_dead(target) d",
                   PG_PLAIN);
    pg_bind_array(request, &tables);
    if (retries)
        pg_bind_list(request, &(struct list){words->items + 1, words->count - 1});
    bool fine = pg_session_run(invocation->session, request, error);
    size_t found = fine ? (size_t)PQntuples(pg_result(request, 0)) : 0;
    if (fine)
        report_rows(invocation, pg_result_take(request, 0), "messages", "No such message is dead.");
    else if (error->class == ERROR_ROW)
        error_set(error, ERROR_SETTINGS, "a message's id is a uuid");
    pg_request_free(request);
    return fine && (found + 1 >= words->count ||
                    error_set(error, ERROR_FATAL, "%zu of the messages are not dead",
                              words->count - 1 - found));
}

const struct command COMMAND_INBOX = {
    .name = "inbox",
    .operands = "list | retry ID... | " SKIP_OPERANDS,
    .verbs = " list retry skip ",
    .summary = "retries an inbox's dead messages, or skips a record",
    .details = "list shows the dead messages of the inboxes.\nretry gives them a fresh set of "
               "attempts.\n" SKIP_DETAILS,
    .connects = true,
    .run = inbox,
};
