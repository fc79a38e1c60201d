/* Migrating, beside an application and beside other sidecars. */
#include "scenarios/world.h"

#define SHAPE                                                                                      \
    "SELECT md5(string_agg(x, ',' ORDER BY x)) FROM (SELECT concat(attrelid::regclass, attname, "  \
    "format_type(atttypid, atttypmod), attnotnull) FROM pg_attribute JOIN pg_class c ON c.oid = "  \
    "attrelid "                                                                                    \
    "WHERE relnamespace IN ('public'::regnamespace, 'pgcrier'::regnamespace) UNION ALL SELECT "    \
    "pg_get_triggerdef(oid) "                                                                      \
    "FROM pg_trigger WHERE NOT tgisinternal UNION ALL SELECT indexdef FROM pg_indexes) s(x)"
#define PENDING_INDEXES                                                                            \
    "SELECT count(*) FROM pg_index WHERE indrelid = 'outbox'::regclass AND indpred IS NOT NULL"
#define PLAIN_TABLE                                                                                \
    "CREATE TABLE outbox (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, key text, payload "  \
    "json, "                                                                                       \
    "published boolean NOT NULL DEFAULT false);"

static void assert_nothing_is_due(struct world *w)
{
    assert_string_equal(output_of(command(w, 0, "migrate --dry-run")), "");
}

static void start_twenty(struct world *w, struct process **sidecars)
{
    for (int i = 0; i < 20; i++)
        sidecars[i] = start(w, "run");
}

static void assert_one_schema(struct world *w, int sidecars)
{
    await(holds(w, "to_regclass('pgcrier.capture') IS NOT NULL") &&
          number(w, "SELECT count(*) FROM pgcrier.sidecar") == sidecars);
    checker_watch(w->db, "outbox", w->topic, false);
    insert(w, 100, 5);
    assert_int_equal(judge_delivered(w), 0);
    assert_true(holds(w,
                      "(" PENDING_INDEXES ") = (SELECT count(*) FROM pg_attribute WHERE attrelid = "
                      "'outbox'::regclass AND attname = 'published')"));
    for (size_t i = 0; i < w->process_count; i++)
        assert_lacks(log_of(&w->processes[i]), " error ");
    assert_nothing_is_due(w);
}

SCENARIO(twenty_sidecars_start_on_an_empty_database)
{
    struct process *sidecars[20];
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'");
    start_twenty(w, sidecars);
    assert_one_schema(w, 20);
}

SCENARIO(twenty_sidecars_start_on_an_old_schema_and_the_one_that_migrates_is_killed)
{
    struct process *sidecars[20];
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'");
    sql(w, text("CREATE SCHEMA pgcrier; CREATE TABLE pgcrier.version (version integer PRIMARY KEY, "
                "applied_at timestamptz DEFAULT now());"
                "INSERT INTO pgcrier.version VALUES (1); %s" PLAIN_TABLE,
                file_read(SOURCE_DIR "/schema/sql/version/1_leases.sql")));
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    start_twenty(w, sidecars);
    await(
        holds(w, "EXISTS (SELECT FROM pg_stat_progress_create_index WHERE phase LIKE 'waiting%')"));
    int killed = 0;
    for (int i = 0; i < 20; i++)
        if (logged(sidecars[i], "done:"))
            killed += process_end(sidecars[i], SIGKILL) != 0;
    assert_int_equal(killed, 1);
    uv_sleep(1500);
    PQfinish(old);
    assert_one_schema(w, 19);
}

SCENARIO(a_database_of_version_5_is_migrated_whole_and_goes_on)
{
    /* Gives a query of the rows of all tables, in the columns that they have when it is asked for.
     * A mapping is made anew from the settings. */
    static const char QUERY_OF_CONTENTS[] =
        "SELECT 'SELECT concat(' || string_agg(format('query_to_xml(%L, true, false, '''')', "
        "format('SELECT %s FROM %s ORDER BY 1, 2', (SELECT string_agg(quote_ident(attname), ', ' "
        "ORDER BY attnum) "
        "FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND attname <> 'mapping'), "
        "oid::regclass)), ', ') || ')' "
        "FROM pg_class c WHERE relkind = 'r' AND relnamespace IN ('public'::regnamespace, "
        "'pgcrier'::regnamespace) AND relname NOT IN ('version', 'capture')";
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_5.sql");
    create_topic(w, "@T", 1, "");
    configure(w, "topic: '@T'\noutboxes: [{table: outbox, layout: events}, {table: orders_outbox, "
                 "entity: {capture: orders}}]\ninboxes: [{table: inbox, topics: [stored]}]\n"
                 "mirrors: [{table: copy, topic: stored_orders}]");
    const char *contents = sql(w, QUERY_OF_CONTENTS);
    const char *before = sql(w, contents);
    assert_has(before, "12.50");
    assert_has(log_of(command(w, 0, "migrate")), "from version 5 to");
    assert_string_equal(sql(w, contents), before);
    assert_true(holds(w, "SELECT bool_and(made) FROM pgcrier.outbox"));

    sql(w, "INSERT INTO orders VALUES (3, 1)");
    start(w, "run --table outbox --table orders_outbox --retention forever");
    /* What was pending in each outbox, the new order, and the schedule that was due. */
    await(records(w, "@T").count == 4);
    assert_has(output_of(command(w, 0, "quarantine list")), "bad_headers");
    assert_has(output_of(command(w, 0, "schedule list")), "yearly");
    assert_string_equal(sql(w, "SELECT payload FROM pgcrier.inbox_claim('inbox')"), "1");
}

SCENARIO(an_open_writer_delays_only_a_migration_that_is_due_and_is_named)
{
    stage_events(w, "", "");
    sql(w, "CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE "
           "'DDL'; END $$;"
           "CREATE EVENT TRIGGER no_ddl ON ddl_command_start EXECUTE FUNCTION refuse()");
    PGconn *slow = db_connect(text("%s?application_name=slowpoke", w->postgres.url));
    db_run(slow, "BEGIN; INSERT INTO outbox (key, payload) VALUES ('slow', '1')");
    insert(w, 10, 2);
    command(w, 0, "run --drain");
    db_run(slow, "COMMIT");

    sql(w, "DROP EVENT TRIGGER no_ddl; DROP TRIGGER pgcrier_doorbell ON outbox");
    db_run(slow, "BEGIN; INSERT INTO outbox (key, payload) VALUES ('slow', '2')");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, text("in use by process %d (role postgres, slowpoke, idle in transaction",
                               PQbackendPID(slow))));
    /* A writer that queued behind the migration until the slow one ends would fail here. */
    sql(w, "SET lock_timeout = '5s'");
    for (int i = 0; i < 50; i++, uv_sleep(30))
        insert(w, 1, 1);
    db_run(slow, "COMMIT");
    PQfinish(slow);
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(an_interrupted_index_build_is_rebuilt)
{
    configure(w, "table: outbox\nlayout: events");
    sql(w, PLAIN_TABLE "INSERT INTO outbox (payload) SELECT '1' FROM generate_series(1, 1000)");
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    struct process *migration = start(w, "migrate");
    await(holds(w, "SELECT pg_terminate_backend(pid) FROM pg_stat_progress_create_index WHERE "
                   "phase LIKE 'waiting for old%'"));
    assert_int_equal(process_wait(migration), 1);
    PQfinish(old);
    assert_int_equal(number(w, PENDING_INDEXES " AND NOT indisvalid"), 1);
    assert_has(log_of(command(w, 0, "migrate")), "drop the invalid index");
    assert_int_equal(number(w, PENDING_INDEXES " AND indisvalid"), 1);
    assert_int_equal(number(w, PENDING_INDEXES), 1);
}

SCENARIO(what_a_dba_adds_under_load_survives_with_a_warning)
{
    stage_events(w, "", "");
    struct process *sidecar = start(w, "run");
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 3, WRITE_EVENTS("outbox"), .keys = 10, .most_rows = 5, .pause_ms = 2});
    await(writers_commits(writers) > 100);
    sql(w, "ALTER TABLE outbox ADD tenant int DEFAULT 1");
    sql(w, "CREATE INDEX CONCURRENTLY by_tenant ON outbox (tenant)");
    uint64_t commits = writers_commits(writers);
    await(writers_commits(writers) > commits + 100);
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);
    stop(sidecar);
    const char *before = sql(w, SHAPE);
    const char *log = log_of(command(w, 0, "migrate --payload-type jsonb"));
    assert_has(log, "column tenant is not declared");
    assert_has(log, "index by_tenant is not declared");
    assert_has(log, "column payload is json but declared as jsonb");
    assert_string_equal(sql(w, SHAPE), before);
}

SCENARIO(types_are_compared_as_the_server_resolves_them)
{
    sql(w, "CREATE SCHEMA shop; CREATE TYPE shop.\"Mood\" AS ENUM ('a'); CREATE DOMAIN code AS "
           "varchar(3)");
    configure(w, "table: shop.outbox\nentity: {state: {a: int4, b: 'decimal(12, 2)', c: "
                 "'varchar(5)[]', d: '\"Mood\"', e: code, f: timestamptz(3), g: float}}");
    command(w, 0, "migrate");
    configure(w, "table: shop.outbox\nentity: {state: {A: INTEGER, b: 'numeric(12,2)', c: "
                 "'character varying(5) ARRAY', d: 'shop.\"Mood\"', "
                 "e: public.code, f: 'timestamp(3) with time zone', g: double precision}}");
    const char *log = log_of(command(w, 0, "migrate"));
    assert_lacks(log, "warning");
    assert_lacks(log, "done:");
    assert_has(log_of(command(w, 0, "migrate --entity-state 'b=numeric(12,3)'")),
               "is numeric(12,2) but declared as numeric(12,3)");
    assert_has(log_of(command(w, 2, "run --entity-state h=bigitn")),
               "entity.state.h: PostgreSQL knows no type \"bigitn\"");
    assert_has(log_of(command(w, 2, "migrate --entity-state 'h=int); DROP TABLE shop.outbox; --'")),
               "knows no type");
    assert_has(log_of(command(w, 2, "run --topic '{region}'")), "topic names column region");
}

SCENARIO(a_partitioned_outbox_is_indexed_online_and_hears_its_partitions)
{
    sql(w, "CREATE TABLE outbox (id bigserial, key text, payload json, PRIMARY KEY (id)) PARTITION "
           "BY HASH (id);"
           "CREATE TABLE p0 PARTITION OF outbox FOR VALUES WITH (MODULUS 2, REMAINDER 0);"
           "CREATE TABLE \"P 1\" PARTITION OF outbox FOR VALUES WITH (MODULUS 2, REMAINDER 1);"
           "INSERT INTO outbox (key, payload) VALUES ('old', '1'), ('old', '2')");
    stage_events(w, "", "progress: column\npoll_interval: 1h");
    assert_nothing_is_due(w);
    assert_int_equal(number(w, "SELECT count(*) FROM pg_index WHERE indpred IS NOT NULL AND "
                               "indisvalid AND indrelid::regclass::text !~ 'pgcrier'"),
                     3);
    start(w, "run");
    insert(w, 500, 3);
    await(pending(w) == 0);
    await_asleep(w);
    sql(w, "INSERT INTO p0 (id, key, payload) SELECT min(i), 'direct', '1' FROM "
           "generate_series(1000::int8, 1020) i "
           "WHERE satisfies_hash_partition('outbox'::regclass, 2, 0, i)");
    await(pending(w) == 0);
    struct verdict verdict = checker_run(w->db, w->brokers, w->topics);
    assert_int_equal(verdict.lost + verdict.disordered + verdict.duplicates, 0);
    assert_int_equal(records(w, "@T").count, 503);
}

SCENARIO(the_dry_run_is_a_script_with_the_same_effect)
{
    const char *tables = PLAIN_TABLE "CREATE TABLE orders (id int PRIMARY KEY)";
    configure(w, "outboxes:\n  - {table: outbox, layout: events}\n  - {table: captured, entity: "
                 "{capture: orders}}\n"
                 "  - {table: '\"O''dd\\ $$\"', topic: odd, entity: {type: 'a''b\\', key: [id], "
                 "state: {id: int}, source_table: versions}}\n");
    sql(w, tables);
    struct process *dry = command(w, 0, "migrate --dry-run");
    assert_false(holds(w, "to_regnamespace('pgcrier') IS NOT NULL"));
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s", dry->out));
    assert_nothing_is_due(w);
    const char *by_hand = sql(w, SHAPE);
    sql(w, text("DROP SCHEMA pgcrier, public CASCADE; CREATE SCHEMA public; %s", tables));
    command(w, 0, "migrate");
    assert_string_equal(sql(w, SHAPE), by_hand);
}

SCENARIO(the_printed_grants_suffice_and_a_revoked_one_is_named)
{
    stage_events(w, "", "progress: column\nauto_migrate: false\nretention: 1s");
    sql(w, "CREATE ROLE relay LOGIN; CREATE ROLE app; GRANT INSERT ON outbox TO app; REVOKE ALL ON "
           "SCHEMA public FROM PUBLIC;"
           "GRANT USAGE ON SCHEMA public TO app");
    const char *as_relay =
        text("--database-url postgresql://relay@127.0.0.1:%d/postgres", w->postgres.port);
    assert_has(log_of(command(w, 1, text("run %s", as_relay))), "migrate --grants");
    postgres_tool(&w->postgres, "psql",
                  text("-v ON_ERROR_STOP=1 -f %s", command(w, 0, "migrate --grants relay")->out));
    assert_lacks(output_of(command(w, 0, text("check %s", as_relay))), "--grants");
    int port = port_take();
    struct process *sidecar = start(w, text("run %s --http 127.0.0.1:%d", as_relay, port));
    await_asleep(w);
    sql(w, "SET ROLE app; INSERT INTO outbox (key, payload, headers) VALUES ('a', '1', '[]'), "
           "('a', '2', NULL); RESET ROLE");
    await(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    static const char *const COMMANDS[] = {
        "status", "quarantine discard --all", "pause", "resume", "verify", "replay --all"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        command(w, 0, text("%s %s", COMMANDS[i], as_relay));
    await(holds(w, "NOT EXISTS (TABLE outbox) AND NOT EXISTS (TABLE pgcrier.discarded)"));
    assert_lacks(log_of(sidecar), "permission");

    size_t sent = records(w, "@T").count;
    sql(w, "REVOKE UPDATE ON outbox FROM relay");
    insert(w, 10, 2);
    await(logged(sidecar, "GRANT UPDATE ON public.outbox"));
    uv_sleep(2000);
    assert_int_equal(records(w, "@T").count, sent + 10);
    assert_has(output_of(command(w, 1, text("check %s", as_relay))),
               "fix: GRANT UPDATE ON public.outbox TO \"relay\"");
    sql(w, "GRANT UPDATE ON outbox TO relay");
    await(pending(w) == 0);
    assert_int_equal(records(w, "@T").count, sent + 10);

    sql(w, "ALTER TABLE outbox ENABLE ROW LEVEL SECURITY");
    assert_has(log_of(command(w, 1, text("run %s", as_relay))), "row security");
}

SCENARIO(without_auto_migrate_what_is_missing_is_named_and_a_newer_schema_is_refused)
{
    configure(w, "table: outbox\nauto_migrate: no");
    assert_has(log_of(command(w, 1, "run")), "create table public.outbox");
    assert_false(holds(w, "to_regnamespace('pgcrier') IS NOT NULL"));
    command(w, 0, "migrate");
    assert_has(log_of(command(w, 1, "run --entity-state total=int")),
               "add state_total to public.outbox");
    int64_t version = number(w, "INSERT INTO pgcrier.version SELECT max(version) + 1 FROM "
                                "pgcrier.version RETURNING version");
    static const char *const COMMANDS[] = {"run", "migrate", "status"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        assert_has(log_of(command(w, 1, COMMANDS[i])),
                   text("at version %ld, and this pgcrier understands versions up to %ld",
                        (long)version, (long)version - 1));
}

SCENARIO(an_outbox_that_is_made_anew_while_running_is_migrated_again)
{
    stage_events(w, "", "poll_interval: 200ms");
    start(w, "run");
    await_asleep(w);
    sql(w, "DROP TABLE outbox;" PLAIN_TABLE "INSERT INTO outbox (payload) VALUES ('1')");
    await(pending(w) == 0);
    assert_int_equal(records(w, "@T").count, 1);
}

static void add_partitions(struct world *w, int first, int end)
{
    for (int at = first; at < end; at += 100)
        sql(w, text("DO $$ BEGIN FOR i IN %d..%d LOOP EXECUTE format('CREATE TABLE p%%s PARTITION "
                    "OF outbox "
                    "FOR VALUES IN (%%s)', i, i); END LOOP; END $$",
                    at, (at + 100 < end ? at + 100 : end) - 1));
}

SCENARIO(many_partitions_are_indexed_and_more_than_the_limit_are_refused)
{
    configure(w,
              "table: outbox\nlayout: custom\ncustom: {payload: n, pending: n > 0, mark: n = 0}");
    sql(w, "CREATE TABLE outbox (id int NOT NULL, n int) PARTITION BY LIST (id)");
    add_partitions(w, 0, 1001);
    assert_has(log_of(command(w, 1, "migrate")), "has 1001 partitions, and the limit");
    assert_false(holds(w, "EXISTS (SELECT FROM pg_index WHERE indrelid = 'p0'::regclass)"));
    for (int i = 200; i < 1001; i++)
        sql(w, text("DROP TABLE p%d", i));
    command(w, 0, "migrate");
    assert_int_equal(
        number(w, "SELECT count(*) FROM pg_partition_tree((SELECT indexrelid FROM pg_index "
                  "WHERE indrelid = 'outbox'::regclass AND indisvalid))"),
        201);
    assert_nothing_is_due(w);
}

/* An index build waits for every transaction that it has once seen with an older snapshot. */
SCENARIO(the_transaction_that_holds_the_migration_lock_runs_no_query)
{
    world_reconfigure(w, "log_statement = all\nlog_line_prefix = '<%v> '");
    configure(w, "table: outbox\nlayout: events");
    sql(w, PLAIN_TABLE);
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM pg_class");
    struct process *migration = start(w, "migrate");
    const char *holder;
    await((holder = sql(
               w,
               "SELECT min(v.virtualxid) FROM pg_stat_activity a JOIN pg_locks v USING (pid) WHERE "
               "a.query ~ '^SET LOCAL idle_in' AND a.query_start > a.xact_start + '1s'")));
    const char *log = file_read(text("%s/pg.log", w->folder));
    PQfinish(old);
    assert_int_equal(process_wait(migration), 0);
    assert_has(log, text("<%s> LOG:  execute <unnamed>: SET LOCAL", holder));
    assert_lacks(log, text("<%s> LOG:  execute <unnamed>: SELECT", holder));
}

SCENARIO(the_successor_of_a_renamed_table_gets_its_indexes_too)
{
    configure(w, "topic: '@T'\ninboxes: [{table: inbox, topics: [stored]}]\n"
                 "outboxes: [{table: t, layout: custom, "
                 "custom: {payload: body, pending: sent IS NULL, mark: sent = now()}}]");
    static const char *const ENDINGS[] = {"", "_2", "_3"};
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++) {
        sql(w, "CREATE TABLE t (id bigserial PRIMARY KEY, body text, sent timestamptz)");
        command(w, 0, "migrate");
        assert_int_equal(number(w, text("SELECT count(DISTINCT tablename) FROM pg_indexes WHERE "
                                        "tablename IN ('t', 'inbox') "
                                        "AND indexname ~ '^pgcrier(_[0-9a-f]{8}){3}%s$'",
                                        ENDINGS[i])),
                         2);
        assert_lacks(output_of(command(w, 0, "migrate --dry-run")), "INDEX");
        sql(w, text("ALTER TABLE t RENAME TO old%zu; ALTER TABLE inbox RENAME TO inbox%zu", i, i));
    }
    command(w, 0, "uninstall");
    assert_false(holds(w, "EXISTS (SELECT FROM pg_indexes WHERE indexname LIKE 'pgcrier%')"));
}
