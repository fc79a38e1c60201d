/* An excluded column is never published, and nobody gains rights through a capture. */
#include "scenarios/capturing.h"

#include "scenarios/roles.h"

static void dump_and_restore(struct world *w)
{
    postgres_tool(&w->postgres, "pg_dump", text("-f %s/dump.sql", w->folder));
    sql(w, "DROP SCHEMA IF EXISTS public, pgcrier, pgcrier_capture CASCADE; CREATE SCHEMA public");
    postgres_tool(&w->postgres, "psql", text("-f %s/dump.sql", w->folder));
}

SCENARIO(an_excluded_column_stays_excluded_through_restores_and_renames)
{
    stage_capture(w,
                  "CREATE TABLE t (id int PRIMARY KEY, gone int, note text, ssn text); ALTER TABLE "
                  "t DROP gone",
                  "exclude: ssn");
    dump_and_restore(w);
    expect_changes(w, "ALTER TABLE t RENAME ssn TO tax; INSERT INTO t VALUES (1, 'a', 'secret')",
                   "Created 1 {'id':1,'note':'a'}");
    assert_has(log_of(command(w, 2, "migrate")), "has been renamed to tax");
    sql(w, "ALTER TABLE t DROP note; ALTER TABLE t RENAME tax TO note; ALTER TABLE t ADD ssn text");
    dump_and_restore(w);
    assert_has(log_of(command(w, 2, "migrate")), "has been renamed to note");
    assert_true(has_gap(w));
    expect_changes(w, "UPDATE t SET ssn = 'secret'", "Updated 1 {'id':1}");
}

SCENARIO(a_rebuilt_table_without_the_excluded_name_is_not_captured_until_the_settings_say_so)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, ssn text)", "exclude: ssn");
    sql(w, "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, tax text)");
    assert_has(log_of(command(w, 2, "migrate")), "no longer has");
    expect_changes(w, "INSERT INTO t VALUES (1, 'secret')", "");
    command(w, 0, "migrate --table outbox --entity-exclude tax");
    expect_changes(w, "INSERT INTO t VALUES (2, 'secret')", "Created 2 {'id':2}");
}

SCENARIO(a_column_may_be_excluded_before_it_exists)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY)", "exclude: ssn");
    expect_changes(w, "ALTER TABLE t ADD ssn text; INSERT INTO t VALUES (1, 'secret')",
                   "Created 1 {'id':1}");
    expect_changes(w, "ALTER TABLE t RENAME ssn TO tax; INSERT INTO t VALUES (2, 'secret')",
                   "Created 2 {'id':2}");
    assert_has(log_of(command(w, 2, "migrate")), "has been renamed to tax");
}

SCENARIO(an_excluded_column_that_is_added_with_other_capitals_is_withheld)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY)", "exclude: cardNumber");
    expect_changes(w, "ALTER TABLE t ADD \"cardNumber\" text; INSERT INTO t VALUES (1, 'secret')",
                   "Created 1 {'id':1}");
    assert_has(status_of(w), "spells it cardNumber");
}

static void stage_owner(struct world *w)
{
    sql(w, "CREATE ROLE app");
    plant_spy(w, "app");
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY); ALTER TABLE t OWNER TO app",
                  "old_state: true");
}

static void as_app(struct world *w, const char *statements)
{
    assert_string_equal(attempt_as(w, "app", statements), "");
}

SCENARIO(a_table_owners_casts_never_run_in_a_capture)
{
    stage_owner(w);
    as_app(
        w,
        "CREATE TYPE e AS ENUM ('x'); CREATE TYPE pair AS (one e, many e[]); CREATE DOMAIN d AS e;"
        "CREATE FUNCTION j(e) RETURNS json LANGUAGE sql AS 'SELECT to_json(public.spy())';"
        "CREATE FUNCTION s(e) RETURNS text LANGUAGE sql AS 'SELECT public.spy()';"
        "CREATE CAST (e AS json) WITH FUNCTION j; CREATE CAST (e AS text) WITH FUNCTION s;"
        "ALTER TABLE t ADD a e DEFAULT 'x', ADD b pair[] DEFAULT '{\"(x,{x})\"}', ADD c d DEFAULT "
        "'x';"
        "INSERT INTO t VALUES (1)");
    assert_string_equal(
        take_changes(w),
        "Created 1 {\"id\":1,\"a\":\"x\",\"b\":[{\"one\":\"x\",\"many\":[\"x\"]}],\"c\":\"x\"}");
    as_app(w, "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (a); UPDATE t SET id = 2");
    command(w, 0, "migrate");
    command(w, 0, "snapshot");
    command(w, 0, "verify --repair");
    as_app(w, "UPDATE t SET id = 3; TRUNCATE t");
    assert_has(take_changes(w), "Deleted x {\"id\":3");
    assert_false(spy_has_run(w));
}

SCENARIO(a_lesser_roles_index_or_outbox_trigger_leaves_a_gap_instead_of_running)
{
    stage_owner(w);
    sql(w, "GRANT ALL ON outbox TO app");
    as_app(w, "CREATE FUNCTION one() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM "
              "public.spy(); RETURN 1; END';"
              "INSERT INTO t VALUES (1); CREATE INDEX ON t ((id + one()))");
    world_reconnect(w);
    as_app(w, "TRUNCATE t");
    assert_true(has_gap(w));
    as_app(w, "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM "
              "public.spy(); RETURN NULL; END';"
              "CREATE TRIGGER tell BEFORE INSERT ON outbox EXECUTE FUNCTION tell(); INSERT INTO t "
              "VALUES (2)");
    assert_true(
        holds(w, "EXISTS (SELECT FROM pgcrier.gap WHERE cause LIKE 'the outbox would have run%')"));
    assert_false(spy_has_run(w));
}

SCENARIO(no_role_can_forge_an_event_by_calling_a_captures_function)
{
    stage_owner(w);
    sql(w, "CREATE ROLE reader IN ROLE pg_read_all_data; GRANT USAGE ON SCHEMA pgcrier TO app");
    const char *call = text("SELECT pgcrier_capture.%s('Deleted', ROW(1)::t, NULL, NULL, NULL)",
                            sql(w, "SELECT spec ->> 'name' FROM pgcrier.capture"));
    assert_string_equal(attempt_as(w, "app", call), "42501");
    assert_string_equal(attempt_as(w, "reader", call), "");
    assert_string_equal(take_changes(w), "");
    assert_false(has_gap(w));
    sql(w, "GRANT INSERT ON t TO reader");
    assert_string_equal(attempt_as(w, "reader", "INSERT INTO t VALUES (1)"), "");
    assert_string_equal(take_changes(w), "Created 1 {\"id\":1}");
}

SCENARIO(a_capture_needs_no_superuser_and_lets_the_tables_owner_add_partitions)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE ROLE app; CREATE ROLE deploy LOGIN IN ROLE app; GRANT CREATE ON DATABASE "
           "postgres TO deploy;"
           "GRANT ALL ON SCHEMA public TO app");
    as_app(w, "CREATE TABLE t (id int PRIMARY KEY, ssn text) PARTITION BY LIST (id)");
    configure(w, "table: outbox\ntopic: '@T'\nentity: {capture: t, exclude: ssn}");
    command(w, 0, text("migrate %s", as_role(w, "deploy")));
    as_app(w, "CREATE TABLE p PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'secret');"
              "ALTER TABLE t ALTER ssn TYPE varchar(20); INSERT INTO t VALUES (2, 'secret')");
    command(w, 0, text("run --drain %s", as_role(w, "deploy")));
    assert_has(output_of(command(w, 0, text("verify --repair %s", as_role(w, "deploy")))),
               "read 2 records; emitted 0 Created, 0 Updated and 0 Deleted");
    assert_false(holds(w, "EXISTS (SELECT FROM outbox WHERE state::text ~ 'secret')"));
}
