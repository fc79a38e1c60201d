#include "cli/status/story.h"

#include "cli/report.h"
#include "cli/settings/values.h"
#include "cli/sql.h"

bool story_tell(struct invocation *invocation, const struct list *tables, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    struct pg_array ids = {.type = PG_INT8};
    for (size_t i = 0; i < arguments->ids.count; i++) {
        int64_t first;
        int64_t last;
        value_id_range(arguments->ids.items[i], &first, &last);
        if ((uint64_t)last - (uint64_t)first >= 1000) {
            buffer_free(&ids.items);
            return error_set(error, ERROR_SETTINGS, "status looks up at most 1000 ids in a range");
        }
        for (uint64_t step = 0; step <= (uint64_t)(last - first); step++)
            pg_array_add_integer(&ids, first + (int64_t)step);
    }
    if (ids.count == 0)
        pg_array_add(&ids, (struct slice){0});
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_status_story, PG_PLAIN);
    pg_bind_list(request, tables);
    pg_bind_array(request, &ids);
    pg_bind_text(request, arguments->key);
    bool fine = pg_session_run(invocation->session, request, error);
    if (fine)
        report_rows(invocation, pg_result_take(request, 0), "rows",
                    "No such row: it was never committed, or has been delivered and deleted.");
    pg_request_free(request);
    return fine;
}
