/* No role gains rights through pgcrier, and a role with none cannot stop it. */
#include "scenarios/roles.h"

#define DENIED "42501"
#define STORED_SETTINGS                                                                            \
    "topic: '@T'\noutboxes: [{table: outbox, layout: events}]\n"                                   \
    "inboxes: [{table: inbox, topics: [stored]}]\n"

SCENARIO(the_sidecars_role_cannot_store_sql_that_the_owner_runs)
{
    create_topic(w, "@T", 1, "");
    configure(w, STORED_SETTINGS);
    command(w, 0, "migrate");
    make_sidecar_role(w, "relay");
    plant_spy(w, "relay");
    insert(w, 1, 1);
    sql(w, "GRANT ALL ON ALL TABLES IN SCHEMA pgcrier TO relay");
    static const char *const ATTEMPTS[] = {
        "UPDATE pgcrier.outbox SET mapping = mapping || '{\"key\": \"public.spy()\"}'",
        "UPDATE pgcrier.outbox SET mapping = mapping || '{\"source_table\": \"public.mine\"}'",
        ("WITH l AS (UPDATE pgcrier.lease SET outbox = 'spied') UPDATE pgcrier.outbox SET outbox = "
         "'spied'"),
        "INSERT INTO pgcrier.outbox (outbox, mapping) VALUES ('spied', '{}')",
        "UPDATE pgcrier.feed SET mapping = mapping || '{\"state\": \"public.spy()\"}'",
        "UPDATE pgcrier.feed SET target = 'spied'",
        "SELECT pgcrier.feed_register('inbox', 'a', '{\"kind\": \"inbox\"}')",
    };
    for (size_t i = 0; i < COUNT_OF(ATTEMPTS); i++)
        require(strcmp(attempt_as(w, "relay", ATTEMPTS[i]), DENIED) == 0, "allowed: %s",
                ATTEMPTS[i]);
    assert_has(output_of(command(w, 0, "status --id 1")), "k0");
    assert_false(spy_has_run(w));
}

SCENARIO(sql_that_was_stored_before_the_upgrade_never_runs)
{
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_5.sql");
    sql(w, "CREATE ROLE relay");
    plant_spy(w, "relay");
    sql(w,
        "UPDATE pgcrier.outbox SET mapping = mapping || '{\"key\": \"public.spy()\", \"pending\": "
        "\"public.spy() > ''''\", \"source_table\": \"(SELECT public.spy())\"}';"
        "UPDATE pgcrier.feed SET mapping = mapping || '{\"live\": \"public.spy() > ''''\", "
        "\"lane\": \"public.spy()::int8\"}'");
    /* Neither orders_outbox nor the inbox is declared, so neither is registered again. */
    configure(w, "table: outbox\nlayout: events");
    command(w, 0, "migrate");
    command(w, 0, "status --id 1-10");
    assert_has(sql(w, "SELECT cause FROM pgcrier.status('{orders_outbox}')"),
               "has not been migrated since");
    assert_string_equal(sql(w, "SELECT payload FROM pgcrier.inbox_claim('inbox')"), "1");
    assert_false(spy_has_run(w));
    assert_false(holds(w, "EXISTS (SELECT FROM pgcrier.outbox WHERE mapping::text ~ 'spy')"));
}

SCENARIO(a_sidecar_that_may_not_migrate_goes_on_after_its_settings_change)
{
    stage_events(w, "", "");
    make_sidecar_role(w, "relay");
    create_topic(w, "@T_other", 1, "");
    static const char *const FLAGS[] = {"--auto-migrate", "--no-auto-migrate"};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
        insert(w, 5, 1);
        assert_has(
            log_of(command(
                w, 0, text("run --drain --topic @T_other %s %s", FLAGS[i], as_role(w, "relay")))),
            "register public.outbox");
    }
    assert_int_equal(records(w, "@T_other").count, 10);
    assert_has(log_of(command(w, 0, "migrate --topic @T_other")), "done: register");
    assert_string_equal(sql(w, "SELECT topic FROM pgcrier.rows('outbox', 1)"),
                        expand(w, "@T_other"));
}

SCENARIO(a_schedule_inserts_only_what_its_author_could)
{
    configure(w, "layout: events\noutboxes: [mine, theirs]");
    command(w, 0, "migrate");
    sql(w, "CREATE ROLE app; SELECT pgcrier.schedule_add('theirs', '0 0 * * *', 'theirs')");
    sql(w, output_of(command(w, 0, "migrate --grants app --as application --table mine")));
    assert_string_equal(attempt_as(w, "app",
                                   "INSERT INTO mine (payload) VALUES ('1') RETURNING id;"
                                   "SELECT pgcrier.schedule_add('a', '0 0 * * *', 'mine');"
                                   "SELECT pgcrier.schedule_add('b', '0 0 * * *', 'mine');"
                                   "SELECT pgcrier.schedule_list(), pgcrier.schedule_remove('b')"),
                        "");
    static const char *const ATTEMPTS[] = {
        "INSERT INTO pgcrier.schedule VALUES ('', 'c', 'theirs', NULL, '{}', now(), now())",
        "UPDATE pgcrier.schedule SET outbox = 'theirs' WHERE name = 'a'",
        "UPDATE pgcrier.schedule SET event = '{\"key\": \"x\"}' WHERE name = 'theirs'",
        "UPDATE pgcrier.schedule SET next_at = now() WHERE name = 'theirs'",
        "UPDATE pgcrier.schedule SET try_at = now() WHERE name = 'theirs'",
        "SELECT pgcrier.schedule_add('theirs', '0 0 * * *', 'mine')",
        "SELECT pgcrier.schedule_remove('theirs')",
    };
    for (size_t i = 0; i < COUNT_OF(ATTEMPTS); i++)
        require(strcmp(attempt_as(w, "app", ATTEMPTS[i]), DENIED) == 0, "allowed: %s", ATTEMPTS[i]);
    sql(w, "REVOKE INSERT ON mine FROM app; GRANT INSERT (key, headers) ON mine TO app");
    assert_string_equal(
        attempt_as(w, "app",
                   "UPDATE pgcrier.schedule SET event = '{\"topic\": \"x\"}' WHERE name = 'a'"),
        DENIED);
}

/* Each is code of the table's owner, and a command of the superuser's that would run it. */
static const struct trap {
    const char *code;
    const char *command;
} TRAPS[] = {
    {"CREATE FUNCTION t() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM public.spy(); RETURN "
     "NEW; END';"
     "CREATE TRIGGER t AFTER UPDATE ON outbox EXECUTE FUNCTION t()",
     "run --drain"},
    {"ALTER TABLE outbox ADD CHECK (NOT published OR spy() > '')", "run --drain"},
    {"ALTER TABLE outbox ADD CHECK (NOT published OR query_to_xml('SELECT public.spy()', true, "
     "true, '') IS NOT NULL)",
     "run --drain"},
    {"CREATE TYPE mood AS ENUM ('a'); CREATE FUNCTION j(mood) RETURNS json LANGUAGE sql AS "
     "'SELECT public.spy()::json'; CREATE CAST (mood AS json) WITH FUNCTION j;"
     "ALTER TABLE outbox ADD state_moods mood[] DEFAULT '{a}'",
     "run --drain"},
    {"CREATE TYPE mood AS ENUM ('x'); CREATE FUNCTION j(mood) RETURNS text LANGUAGE sql AS "
     "'SELECT public.spy()'; CREATE CAST (mood AS text) WITH FUNCTION j;"
     "ALTER TABLE outbox ALTER entity_id TYPE mood USING 'x'",
     "status --id 1"},
    {"CREATE TYPE mood AS ENUM ('x'); CREATE FUNCTION j(mood) RETURNS text LANGUAGE sql AS "
     "'SELECT public.spy()'; CREATE CAST (mood AS text) WITH FUNCTION j;"
     "ALTER TABLE outbox ALTER entity_id TYPE mood USING 'x'; UPDATE outbox SET published = true",
     "replay --all"},
    {"CREATE FUNCTION i() RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN public.spy() > "
     "''; END$$;"
     "CREATE INDEX ON outbox (version) WHERE i()",
     "status --check"},
    {"ALTER TABLE outbox ADD note text DEFAULT spy()", "schedule add a --at 2100-01-01"},
    {"CREATE DOMAIN d AS int CHECK (spy() > ''); ALTER TABLE outbox ADD n d",
     "schedule add a --at 2100-01-01"},
    {"CREATE TABLE child (CHECK (NOT published OR spy() > '')) INHERITS (outbox);"
     "INSERT INTO child (id, entity_id, change_type) VALUES (9, 'x', 'Created')",
     "run --drain"},
};

SCENARIO(a_table_owners_code_does_not_run_as_the_superuser)
{
    create_topic(w, "@T", 1, "");
    configure(w, "table: outbox\ntopic: '@T'\nprogress: column");
    sql(w, "CREATE ROLE app");
    plant_spy(w, "app");
    for (size_t i = 0; i < COUNT_OF(TRAPS); i++) {
        sql(w, "DROP TABLE IF EXISTS outbox CASCADE; DROP TYPE IF EXISTS mood CASCADE");
        command(w, 0, "migrate");
        sql(w, "ALTER TABLE outbox OWNER TO app; INSERT INTO outbox (entity_id, change_type) "
               "VALUES ('x', 'Created')");
        assert_string_equal(attempt_as(w, "app", TRAPS[i].code), "");
        struct process *refused = start(w, TRAPS[i].command);
        process_wait(refused);
        require(!spy_has_run(w), "%s ran as the superuser", TRAPS[i].code);
        assert_int_equal(refused->status, 1);
        assert_has(text("%s%s", log_of(refused), output_of(refused)),
                   "role app would gain the rights of postgres");
    }
    /* What runs with the owner's own rights, or is built in and harmless, is no obstacle. */
    sql(w, "DROP TABLE child; ALTER FUNCTION t SECURITY DEFINER; CREATE TRIGGER t AFTER UPDATE ON "
           "outbox "
           "EXECUTE FUNCTION t(); ALTER TABLE outbox ADD CHECK (length(entity_id) < 9)");
    command(w, 0, "run --drain");
    assert_int_equal(records(w, "@T").count, 1);
    assert_false(spy_has_run(w));
}

SCENARIO(a_schema_that_another_role_has_prepared_is_not_migrated)
{
    configure(w, "table: outbox");
    sql(w, "CREATE ROLE squatter; CREATE ROLE migrator LOGIN; GRANT CREATE ON DATABASE postgres TO "
           "squatter, migrator");
    plant_spy(w, "squatter");
    static const char *const PREPARED[] = {
        "",
        "CREATE VIEW pgcrier.version AS SELECT public.spy()::int AS version",
        ("CREATE TABLE pgcrier.version (version int CHECK (public.spy() > '')); INSERT INTO "
         "pgcrier.version VALUES (0)"),
    };
    for (size_t i = 0; i < COUNT_OF(PREPARED); i++) {
        sql(w, "DROP SCHEMA IF EXISTS pgcrier CASCADE");
        assert_string_equal(
            attempt_as(w, "squatter",
                       text("CREATE SCHEMA pgcrier; GRANT ALL ON SCHEMA pgcrier TO PUBLIC; %s",
                            PREPARED[i])),
            "");
        assert_has(log_of(command(w, 1, "migrate")), "in the hands of role squatter");
        assert_has(log_of(command(w, 1, text("migrate %s", as_role(w, "migrator")))),
                   "in the hands of role squatter");
        command(w, 1, "status");
        assert_false(spy_has_run(w));
    }
    /* A schema that the superuser has prepared is used, and default privileges let nobody add code.
     */
    sql(w,
        "DROP SCHEMA pgcrier CASCADE; CREATE SCHEMA pgcrier; GRANT ALL ON SCHEMA pgcrier TO PUBLIC;"
        "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO squatter");
    command(w, 0, "migrate");
    assert_false(holds(w, "has_schema_privilege('squatter', 'pgcrier', 'CREATE') OR "
                          "has_table_privilege('squatter', 'pgcrier.lease', 'TRIGGER')"));
}

SCENARIO(a_role_without_grants_cannot_hold_a_migration_up)
{
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'\nprogress: column");
    sql(w, "CREATE ROLE nobody LOGIN");
    PGconn *nobody =
        db_connect(text("postgresql://nobody@127.0.0.1:%d/postgres", w->postgres.port));
    db_run(nobody, "SELECT pg_advisory_lock(1885823860, 0)");
    /* Its snapshot also keeps the index of an adopted table from being built. */
    sql(w, "CREATE TABLE outbox (id bigserial PRIMARY KEY, payload json); INSERT INTO outbox "
           "(payload) VALUES ('1')");
    db_run(nobody, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM pg_class");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "publishing") && pending(w) == 0);
    assert_false(logged(sidecar, "done: build an index"));
    sql(w, "GRANT USAGE ON SCHEMA pgcrier TO nobody");
    assert_string_equal(
        attempt_as(w, "nobody", "SELECT; LOCK pgcrier.migration IN ACCESS SHARE MODE"), DENIED);
    PQfinish(nobody);
    await(logged(sidecar, "done: build an index"));
}

SCENARIO(by_default_retention_deletes_only_from_tables_that_pgcrier_made)
{
    static const char OLD_ROW[] = "INSERT INTO %s (created_at, published, published_at) VALUES "
                                  "(now() - '9 days'::interval, true, now() - '8 days'::interval)";
    create_topic(w, "@T", 1, "");
    configure(w, "layout: events\ntopic: '@T'\nprogress: column\noutboxes: [made]");
    command(w, 0, "migrate");
    sql(w, "CREATE TABLE adopted (LIKE made INCLUDING ALL); CREATE TABLE told (LIKE made INCLUDING "
           "ALL)");
    static const char *const TABLES[] = {"made", "adopted", "told"};
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        sql(w, replace_all(OLD_ROW, "%s", TABLES[i]));
    configure(
        w, "layout: events\ntopic: '@T'\noutboxes: [adopted, made, {table: told, retention: 7d}]");
    command(w, 0, "migrate");
    /* Another registration, of a table that has been tuned by now, changes nothing. */
    struct process *sidecar = start(w, "run --on-quarantine continue");
    await(holds(w, "NOT EXISTS (TABLE made) AND NOT EXISTS (TABLE told)"));
    sql(w, "INSERT INTO adopted (payload) VALUES ('1')");
    await(holds(w, "SELECT bool_and(published) FROM adopted"));
    stop(sidecar);
    assert_int_equal(number(w, "SELECT count(*) FROM adopted"), 2);
    assert_has(output_of(command(w, 0, "check")), "public.adopted: pgcrier did not make it");
}
