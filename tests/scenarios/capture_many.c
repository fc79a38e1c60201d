/* One outbox takes a list or a pattern of tables. */
#include "scenarios/capturing.h"

#include "scenarios/roles.h"

#include <signal.h>

static void add_tenant(struct world *w, const char *name, int rows)
{
    sql(w, text("CREATE SCHEMA %s; CREATE TABLE %s.orders (id int PRIMARY KEY, n int);"
                "INSERT INTO %s.orders SELECT generate_series(1, %d)",
                name, name, name, rows));
}

static const char *captured(struct world *w)
{
    return sql(w, "SELECT coalesce(string_agg(source::text, ' ' ORDER BY source::text), '') FROM "
                  "pgcrier.capture");
}

static const char *events_by_table(struct world *w)
{
    return sql(w, "SELECT string_agg(entity_type || ' ' || n, ', ' ORDER BY entity_type) FROM "
                  "(SELECT entity_type, count(*) FROM outbox GROUP BY 1) c(entity_type, n)");
}

SCENARIO(tables_that_come_to_match_are_captured_and_sent_and_those_that_go_are_forgotten)
{
    create_topic(w, "@T", 3, "");
    add_tenant(w, "tenant_a", 2);
    add_tenant(w, "tenant_b", 1);
    add_tenant(w, "tenantxc", 1);
    sql(w, "CREATE SCHEMA tenant_bad; CREATE TABLE tenant_bad.orders (id int)");
    configure(
        w, "table: outbox\ntopic: '@T'\nentity: {capture: 'tenant_*.orders', snapshot: initial}");
    struct process *sidecar = start(w, "run");
    await(records(w, "@T").count == 3);
    assert_has(status_of(w), "tenant_bad.orders has no key");

    add_tenant(w, "tenant_c", 2);
    sql(w, "DROP SCHEMA tenant_b CASCADE; ALTER TABLE tenant_bad.orders ADD PRIMARY KEY (id)");
    await(records(w, "@T").count == 5);
    assert_string_equal(captured(w), "tenant_a.orders tenant_bad.orders tenant_c.orders");
    assert_int_equal(
        number(
            w,
            "SELECT count(*) FROM pg_class WHERE relnamespace = 'pgcrier_capture'::regnamespace"),
        3);
    assert_false(has_gap(w));
    stop(sidecar);

    sql(w, "UPDATE tenant_c.orders SET n = 1 WHERE id = 1");
    command(w, 0, "run --drain");
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 6);
    assert_string_equal(got.items[5].key.data, "tenant_c.orders:1");
    assert_has(got.items[5].headers, "source_table=tenant_c.orders;");
    assert_has(got.items[5].value.data, "\"entity_type\":\"tenant_c.orders\",\"entity_id\":\"1\"");
}

SCENARIO(an_initial_snapshot_resumes_after_a_crash_and_needs_only_the_printed_grants)
{
    create_topic(w, "@T", 3, "");
    add_tenant(w, "tenant_a", 12000);
    add_tenant(w, "tenant_b", 3);
    sql(w, "CREATE ROLE app");
    configure(
        w, "table: outbox\ntopic: '@T'\nentity: {capture: 'tenant_*.orders', snapshot: initial}");
    command(w, 0, "migrate");
    make_sidecar_role(w, "sidecar");
    sql(w, "GRANT USAGE ON SCHEMA pgcrier TO app");
    assert_string_equal(attempt_as(w, "app", "SELECT pgcrier.snapshot_initial('', 1)"), "42501");

    PGconn *writer = db_connect(w->postgres.url);
    db_run(writer, "BEGIN; SELECT FROM tenant_a.orders WHERE id = 7000 FOR UPDATE");
    const char *flags = text("--auto-migrate=false %s", as_role(w, "sidecar"));
    struct process *sidecar = start(w, text("run %s", flags));
    await(number(w, "SELECT count(*) FROM outbox") == 6999 + 3);
    process_end(sidecar, SIGKILL);
    PQfinish(writer);
    command(w, 0, text("run --drain %s", flags));
    assert_string_equal(events_by_table(w), "tenant_a.orders 12000, tenant_b.orders 3");
    assert_int_equal(pending(w), 0);
}

SCENARIO(snapshot_and_repair_take_all_tables_and_go_on_past_a_bad_one)
{
    create_topic(w, "@T.orders", 2, "");
    create_topic(w, "@T.items", 2, "");
    add_tenant(w, "a", 2);
    add_tenant(w, "b", 3);
    add_tenant(w, "c", 1);
    sql(w, "CREATE TABLE items (sku text PRIMARY KEY); INSERT INTO items VALUES ('x')");
    configure(w, "table: outbox\ntopic: '@T.{table}'\n"
                 "entity: {capture: ['?.orders', '!c.*', items], type: thing}");
    command(w, 0, "migrate");
    assert_has(output_of(command(w, 0, "snapshot")), "6 rows");
    command(w, 0, "run --drain");
    command(w, 0, "verify");

    /* The rows of a table that came later are missed changes. */
    add_tenant(w, "d", 2);
    assert_has(status_of(w), "d.orders is not captured yet");
    command(w, 0, "migrate");
    assert_has(status_of(w), "d.orders: rows were written before the table was captured");
    sql(w, "ALTER TABLE a.orders DISABLE TRIGGER USER; DELETE FROM a.orders WHERE id = 2;"
           "ALTER TABLE b.orders DISABLE TRIGGER USER; UPDATE b.orders SET n = 1 WHERE id = 2;"
           "ALTER TABLE b.orders DROP CONSTRAINT orders_pkey");
    assert_has(status_of(w), "(one of 2 tables)");
    assert_has(log_of(command(w, 1, "verify --repair")), "b.orders has no key");
    assert_string_equal(sql(w, "SELECT string_agg(concat(change_type, ' ', pgcrier_schema, "
                               "entity_id), ', ' ORDER BY id) FROM outbox WHERE id > 6"),
                        "Deleted a2, Created d1, Created d2");
    assert_has(log_of(command(w, 1, "snapshot")), "cannot read b.orders");
    sql(w, "ALTER TABLE b.orders ADD PRIMARY KEY (id)");
    assert_has(output_of(command(w, 0, "verify --repair")), "0 Created, 1 Updated and 0 Deleted");
    assert_false(has_gap(w));
}

SCENARIO(a_capture_grows_into_a_list_and_back_and_a_wildcard_takes_no_table_of_pgcriers)
{
    stage_capture(w,
                  "CREATE TABLE t (id int PRIMARY KEY, ssn text) PARTITION BY LIST (id);"
                  "CREATE TABLE part PARTITION OF t DEFAULT; CREATE TABLE u (id int PRIMARY KEY)",
                  "exclude: ssn");
    command(w, 0, "migrate --table outbox --entity-capture '*'");
    assert_string_equal(captured(w), "t u");
    expect_changes(w, "INSERT INTO t VALUES (1, 'secret'); INSERT INTO u VALUES (2)",
                   "Created 1 {'id':1}; Created 2 {'id':2}");

    /* A new name for the table does not make it forget its excluded column. */
    sql(w, "ALTER TABLE t RENAME ssn TO tax; ALTER TABLE t RENAME TO v");
    for (int i = 0; i < 2; i++)
        assert_has(log_of(command(w, 2, "migrate --table outbox --entity-capture '*'")),
                   "renamed to tax");
    expect_changes(w, "INSERT INTO v VALUES (3, 'secret')", "Created 3 {'id':3}");
    sql(w, "ALTER TABLE v RENAME tax TO ssn; ALTER TABLE v RENAME TO t");
    assert_has(log_of(command(w, 2, "migrate --table outbox --entity-capture t,typo,u")),
               "table public.typo does not exist");
    command(w, 0, "migrate");
    assert_string_equal(captured(w), "t");
    expect_changes(w, "INSERT INTO t VALUES (4); INSERT INTO u VALUES (4)", "Created 4 {'id':4}");
    assert_false(holds(w, "EXISTS (TABLE pgcrier.capture_set)"));
}

SCENARIO(a_capture_that_is_changed_or_forgotten_takes_no_object_of_the_users_along)
{
    add_tenant(w, "a", 0);
    add_tenant(w, "b", 0);
    configure(w, "table: outbox\ntopic: '@T'\nentity: {capture: [a.orders, b.orders]}");
    command(w, 0, "migrate");
    sql(w, text("CREATE VIEW mine AS SELECT entity_id FROM pgcrier_capture.%s",
                sql(w, "SELECT spec ->> 'name' FROM pgcrier.capture WHERE source = "
                       "'b.orders'::regclass")));
    static const char *const CHANGES[] = {"[a.orders, b.orders], old_state: true",
                                          "[a.orders, '!b.orders']"};
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
        configure(w, text("table: outbox\ntopic: '@T'\nentity: {capture: %s}", CHANGES[i]));
        assert_has(log_of(command(w, 1, "migrate")), "view public.mine is not pgcrier's");
    }
    sql(w, "INSERT INTO b.orders VALUES (1)");
    assert_string_equal(sql(w, "TABLE mine"), "1");
    sql(w, "DROP VIEW mine");
    command(w, 0, "migrate");
    assert_string_equal(captured(w), "a.orders");
}
