/* The captures of a database at version 6 are replaced in place, under writers. */
#include "scenarios/capturing.h"

#define BUMP(table)                                                                                \
    "INSERT INTO " table " (id, n) VALUES (:n, 1) ON CONFLICT (id) DO UPDATE SET n = " table       \
    ".n + 1;"

/* Each key's events count from 1 to the table's value, with none missing or twice. */
#define COUNTS_UP(outbox, table)                                                                   \
    "NOT EXISTS (SELECT FROM (SELECT state, row_number() OVER (PARTITION BY entity_id ORDER BY "   \
    "id) "                                                                                         \
    "AS n FROM " outbox ") e WHERE n <> (state ->> 'n')::int) AND (SELECT count(*) FROM " outbox   \
    ") = (SELECT sum(n) FROM " table ")"

static void stage_version_6(struct world *w)
{
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_6.sql");
    create_topic(w, "@T", 3, "");
    configure(w,
              "outboxes:\n- {table: outbox, topic: '@T', entity: {capture: t, exclude: ssn}}\n"
              "- {table: parted_outbox, entity: {capture: parted, old_state: true}}\n"
              "- {table: routed, layout: debezium, topic: '{aggregatetype}'}\n"
              "- {table: events, layout: events}\n"
              "inboxes: [{table: inbox, topics: [stored]}]\nmirrors: [{table: copy, topic: '@T'}]");
}

static void await_commits(struct writers *writers)
{
    uint64_t commits = writers_commits(writers);
    await(writers_commits(writers) > commits + 50);
}

SCENARIO(captures_of_version_6_are_replaced_under_writers_and_lose_no_event)
{
    stage_version_6(w);
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 3, BUMP("t") BUMP("parted") "INSERT INTO routed (payload) VALUES (:n)",
        .keys = 20, .pause_ms = 2});
    await_commits(writers);
    /* The old triggers of the other captures go on working under the new schema. */
    assert_has(log_of(command(w, 0, "migrate --table outbox")), "from version 6 to");
    await_commits(writers);
    command(w, 0, "migrate");
    await_commits(writers);
    assert_unharmed(writers_stop(writers));

    assert_true(holds(w, COUNTS_UP("outbox", "t")));
    assert_true(holds(w, COUNTS_UP("parted_outbox", "parted")));
    assert_true(holds(w, "(SELECT count(*) FROM routed) = (SELECT count(*) FROM routed_pgcrier)"));
    assert_true(
        holds(w, "SELECT count(pgcrier_shape) > 0 AND count(pgcrier_types) > 0 FROM outbox"));
    assert_true(holds(w, "SELECT payload::text = '12.50' AND NOT published FROM events"));
    assert_true(holds(w, "to_regproc('pgcrier.capture_sql') IS NULL"));
    assert_false(has_gap(w));
    start(w, "run --table outbox --table copy");
    await_mirrored(w);
    assert_false(holds(w, "EXISTS (SELECT FROM outbox WHERE state::text ~ 'ssn')"));
}

SCENARIO(a_capture_of_version_6_whose_triggers_are_disabled_gets_a_gap)
{
    stage_version_6(w);
    sql(w, "ALTER TABLE t DISABLE TRIGGER ALL; DELETE FROM t WHERE id = 1000");
    start(w, "run --table outbox --table copy");
    await(holds(w, "to_regproc('pgcrier.capture_health') IS NOT NULL"));
    repair_gap(w, "was without its triggers");
}
