#include "cli/choice.h"
#include "cli/report.h"

#include "cli/settings/values.h"
#include "cli/sql.h"

/* An outbox without failures is not read, so it does not matter if it is missing or locked. */
#define FAILURES                                                                                   \
    " FROM (SELECT DISTINCT outbox, outbox::text AS t FROM pgcrier.failure WHERE CASE WHEN "       \
    "outbox::text !~ '^[0-9]' THEN parse_ident(outbox::text) END IN "                              \
    "(SELECT parse_ident(unnest($1::text[]))) ORDER BY t) o, pgcrier.failures(outbox) f"

static bool list_rows(struct invocation *invocation, const struct list *tables, struct error *error)
{
    bool json = invocation->settings->arguments.json;
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request,
                   json ? "SELECT t AS \"table\", f.*" FAILURES
                        : "SELECT t AS \"table\", id, state, topic, key, waiting, attempts, "
                          "failed_at, tag, error" FAILURES,
                   PG_PLAIN);
    pg_bind_list(request, tables);
    bool fine = pg_session_run(invocation->session, request, error);
    if (fine)
        report_rows(invocation, pg_result_take(request, 0), "rows", "No row is quarantined.");
    pg_request_free(request);
    return fine;
}

/* The ids that follow the verb, as an array for SQL. */
static bool read_ids(const struct arguments *arguments, struct buffer *ids, struct error *error)
{
    const struct list *words = &arguments->words;
    if (arguments->all == (words->count > 1))
        return error_set(error, ERROR_SETTINGS, "%s takes the ids of rows, or else --all",
                         words->items[0]);
    for (size_t i = 1; i < words->count; i++) {
        int64_t first;
        int64_t last;
        if (!value_id_range(words->items[i], &first, &last) || first != last)
            return error_set(error, ERROR_SETTINGS, "\"%s\" is not a row's id", words->items[i]);
        buffer_add_char(ids, i == 1 ? '{' : ',');
        buffer_add_integer(ids, first);
    }
    buffer_add_text(ids, ids->size ? "}" : "");
    return true;
}

static bool act(struct invocation *invocation, const struct list *tables, const char *ids,
                bool discards, struct error *error)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_quarantine_act, PG_PLAIN);
    pg_bind_list(request, tables);
    pg_bind_text(request, *ids ? ids : NULL);
    pg_bind_bool(request, discards);
    pg_bind_bool(request, invocation->settings->arguments.scrub);
    bool fine = pg_session_run(invocation->session, request, error);
    int missing = 0;
    for (int row = 0; fine && row < PQntuples(pg_result(request, 0)); row++)
        missing += *pg_text(pg_result(request, 0), row, "outcome") == 'n';
    if (fine)
        report_rows(invocation, pg_result_take(request, 0), "rows", "No row is quarantined.");
    pg_request_free(request);
    return fine && (!missing || error_set(error, ERROR_FATAL,
                                          "%d of the rows are not failed or quarantined", missing));
}

static bool quarantine(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    const char *verb = arguments->words.items[0];
    struct list tables = {0};
    struct buffer ids = {0};
    bool fine =
        strcmp(verb, "list") == 0
            ? choice_reported(invocation, &tables, error) && list_rows(invocation, &tables, error)
            : read_ids(arguments, &ids, error) &&
                  choice_outboxes(invocation, true, &tables, error) &&
                  act(invocation, &tables, buffer_text(&ids), strcmp(verb, "discard") == 0, error);
    buffer_free(&ids);
    list_free(&tables);
    return fine;
}

const struct command COMMAND_QUARANTINE = {
    .name = "quarantine",
    .operands = "list | retry ID... | discard ID...",
    .verbs = " list retry discard ",
    .summary = "lists, retries and discards the rows that need a person",
    .details = "list shows the failed and quarantined rows, and how many wait behind each.\n"
               "retry gives rows a fresh set of attempts; mend the row or the topic first.\n"
               "discard moves rows to pgcrier.discarded, unsent, and lets their keys go on.\n"
               "Where there are several outboxes, --table says which.",
    .connects = true,
    .run = quarantine,
};
