#include "scenarios/capturing.h"

/* A table's rows, each as its values that are not null. */
#define ROWS_OF(table)                                                                             \
    "ARRAY(SELECT (SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(r.*)) WHERE "      \
    "value "                                                                                       \
    "<> 'null' AND key !~ '^pgcrier_|^ssn$')::text FROM " table " r ORDER BY 1)"

void stage_capture(struct world *w, const char *ddl, const char *entity)
{
    create_topic(w, "@T", 3, "");
    sql(w, ddl);
    configure(w, text("outboxes: [{table: outbox, topic: '@T', entity: {capture: t, %s}}]\n"
                      "mirrors: [{table: copy, topic: '@T'}]",
                      entity));
    command(w, 0, "migrate");
}

const char *take_changes(struct world *w)
{
    return sql(w, "WITH taken AS (DELETE FROM outbox RETURNING *) "
                  "SELECT coalesce(string_agg(concat_ws(' ', change_type, entity_id, state), '; ' "
                  "ORDER BY id), '') FROM taken");
}

void expect_changes(struct world *w, const char *statements, const char *expected)
{
    sql(w, statements);
    assert_string_equal(take_changes(w), replace_all(expected, "'", "\""));
}

void await_mirrored(struct world *w)
{
    for (uint64_t began = timer_now(); pending(w) || !holds(w, ROWS_OF("t") " = " ROWS_OF("copy"));
         uv_sleep(20))
        require(timer_now() - began < PATIENCE_MS, "the table has %s, and the mirror %s",
                sql(w, "SELECT " ROWS_OF("t")), sql(w, "SELECT " ROWS_OF("copy")));
}

const char *status_of(struct world *w)
{
    return output_of(command(w, 0, "status --json"));
}

bool has_gap(struct world *w)
{
    return strstr(status_of(w), "its capture ") != NULL;
}

void repair_gap(struct world *w, const char *cause)
{
    const char *reported = text(
        "(pgcrier.capture_health('outbox')).cause LIKE 'its capture has a gap: %%%s%%'", cause);
    await(holds(w, reported));
    assert_has(status_of(w), cause);
    command(w, 0, "verify --repair");
    assert_false(has_gap(w));
    await_mirrored(w);
}
