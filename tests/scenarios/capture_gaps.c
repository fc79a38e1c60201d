/* What no trigger can see is noticed, mended, reported as a gap, and closed by verify --repair. */
#include "scenarios/capturing.h"

#include "scenarios/roles.h"

#define PLAIN "CREATE TABLE t (id int PRIMARY KEY, n numeric(6,2), v varchar(3))"

static struct process *stage_running(struct world *w, const char *ddl, const char *flags)
{
    stage_capture(w, ddl, "");
    sql(w, "INSERT INTO t (id, n) SELECT generate_series(1, 3), 1");
    struct process *sidecar = start(w, text("run %s", flags));
    await_mirrored(w);
    return sidecar;
}

SCENARIO(a_rebuilt_table_is_captured_again_and_its_gap_shows_until_it_is_repaired)
{
    int port = port_take();
    struct process *sidecar = stage_running(w, PLAIN, text("--http 127.0.0.1:%d", port));
    sql(w, "CREATE TABLE newer (LIKE t INCLUDING ALL); INSERT INTO newer VALUES (1, 1), (2, 5), "
           "(4, 4);"
           "DROP TABLE t; ALTER TABLE newer RENAME TO t");
    await(logged(sidecar, "done: capture public.t") && logged(sidecar, "its capture has a gap"));
    await(
        strstr(http_get(port, "/metrics").body, "pgcrier_capture_gap{table=\"public.outbox\"} 1"));
    assert_has(output_of(command(w, 1, "check")), "its capture has a gap");
    command(w, 1, "status --check");
    assert_has(output_of(command(w, 0, "verify --repair --json")),
               "\"created\":1,\"updated\":1,\"deleted\":1");
    await_mirrored(w);
    command(w, 0, "status --check");
    await(
        strstr(http_get(port, "/metrics").body, "pgcrier_capture_gap{table=\"public.outbox\"} 0"));
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 0 Updated and 0 Deleted");
}

SCENARIO(triggers_that_were_disabled_leave_a_gap_even_once_they_are_enabled)
{
    stage_running(w, PLAIN, "");
    sql(w, "ALTER TABLE t DISABLE TRIGGER ALL; DELETE FROM t WHERE id = 1");
    repair_gap(w, "was disabled");
    sql(w, "ALTER TABLE t DISABLE TRIGGER ALL; DELETE FROM t WHERE id = 2; ALTER TABLE t ENABLE "
           "TRIGGER ALL");
    repair_gap(w, "was disabled");
}

SCENARIO(a_sidecar_that_may_not_migrate_still_records_the_gap)
{
    stage_capture(w, PLAIN, "");
    make_sidecar_role(w, "relay");
    struct process *sidecar = start(w, text("run %s", as_role(w, "relay")));
    sql(w, "INSERT INTO t VALUES (1); ALTER TABLE t DISABLE TRIGGER ALL; INSERT INTO t VALUES (2)");
    await(logged(sidecar, "its capture is broken") &&
          number(w, "SELECT count(*) FROM pgcrier.gap"));
    await(number(w, "SELECT count(*) FROM copy") == 1);
    command(w, 1, text("verify --repair %s", as_role(w, "relay")));
    assert_has(output_of(command(w, 0, text("status %s", as_role(w, "relay")))), "is disabled");
    command(w, 0, "verify --repair");
    await_mirrored(w);
}

SCENARIO(a_promoted_standby_has_a_gap_until_the_changes_that_it_lacks_are_undone)
{
    stage_capture(w, PLAIN, "");
    make_sidecar_role(w, "relay");
    sql(w, "INSERT INTO t (id, n) SELECT generate_series(1, 3), 1");
    command(w, 0, "run --drain");
    struct postgres standby = postgres_make_standby(text("%s/standby", w->folder), &w->postgres);
    sql(w, "UPDATE t SET n = 2 WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4)");
    command(w, 0, "run --drain");
    postgres_crash(&w->postgres);

    w->postgres = standby;
    postgres_start(&w->postgres);
    world_reconnect(w);
    w->environment = text("%s PGCRIER_DATABASE_URL=%s", w->environment, standby.url);
    assert_true(holds(w, "(pgcrier.capture_health('outbox')).cause IS NULL"));
    sql(w, "SELECT pg_promote()");
    assert_true(holds(w, "(pgcrier.capture_health('outbox')).kind = 'gap'"));
    assert_has(output_of(command(w, 1, text("status --check %s", as_role(w, "relay")))),
               "a standby was promoted");
    struct process *sidecar = start(w, text("run %s", as_role(w, "relay")));
    await(logged(sidecar, "a standby was promoted"));
    assert_has(output_of(command(w, 0, "verify --repair")),
               "1 Created, 1 Updated and 1 Deleted; gaps closed: 1");
    await(records(w, "@T").count == 9);
    await_mirrored(w);
    assert_false(has_gap(w));
}

SCENARIO(a_crash_or_a_server_that_hides_its_timeline_leaves_no_gap)
{
    stage_capture(w, PLAIN, "");
    make_sidecar_role(w, "relay");
    postgres_crash(&w->postgres);
    postgres_start(&w->postgres);
    world_reconnect(w);
    assert_false(has_gap(w));
    sql(w, "REVOKE EXECUTE ON FUNCTION pg_walfile_name FROM PUBLIC");
    assert_string_equal(
        sql(w, "SET ROLE relay; SELECT concat(cause) FROM pgcrier.capture_watch('outbox')"), "");
    assert_true(holds(w, "SELECT facts ? 'timeline 00000001' FROM pgcrier.watched"));
}

SCENARIO(partitions_come_and_go_with_events_or_a_gap)
{
    stage_running(w,
                  PLAIN " PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1);"
                        "CREATE TABLE p2 PARTITION OF t FOR VALUES IN (2); CREATE TABLE p3 "
                        "PARTITION OF t FOR VALUES IN (3)",
                  "");
    sql(w, "TRUNCATE p1; CREATE TABLE p4 PARTITION OF t FOR VALUES IN (4)");
    sql(w, "INSERT INTO t VALUES (4)");
    await_mirrored(w);
    assert_false(has_gap(w));
    sql(w, "DROP TABLE p2");
    repair_gap(w, "public.p2 was detached or dropped");
    sql(w, "ALTER TABLE t DETACH PARTITION p3 CONCURRENTLY");
    repair_gap(w, "public.p3 was detached or dropped");
    sql(w, "ALTER TABLE t ATTACH PARTITION p3 FOR VALUES IN (3)");
    repair_gap(w, "public.p3 was attached");
    sql(w, "CREATE TABLE p5 PARTITION OF t FOR VALUES IN (5); COMMIT; INSERT INTO t VALUES (5); "
           "DROP TABLE p5");
    repair_gap(w, "detached or dropped");
    sql(w,
        "CREATE TABLE p7 PARTITION OF t FOR VALUES IN (7); INSERT INTO t VALUES (7); TRUNCATE p7");
    repair_gap(w, "the transaction that made it");
    sql(w, "CREATE TABLE p6 PARTITION OF t FOR VALUES IN (6); ALTER TABLE p6 DISABLE TRIGGER ALL; "
           "INSERT INTO p6 VALUES (6); ALTER TABLE p6 ENABLE TRIGGER ALL");
    repair_gap(w, "public.p6 was attached or loaded");
}

SCENARIO(a_partition_that_the_watch_has_not_seen_has_a_gap_only_if_it_may_have_lost_rows)
{
    stage_capture(
        w, PLAIN " PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF t FOR VALUES IN (1, 2, 3)",
        "");
    sql(w, "CREATE TABLE p4 PARTITION OF t FOR VALUES IN (4)");
    sql(w, "ALTER TABLE t ADD more int; INSERT INTO t VALUES (4)");
    assert_false(has_gap(w));
    sql(w, "CREATE TABLE p5 PARTITION OF t FOR VALUES IN (5)");
    sql(w, "TRUNCATE p5; INSERT INTO t VALUES (5); TRUNCATE p5");
    assert_true(has_gap(w));
}

SCENARIO(no_event_has_a_wrong_key_while_the_primary_key_is_replaced)
{
    stage_running(w, PLAIN, "");
    sql(w, "ALTER TABLE t ADD u uuid DEFAULT gen_random_uuid(); ALTER TABLE t DROP id; UPDATE t "
           "SET n = 2;"
           "ALTER TABLE t ADD PRIMARY KEY (u); INSERT INTO t (n) VALUES (3)");
    assert_true(holds(
        w, "SELECT count(*) = 1 AND bool_and(entity_id = state ->> 'u') FROM outbox WHERE id > 3"));
    repair_gap(w, "key");
}

SCENARIO(a_truncate_from_an_old_snapshot_leaves_a_gap)
{
    stage_running(w, PLAIN, "");
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    sql(w, "INSERT INTO t VALUES (9)");
    db_run(old, "TRUNCATE t; COMMIT");
    PQfinish(old);
    repair_gap(w, "above READ COMMITTED");
}

/* If the truncation read the table, it would stand between a reader and a writer. */
SCENARIO(a_serializable_truncate_does_not_fail_and_leaves_a_gap)
{
    stage_running(w, PLAIN, "");
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT");
    sql(w, "BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t; INSERT INTO t VALUES (9); COMMIT");
    db_run(old, "TRUNCATE t; COMMIT");
    PQfinish(old);
    repair_gap(w, "under SERIALIZABLE");
}

SCENARIO(an_event_has_the_types_of_its_moment_also_from_an_old_snapshot)
{
    stage_running(w, PLAIN, "");
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "UPDATE t SET v = 'a'");
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    sql(w, "ALTER TABLE t ALTER v TYPE varchar(9)");
    db_run(old, "INSERT INTO t VALUES (4, 1, 'longer'); COMMIT");
    PQfinish(old);
    await_mirrored(w);
    assert_has(records(w, "@T").items[6].headers, "\"v\":\"character varying(9)\"");
    assert_false(has_gap(w));
    sql(w, "ALTER TABLE t ALTER n TYPE numeric(12,5); INSERT INTO t VALUES (5, 1.23456)");
    await(holds(w, "EXISTS (SELECT FROM copy WHERE n = 1.23456)"));
    repair_gap(w, "column n was rewritten");
}

SCENARIO(columns_that_are_renamed_added_with_a_default_or_dropped_leave_a_gap)
{
    stage_running(w, PLAIN, "");
    sql(w, "ALTER TABLE t ADD plain int; ALTER TABLE t ALTER plain SET DEFAULT 1; CREATE INDEX ON "
           "t (n)");
    sql(w, "VACUUM t");
    assert_false(has_gap(w));
    sql(w, "ALTER TABLE t RENAME n TO total");
    repair_gap(w, "column n was renamed");
    sql(w, "ALTER TABLE t ADD state text DEFAULT 'new'");
    repair_gap(w, "column state was added with a value");
    sql(w, "ALTER TABLE t DROP total");
    repair_gap(w, "column total was renamed, dropped");
    command(w, 0, "verify");
}

SCENARIO(a_generated_column_has_its_value)
{
    bool has_virtual = PQserverVersion(w->db) >= 180000;
    stage_capture(
        w,
        text("CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) %s)",
             has_virtual ? "VIRTUAL" : "STORED"),
        "old_state: true");
    expect_changes(
        w, "INSERT INTO t VALUES (1); UPDATE t SET id = 2",
        "Created 1 {'id':1,'twice':2}; Deleted 1 {'id':1,'twice':2}; Created 2 {'id':2,'twice':4}");
}

/* It needs no mirror, and no row of the outbox: only the topic. */
SCENARIO(repair_reads_every_format_and_leaves_other_entities_of_the_topic_alone)
{
    static const char *const FORMATS[] = {"format: json, compression: gzip",
                                          "format: raytree, compression: lz4",
                                          "format: cloudevents"};
    struct buffer settings = {0};
    create_topic(w, "@T", 2, "");
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        sql(w, text("CREATE TABLE t%zu (shop text, id int, unit_price numeric, doc json, PRIMARY "
                    "KEY (shop, id))",
                    i));
        buffer_format(&settings,
                      "\n- {table: outbox%zu, %s, entity: {capture: t%zu, names: {doc: paper}}}", i,
                      FORMATS[i], i);
    }
    configure(
        w, text("topic: '@T'\nafter_publish: delete\noutboxes:%s", keep(buffer_take(&settings))));
    command(w, 0, "migrate");
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        sql(w, replace_all(
                   "INSERT INTO @ SELECT 'a\"b', generate_series(1, 5), 1.0, '\"\\u0000\"';"
                   "ALTER TABLE @ DISABLE TRIGGER ALL; DELETE FROM @ WHERE id < 3; UPDATE @ SET "
                   "unit_price = 1.00 WHERE id = 3; INSERT INTO @ VALUES ('', 6)",
                   "@", text("t%zu", i)));
    command(w, 0, "run --drain");
    assert_int_equal(count_of(output_of(command(w, 0, "verify --repair")),
                              "read 5 records; emitted 1 Created, 1 Updated and 2 Deleted"),
                     3);
    assert_int_equal(
        count_of(output_of(command(w, 0, "verify --repair")), "0 Created, 0 Updated and 0 Deleted"),
        3);
}

SCENARIO(repairs_under_writers_never_put_an_older_state_last)
{
    stage_running(w, PLAIN, "");
    struct writers *writers =
        writers_start((struct writing){w->postgres.url, 3,
                                       "INSERT INTO t VALUES (:n, 0) ON CONFLICT (id) DO UPDATE "
                                       "SET n = t.n + 1; DELETE FROM t WHERE id = :n AND n > 1",
                                       .keys = 300, .pause_ms = 1, .erratic = true});
    for (int round = 0; round < 3; round++) {
        uint64_t commits = writers_commits(writers);
        sql(w, "ALTER TABLE t DISABLE TRIGGER ALL");
        await(writers_commits(writers) > commits + 300);
        command(w, 0, "verify --repair");
    }
    assert_unharmed(writers_stop(writers));
    await_mirrored(w);
}

SCENARIO(repair_sends_the_rows_of_a_debezium_outbox_that_were_missed)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregateid text, "
           "payload text)");
    configure(w, "table: outbox\nlayout: debezium\ntopic: '@T'");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO outbox (payload) VALUES ('seen'); ALTER TABLE outbox DISABLE TRIGGER ALL;"
           "INSERT INTO outbox (payload) VALUES ('missed')");
    command(w, 0, "run --drain");
    assert_true(has_gap(w));
    command(w, 0, "verify --repair");
    command(w, 0, "run --drain");
    assert_false(has_gap(w));
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 2);
    assert_string_equal(got.items[1].value.data, "missed");
}
