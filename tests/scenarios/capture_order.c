/* A key's captured events come in the order of its changes, however the changes come about. */
#include "scenarios/capturing.h"

SCENARIO(foreign_key_actions_and_writable_ctes_leave_the_committed_state_last)
{
    stage_capture(
        w,
        "CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (7); CREATE TABLE t (id "
        "int PRIMARY KEY, a int REFERENCES u ON DELETE SET NULL, b int REFERENCES u ON "
        "DELETE SET NULL)",
        "");
    sql(w, "INSERT INTO t VALUES (1, 7, 7), (2, NULL, NULL); DELETE FROM outbox");
    expect_changes(w, "DELETE FROM u",
                   "Updated 1 {'id':1,'a':null,'b':7}; Updated 1 {'id':1,'a':null,'b':null}");
    expect_changes(w,
                   "WITH d AS (DELETE FROM t WHERE id = 2 RETURNING id) INSERT INTO t SELECT 2 "
                   "WHERE EXISTS (TABLE d)",
                   "Deleted 2 {'id':2,'a':null,'b':null}; Created 2 {'id':2,'a':null,'b':null}");
}

SCENARIO(the_applications_triggers_may_change_any_row_again_whatever_the_keys_type)
{
    stage_capture(w,
                  "CREATE EXTENSION ltree; CREATE TABLE t (id ltree PRIMARY KEY, n int);"
                  "CREATE FUNCTION amend() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE t "
                  "SET n = n + 1 WHERE id = 'b'; RETURN NULL; END $$;"
                  "CREATE TRIGGER amend AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION amend()",
                  "");
    expect_changes(w, "INSERT INTO t VALUES ('a', 0), ('b', 0)",
                   "Created a {'id':'a','n':0}; Created b {'id':'b','n':0}; "
                   "Updated b {'id':'b','n':1}; Updated b {'id':'b','n':2}");
    command(w, 0, "snapshot --chunk-size 1");
    assert_string_equal(take_changes(w),
                        "Created a {\"id\":\"a\",\"n\":0}; Created b {\"id\":\"b\",\"n\":2}");
}

SCENARIO(a_snapshot_goes_by_the_order_of_the_keys_own_type)
{
    stage_capture(w,
                  "CREATE EXTENSION citext; CREATE TABLE t (shop int, name citext, PRIMARY KEY "
                  "(shop, name)); INSERT INTO t SELECT s, n FROM generate_series(1, 2) s, "
                  "unnest('{a, B, c, D, e}'::text[]) n",
                  "");
    command(w, 0, "snapshot --chunk-size 2");
    assert_true(holds(w, "SELECT count(*) = 10 AND count(DISTINCT entity_id) = 10 FROM outbox"));
}

SCENARIO(what_cannot_be_captured_correctly_is_refused)
{
    static const char *const CASES[][2] = {
        {"CREATE TABLE t (id int PRIMARY KEY DEFERRABLE)", "DEFERRABLE"},
        {"CREATE TABLE t (id int PRIMARY KEY); CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s "
         "FOREIGN DATA WRAPPER w; CREATE FOREIGN TABLE p () INHERITS (t) SERVER s",
         "public.p is a foreign table"},
        {"CREATE TABLE t (ssn int PRIMARY KEY)", "published as part of the key"},
        {"CREATE TABLE t (id int PRIMARY KEY, \"SSN\" text)", "spells it SSN"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        sql(w, CASES[i][0]);
        assert_has(
            log_of(command(w, 2, "migrate --table outbox --entity-capture t --entity-exclude ssn")),
            CASES[i][1]);
        assert_false(
            holds(w, "EXISTS (SELECT FROM pg_trigger WHERE tgname LIKE 'pgcrier_capture%')"));
        sql(w, "DROP TABLE t CASCADE");
    }
}

SCENARIO(tables_that_inherit_are_captured_and_rows_may_move_between_them)
{
    stage_capture(
        w, "CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE old (own text) INHERITS (t)",
        "");
    expect_changes(w,
                   "INSERT INTO old VALUES (1, 1, 'x'); INSERT INTO t VALUES (2, 2); UPDATE t SET "
                   "n = 3 WHERE id = 1",
                   "Created 1 {'id':1,'n':1}; Created 2 {'id':2,'n':2}; Updated 1 {'id':1,'n':3}");
    expect_changes(w, "INSERT INTO old SELECT * FROM ONLY t; DELETE FROM ONLY t",
                   "Created 2 {'id':2,'n':2}; Updated 2 {'id':2,'n':2}");
    expect_changes(w, "TRUNCATE t", "Deleted 1 {'id':1,'n':3}; Deleted 2 {'id':2,'n':2}");
    start(w, "run");
    sql(w, "CREATE TABLE newer () INHERITS (t); INSERT INTO newer VALUES (5, 5)");
    repair_gap(w, "public.newer");
    sql(w, "UPDATE newer SET n = 6");
    await_mirrored(w);
}

SCENARIO(a_captured_table_may_become_a_partition_of_its_successor)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, n int)", "");
    sql(w,
        "INSERT INTO t VALUES (1, 1); ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old "
        "INCLUDING ALL) PARTITION BY RANGE (id); ALTER TABLE t ATTACH PARTITION old FOR VALUES "
        "FROM (0) TO (10); CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (11, 1)");
    command(w, 0, "migrate");
    start(w, "run");
    repair_gap(w, "made anew");
    sql(w, "DELETE FROM outbox");
    sql(w, "UPDATE t SET n = 2");
    assert_int_equal(number(w, "SELECT count(*) FROM outbox"), 2);
    await_mirrored(w);
}

/* Subscribes this scenario's database to all the tables of its database `first`. */
static void subscribe(struct world *w, PGconn *first)
{
    db_run(first, "CREATE PUBLICATION everything FOR ALL TABLES");
    db_run(first, "SELECT pg_create_logical_replication_slot('move', 'pgoutput')");
    sql(w, text("CREATE SUBSCRIPTION move CONNECTION '%s' PUBLICATION everything WITH (create_slot "
                "= false)",
                text("host=127.0.0.1 port=%d user=postgres dbname=first", w->postgres.port)));
    await(holds(w, "SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel"));
}

static PGconn *open_first(struct world *w, const char **flag)
{
    world_reconfigure(w, "wal_level = logical\nwal_retrieve_retry_interval = 20ms\n"
                         "max_replication_slots = 40\nmax_sync_workers_per_subscription = 3");
    sql(w, "CREATE DATABASE first");
    const char *url = text("postgresql://postgres@127.0.0.1:%d/first", w->postgres.port);
    *flag = text("--database-url %s", url);
    PGconn *first = db_connect(url);
    db_run(first, "CREATE TABLE t (id int PRIMARY KEY, n int)");
    return first;
}

SCENARIO(a_table_that_a_subscription_fills_is_captured)
{
    const char *flag;
    PGconn *first = open_first(w, &flag);
    db_run(first, "INSERT INTO t VALUES (1, 1), (2, 2)");
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, n int)", "");
    subscribe(w, first);
    start(w, "run");
    db_run(first, "TRUNCATE t; INSERT INTO t VALUES (3, 3), (4, 4); UPDATE t SET id = 5 WHERE id = "
                  "3; DELETE FROM t WHERE id = 4");
    await(holds(w, "ARRAY(SELECT id FROM t) = '{5}'"));
    await_mirrored(w);
    assert_int_equal(number(w, "SELECT count(*) FROM outbox"), 9);
    assert_false(has_gap(w));
    PQfinish(first);
}

/* The steps of "Moving to another server" in docs/restoring.md. */
SCENARIO(a_database_with_a_capture_moves_by_logical_replication)
{
    const char *flag;
    PGconn *first = open_first(w, &flag);
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\ntopic: '@T'\nentity: {capture: t}");
    command(w, 0, text("migrate %s", flag));
    db_run(first, "INSERT INTO t VALUES (1, 1), (2, 2)");
    postgres_tool(&w->postgres, "pg_dump", text("-s -f %s/schema.sql first", w->folder));
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s/schema.sql", w->folder));
    subscribe(w, first);
    db_run(first, "UPDATE t SET n = 3");
    command(w, 0, text("run --drain %s", flag));
    db_run(first, "DELETE FROM t WHERE id = 1");
    await(number(w, "SELECT count(*) FROM t") == 1);
    assert_int_equal(number(w, "SELECT count(*) FROM outbox"), 5);

    sql(w, "DROP SUBSCRIPTION move");
    sql(w, "SELECT setval(pg_get_serial_sequence('outbox', 'id'), max(id)) FROM outbox");
    sql(w, "INSERT INTO t VALUES (4, 4)");
    command(w, 0, "run --drain");
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 0 Updated and 0 Deleted");
    assert_false(has_gap(w));
    assert_int_equal(records(w, "@T").count, 6);
    PQfinish(first);
}
