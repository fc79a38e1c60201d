/* Getting changes in: capture, snapshot and source tables. */
#include "scenarios/capturing.h"

static void capture(struct world *w, const char *table, const char *entity)
{
    sql(w, table);
    configure(w, text("table: outbox\ntopic: '@T'\nentity: {capture: orders, %s}", entity));
    command(w, 0, "migrate");
}

SCENARIO(every_way_of_writing_is_captured)
{
    capture(w,
            "CREATE TABLE orders (shop text, id int, r int, pin text, PRIMARY KEY (shop, id)); "
            "CREATE ROLE app; GRANT ALL ON orders TO app",
            "exclude: [pin]");
    expect_changes(w, "SET ROLE app; INSERT INTO orders VALUES ('a', 1, 0, 'secret'); RESET ROLE",
                   "Created ['a',1] {'shop':'a','id':1,'r':0}");
    expect_changes(w, "UPDATE orders SET r = 1; UPDATE orders SET r = 2 WHERE false",
                   "Updated ['a',1] {'shop':'a','id':1,'r':1}");
    expect_changes(
        w, "UPDATE orders SET id = 2",
        "Deleted ['a',1] {'shop':'a','id':1,'r':1}; Created ['a',2] {'shop':'a','id':2,'r':1}");
    expect_changes(
        w,
        "INSERT INTO orders VALUES ('a', 2), ('a', 3) ON CONFLICT (shop, id) DO UPDATE SET r = 9",
        "Updated ['a',2] {'shop':'a','id':2,'r':9}; Created ['a',3] {'shop':'a','id':3,'r':null}");
    expect_changes(w, "COPY orders FROM PROGRAM 'echo b,4,4,x' CSV",
                   "Created ['b',4] {'shop':'b','id':4,'r':4}");
    expect_changes(
        w, "BEGIN; DELETE FROM orders; ROLLBACK; DELETE FROM orders WHERE shop = 'a' AND id = 3",
        "Deleted ['a',3] {'shop':'a','id':3,'r':null}");
    expect_changes(
        w, "TRUNCATE orders",
        "Deleted ['a',2] {'shop':'a','id':2,'r':9}; Deleted ['b',4] {'shop':'b','id':4,'r':4}");
    assert_string_equal(output_of(command(w, 0, "migrate --dry-run")), "");

    sql(w, "INSERT INTO orders VALUES ('c', 1); DELETE FROM outbox");
    command(w, 0, "migrate --entity-on-truncate ignore");
    expect_changes(w, "TRUNCATE orders", "");
}

SCENARIO(captured_state_is_exact_whatever_the_writers_session_and_may_carry_the_old_row)
{
    create_topic(w, "@T", 1, "");
    capture(w,
            "CREATE TABLE orders (at timestamptz PRIMARY KEY, f float8, b bytea, j json, big_sum "
            "numeric)",
            "old_state: true");
    sql(w, "SET TimeZone = 'Asia/Tokyo'; SET extra_float_digits = -5; SET bytea_output = escape; "
           "SET DateStyle = German; SET search_path = nowhere;"
           "INSERT INTO public.orders VALUES ('2027-01-02 09:00', 0.1::float8 + 0.2, '\\x00', "
           "'\"\\u0000\"', 1e20);"
           "UPDATE public.orders SET big_sum = big_sum + 0.5; RESET ALL");
    command(w, 0, "run --drain");
    struct received_list got = records(w, "@T");
    assert_string_equal(got.items->key.data, "2027-01-02 00:00:00+00");
    assert_has(got.items[0].value.data, "\"state\":{\"at\":\"2027-01-02T00:00:00+00:00\",\"f\":0."
                                        "30000000000000004,\"b\":\"\\\\x00\","
                                        "\"j\":\"\\u0000\",\"big_sum\":100000000000000000000}}");
    assert_has(got.items[1].value.data,
               "\"big_sum\":100000000000000000000.5},\"old_state\":{\"at\":");
    sql(w, "DELETE FROM orders");
    command(w, 0, "run --drain --format raytree");
    assert_has(records(w, "@T").items[2].value.data, "\"bigSum\":100000000000000000000.5}");
}

static void change_shape(struct world *w)
{
    expect_changes(w, "INSERT INTO orders VALUES (1, 1, 'secret')", "Created 1 {'id':1,'total':1}");
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "UPDATE orders SET total = 1; DELETE FROM outbox");
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    sql(w, "ALTER TABLE orders RENAME id TO number; ALTER TABLE orders RENAME pin TO code; ALTER "
           "TABLE orders ADD note text");
    db_run(old, "INSERT INTO orders VALUES (2, 2, 'secret', 'old snapshot'); COMMIT");
    PQfinish(old);
    assert_string_equal(take_changes(w),
                        "Created 2 {\"number\":2,\"total\":2,\"note\":\"old snapshot\"}");
    expect_changes(w,
                   "ALTER TABLE orders ALTER total TYPE numeric; UPDATE orders SET total = 1.25 "
                   "WHERE number = 1",
                   "Updated 1 {'number':1,'total':1.25,'note':null}");
    expect_changes(w,
                   "ALTER TABLE orders DROP total; ALTER TABLE orders RENAME TO renamed; DELETE "
                   "FROM renamed WHERE number = 1; ALTER TABLE renamed RENAME TO orders",
                   "Deleted 1 {'number':1,'note':null}");
    assert_has(log_of(command(w, 2, "migrate")), "entity.exclude names column pin");
    command(w, 0, "migrate --entity-exclude code");
    expect_changes(w, "INSERT INTO orders VALUES (3, 'secret')",
                   "Created 3 {'number':3,'note':null}");
}

SCENARIO(capture_follows_renames_and_keeps_secrets_out)
{
    capture(w, "CREATE TABLE orders (id int PRIMARY KEY, total int, pin text)", "exclude: pin");
    change_shape(w);
    expect_changes(w, "ALTER TABLE orders DROP number; UPDATE orders SET note = 'x'", "");
}

SCENARIO(a_partitioned_table_is_captured_through_partitions_old_and_new)
{
    capture(w,
            "CREATE TABLE orders (id int PRIMARY KEY, total int, pin text) PARTITION BY RANGE (id);"
            "CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (10)",
            "exclude: pin");
    expect_changes(w,
                   "CREATE TABLE high (pin text, total int, id int NOT NULL); ALTER TABLE orders "
                   "ATTACH PARTITION high FOR VALUES FROM (10) TO (20);"
                   "INSERT INTO high VALUES ('secret', 5, 11)",
                   "Created 11 {'id':11,'total':5}");
    expect_changes(w, "UPDATE orders SET id = 4",
                   "Deleted 11 {'id':11,'total':5}; Created 4 {'id':4,'total':5}");
    expect_changes(w, "TRUNCATE orders", "Deleted 4 {'id':4,'total':5}");
    change_shape(w);
}

SCENARIO(any_column_name_is_only_a_name)
{
    capture(w,
            "CREATE TABLE orders (\"%s'\"\"$body$\" int PRIMARY KEY, loop int, event int, "
            "\"{name}\" int[], pin int)",
            "exclude: pin");
    sql(w, "INSERT INTO orders VALUES (1, 2, 3, '[0:0]={4}')");
    assert_string_equal(
        sql(w, "SELECT concat(pgcrier_types, state, pgcrier_text) FROM outbox"),
        "{\"%s'\\\"$body$\":1,\"loop\":2,\"event\":3,\"{name}\":[4]}{\"{name}\":\"[0:0]={4}\"}");
    command(w, 0, "snapshot");
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 0 Updated and 0 Deleted");
}

SCENARIO(a_table_without_a_key_is_refused)
{
    configure(w, "table: outbox");
    sql(w, "CREATE TABLE keyless (id int, name text)");
    assert_has(log_of(command(w, 2, "migrate --entity-capture keyless")),
               "has no key that identifies its rows");
    assert_has(log_of(command(w, 1, "migrate --entity-capture absent")),
               "public.absent does not exist");
}

#define BUMP                                                                                       \
    "INSERT INTO orders (id, n) VALUES (:n, 1) ON CONFLICT (id) DO UPDATE SET n = orders.n + 1"
#define GOES_BACK                                                                                  \
    "EXISTS (SELECT FROM (SELECT (state ->> 'n')::numeric - lag((state ->> 'n')::numeric) "        \
    "OVER (PARTITION BY entity_id ORDER BY id) AS step FROM outbox) s WHERE step < 0)"

SCENARIO(columns_of_a_captured_table_change_under_load_and_no_write_fails)
{
    create_topic(w, "@T", 3, "");
    capture(w, "CREATE TABLE orders (id int PRIMARY KEY, n int, a text, b int)", "");
    checker_watch(w->db, "outbox", w->topic, true);
    start(w, "run");
    struct writers *writers =
        writers_start((struct writing){w->postgres.url, 4, BUMP, .keys = 20, .pause_ms = 1});
    static const char *const CHANGES[] = {"RENAME a TO z", "DROP b", "ADD c float8 DEFAULT 0.1",
                                          "ALTER n TYPE numeric USING n + 0.5",
                                          "ALTER id TYPE bigint"};
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
        sql(w, text("ALTER TABLE orders %s", CHANGES[i]));
        uint64_t commits = writers_commits(writers);
        await(writers_commits(writers) > commits + 100);
        if (i == 2)
            command(w, 0, "migrate");
    }
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);
    assert_false(holds(w, GOES_BACK));
    assert_true(holds(w, "SELECT bool_and(to_jsonb(o) = (SELECT state::jsonb FROM outbox WHERE "
                         "entity_id = o.id::text ORDER BY id DESC LIMIT 1)) FROM orders o"));
}

SCENARIO(a_snapshot_resumes_and_never_puts_an_older_state_after_a_newer)
{
    capture(w,
            "CREATE TABLE orders (id int PRIMARY KEY, n int); INSERT INTO orders SELECT "
            "generate_series(0, 4999), 0",
            "");
    struct writers *writers =
        writers_start((struct writing){w->postgres.url, 4, BUMP, .keys = 5000, .erratic = true});
    struct process *first = start(w, "snapshot --chunk-size 100 --rate 1000");
    await(number(w, "SELECT snapshot_rows FROM pgcrier.capture") >= 500);
    process_end(first, SIGKILL);
    struct process *second = command(w, 0, "snapshot --chunk-size 300 --json");
    assert_has(log_of(second), "resuming after");
    assert_string_equal(output_of(second), "{\"emitted\":5000}\n");
    assert_unharmed(writers_stop(writers));
    assert_true(holds(w, "SELECT count(*) = 5000 AND count(DISTINCT entity_id) = 5000 FROM outbox "
                         "WHERE change_type = 'Created'"));
    assert_false(holds(w, GOES_BACK));
}

SCENARIO(recording_a_change_numbers_the_entitys_versions)
{
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\ntopic: '@T'\nentity: {key: [shop, id], source_table: versions, "
                 "state: {shop: text, id: int, total: numeric}}");
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, true);
    sql(w, text("CREATE ROLE application; %s",
                output_of(command(w, 0, "migrate --grants application --as application"))));
    struct writers *writers = writers_start(
        (struct writing){w->postgres.url, 4,
                         "SET LOCAL ROLE application; SELECT pgcrier.record('outbox', 'Updated', "
                         "jsonb_build_object('shop', 'a', 'id', :n, 'total', 1.10))",
                         .keys = 3, .erratic = true});
    await(writers_commits(writers) > 200);
    assert_unharmed(writers_stop(writers));
    command(w, 0, "run --drain");
    judge_delivered(w);
    assert_true(holds(w, "SELECT bool_and(version = n) FROM (SELECT version, row_number() OVER "
                         "(PARTITION BY entity_id ORDER BY id) n FROM outbox) x"));
    assert_true(holds(w, "SELECT sum(version) = (SELECT count(*) FROM outbox) FROM versions"));
    assert_has(records(w, "@T").items->value.data, "\"total\":1.10}");
    assert_has(records(w, "@T").items->key.data, "[\"a\",");
    static const char *const MISTAKES[][2] = {
        {"'Updated', '{\"shop\": \"a\"}'", "lacks its key, \"id\""},
        {"'Upsert', '{\"shop\": \"a\", \"id\": 1}'", "change type"},
        {"'Updated', '{\"shop\": \"a\", \"id\": 1, \"totl\": 1}'", "state_totl"}};
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++) {
        PQclear(PQexec(w->db, text("SELECT pgcrier.record('outbox', %s)", MISTAKES[i][0])));
        assert_has(PQerrorMessage(w->db), MISTAKES[i][1]);
    }
}
