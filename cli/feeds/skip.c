#include "cli/feeds/skip.h"

#include "cli/report.h"
#include "cli/sql.h"

#include <regex.h>

enum { TOPIC = 2, PARTITION, FIRST, LAST = 6, GROUPS };

static bool bind_place(struct pg_request *request, const char *place)
{
    regex_t form;
    regmatch_t groups[GROUPS];
    if (regcomp(&form, "^(([^:]+):)?([0-9]{1,9}):([0-9]{1,18})(-([0-9]{1,18}))?$", REG_EXTENDED))
        return false;
    bool matches = !regexec(&form, place, GROUPS, groups, 0);
    regfree(&form);
    static const int WANTED[] = {TOPIC, PARTITION, FIRST, LAST};
    for (size_t i = 0; matches && i < COUNT_OF(WANTED); i++) {
        regmatch_t group = groups[WANTED[i]];
        char *text = group.rm_so < 0
                         ? NULL
                         : memory_copy(place + group.rm_so, (size_t)(group.rm_eo - group.rm_so));
        pg_bind_text(request, text);
        free(text);
    }
    return matches;
}

bool feeds_skip(struct invocation *invocation, const char *kind, struct error *error)
{
    const struct list *words = &invocation->settings->arguments.words;
    struct table_name table;
    if (words->count != 3)
        return error_set(error, ERROR_SETTINGS, "usage: pgcrier %s " SKIP_OPERANDS, kind);
    if (!table_name_parse(&table, words->items[1], error))
        return false;
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_feeds_skip, PG_PLAIN);
    pg_bind_text(request, table.sql);
    pg_bind_text(request, kind);
    bool fine =
        (bind_place(request, words->items[2]) ||
         error_set(error, ERROR_SETTINGS, "write the place as PARTITION:OFFSET, such as 2:1234")) &&
        pg_session_run(invocation->session, request, error) &&
        (PQntuples(pg_result(request, 0)) ||
         error_set(error, ERROR_SETTINGS, "%s is no %s", table.display, kind));
    if (fine)
        report_rows(invocation, pg_result_take(request, 0), "skipped", "");
    pg_request_free(request);
    table_name_free(&table);
    return fine;
}
