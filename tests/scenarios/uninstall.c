/* `uninstall`. The oracle is a dump of the schema from before the installation. */
#include "scenarios/removing.h"
#include "scenarios/roles.h"

static const char TABLES[] =
    "CREATE TABLE orders (id int PRIMARY KEY, email text, ssn text);"
    "CREATE SCHEMA \"Odd's\"; CREATE TABLE \"Odd's\".\"t 1\" (id int PRIMARY KEY) PARTITION BY "
    "HASH (id);"
    "CREATE TABLE p0 PARTITION OF \"Odd's\".\"t 1\" FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
    "CREATE TABLE \"Odd's\".parent (id int PRIMARY KEY); CREATE TABLE child () INHERITS "
    "(\"Odd's\".parent);"
    "CREATE TABLE routed (id uuid, aggregatetype text, aggregateid text, payload json);"
    "CREATE TABLE bare (id bigserial PRIMARY KEY, payload json);"
    "CREATE TABLE theirs (id bigserial, done bool NOT NULL DEFAULT false, body text) PARTITION BY "
    "HASH (id);"
    "CREATE TABLE theirs0 PARTITION OF theirs FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
    "CREATE TABLE adopted (id bigserial PRIMARY KEY, entity_id text, change_type varchar(10), "
    "timestamp"
    " timestamptz DEFAULT now(), published bool DEFAULT false, version int DEFAULT 1, "
    "correlation_id uuid"
    " DEFAULT gen_random_uuid(), entity_type text DEFAULT 'Old', event_id uuid, published_at "
    "timestamptz)"
    " WITH (autovacuum_vacuum_scale_factor = 0.02, fillfactor = 90); CREATE INDEX ON adopted "
    "(entity_id)";

static const char SETTINGS[] =
    "topic: '@T'\n"
    "outboxes:\n"
    "  - {table: made.events, layout: events}\n"
    "  - {table: changes, entity: {capture: orders, exclude: [ssn], mask: {email: hmac}, "
    "mask_key_file: KEY}}\n"
    "  - {table: many, entity: {capture: '\"Odd''s\".*'}}\n"
    "  - {table: numbered, entity: {key: [id], state: {id: int}, source_table: versions}}\n"
    "  - {table: routed, layout: debezium}\n"
    "  - {table: bare, layout: events}\n"
    "  - {table: theirs, layout: custom, custom: {payload: body, pending: not done, mark: done = "
    "true}}\n"
    "  - {table: adopted, entity: {type: New}}\n"
    "inboxes: [{table: inbox, topics: ['@T']}]\n"
    "mirrors: [{table: made.copy, topic: '@T_none'}]\n";

/* Returns the dump from before the installation. */
static const char *stage_everything(struct world *w, const char *flags)
{
    const char *key = text("%s/key", w->folder);
    file_write(key, "secret");
    configure(w, replace_all(SETTINGS, "KEY", key));
    sql(w, TABLES);
    const char *before = dump_schema(w, flags);
    command(w, 0, "migrate");
    return before;
}

static bool is_installed(struct world *w)
{
    return holds(w, "to_regnamespace('pgcrier') IS NOT NULL");
}

SCENARIO(an_uninstall_leaves_the_schema_as_it_was_and_so_does_its_script)
{
    const char *before = stage_everything(w, "");
    const char *installed = dump_schema(w, "");
    struct process *dry = command(w, 0, "uninstall --dry-run");
    assert_lacks(output_of(dry), "CASCADE");
    assert_string_equal(dump_schema(w, ""), installed);
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s", dry->out));
    assert_string_equal(dump_schema(w, ""), before);

    command(w, 0, "migrate");
    command(w, 2, "uninstall --table bare");
    struct process *rival = start(w, "uninstall");
    command(w, 0, "uninstall");
    assert_int_equal(process_wait(rival), 0);
    assert_string_equal(dump_schema(w, ""), before);
    assert_has(log_of(command(w, 0, "uninstall")), "is not installed");
    assert_string_equal(dump_schema(w, ""), before);
}

SCENARIO(an_uninstall_refuses_pending_rows_and_the_tables_that_it_keeps_stay_usable)
{
    static const char WRITES[] =
        "INSERT INTO made.events (payload) VALUES ('1'); INSERT INTO theirs (body) VALUES ('1');"
        "INSERT INTO orders SELECT count(*), 'a', 'b' FROM orders;"
        "INSERT INTO adopted (entity_id, change_type) VALUES ('1', 'Created');"
        "INSERT INTO bare (key, payload) VALUES ('k', '1');";
    static const char DRAIN[] = "run --drain --table made.events,theirs,changes,adopted,bare";
    static const char KEPT[] = "-N made -T changes* -T bare* -T inbox*";
    create_topic(w, "@T", 1, "");
    const char *before = stage_everything(w, KEPT);
    sql(w, WRITES);
    const char *installed = dump_schema(w, "");
    assert_has(log_of(command(w, 1, "uninstall")), "has pending rows");
    assert_has(log_of(command(w, 0, "uninstall --dry-run")), "it would refuse");
    command(w, 0, DRAIN);
    /* A row that takes an old id is hidden behind the newest, which has been delivered. */
    sql(w, "INSERT INTO bare (id, payload) VALUES (-1, '1')");
    assert_has(log_of(command(w, 1, "uninstall")), "public.bare has pending rows");
    assert_string_equal(dump_schema(w, ""), installed);
    command(w, 0, DRAIN);

    sql(w, "SELECT pgcrier.schedule_add('nightly', '@daily', 'bare'); INSERT INTO inbox (source, "
           "idempotency_key, payload) VALUES ('a', 'b', '1')");
    const char *log = log_of(command(w, 0, "uninstall"));
    assert_has(log, "public.bare loses 1 schedules: nightly");
    assert_has(log, "made.events loses its receipts");
    assert_has(log, "public.inbox keeps 1 messages");
    assert_has(log, "keeping public.bare, with the added columns event_id, topic, key");
    assert_string_equal(dump_schema(w, KEPT), before);
    assert_lacks(replace_all(dump_schema(w, ""), "    pgcrier_", ""), " pgcrier.");
    sql(w, WRITES);
    assert_string_equal(sql(w, "SELECT concat((SELECT count(*) FROM made.events), (SELECT count(*) "
                               "FROM changes), (SELECT count(*) FROM bare), (SELECT count(*) FROM "
                               "inbox))"),
                        "2131");
}

static void stage_orders_capture(struct world *w)
{
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, n int); CREATE TABLE lines (LIKE orders "
           "INCLUDING ALL)");
    configure(w, "sink: stdout\noutboxes: [{table: changes, entity: {capture: [orders, lines]}}, "
                 "{table: outbox, layout: events, wake: poll}]");
    command(w, 0, "migrate");
}

SCENARIO(an_uninstall_names_what_depends_on_pgcrier_and_drops_none_of_it)
{
    static const char *const OBJECTS[][3] = {
        {"CREATE VIEW v AS SELECT * FROM pgcrier.status()", "view public.v", "DROP VIEW v"},
        {"CREATE TABLE pgcrier.report ()", "table pgcrier.report", "DROP TABLE pgcrier.report"},
        {"CREATE TABLE c (s pgcrier.schedule[])", "column s of table public.c", "DROP TABLE c"},
        {"CREATE TABLE c (o regclass REFERENCES pgcrier.outbox)", "c_o_fkey", "DROP TABLE c"},
        {"CREATE TRIGGER mine AFTER INSERT ON orders EXECUTE FUNCTION pgcrier.ring()",
         "trigger mine on table public.orders", "DROP TRIGGER mine ON orders"},
        {"CREATE FUNCTION pgcrier.mine() RETURNS int RETURN 1", "function pgcrier.mine()",
         "DROP FUNCTION pgcrier.mine"}};
    stage_orders_capture(w);
    const char *installed = dump_schema(w, "");
    for (size_t i = 0; i < COUNT_OF(OBJECTS); i++) {
        sql(w, OBJECTS[i][0]);
        assert_has(log_of(command(w, 1, "uninstall --force")), OBJECTS[i][1]);
        sql(w, OBJECTS[i][2]);
    }
    make_sidecar_role(w, "relay");
    assert_has(log_of(command(w, 1, text("uninstall %s", as_role(w, "relay")))),
               "belongs to role postgres");
    sql(w, "DROP OWNED BY relay");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "publishing"));
    assert_has(log_of(command(w, 1, "uninstall --force")), "is running");
    stop(sidecar);
    assert_string_equal(dump_schema(w, ""), installed);

    sql(w,
        "CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM PGcrier.wake(0); END';"
        "CREATE VIEW over_unused AS TABLE outbox");
    await(!holds(w, "EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'pgcrier')"));
    assert_has(log_of(command(w, 1, "uninstall")), "would fail without it: public.f()");
    command(w, 0, "uninstall --force");
    assert_false(is_installed(w));
    sql(w, "TABLE over_unused");
}

SCENARIO(a_row_that_is_committed_during_an_uninstall_stops_it)
{
    stage_orders_capture(w);
    /* It was written before the uninstall began, to an outbox that has no trigger to drop. */
    PGconn *writer = begin_with(w, "INSERT INTO outbox (payload) VALUES ('1')");
    struct process *uninstall = start(w, "uninstall");
    await(logged(uninstall, "in use by process"));
    db_run(writer, "COMMIT");
    assert_int_equal(process_wait(uninstall), 1);
    assert_has(log_of(uninstall), "public.outbox has pending rows");
    command(w, 0, "run --drain");

    /* It is written after all the checks, by a transaction that had only read until then. */
    db_run(writer, "BEGIN; TABLE lines");
    uninstall = start(w, "uninstall");
    await(logged(uninstall, "triggers from public.lines: the table is in use"));
    db_run(writer, "INSERT INTO lines VALUES (1); COMMIT");
    assert_int_equal(process_wait(uninstall), 1);
    assert_has(log_of(uninstall), "public.changes has pending rows");
    assert_int_equal(triggers_on(w, "lines") + triggers_on(w, "orders"), 8);
    command(w, 0, "run --drain");

    /* One that is killed half-way hides no missed change, and the next one finishes. */
    db_run(writer, "BEGIN; TABLE orders");
    uninstall = start(w, "uninstall");
    await(logged(uninstall, "triggers from public.orders: the table is in use"));
    process_end(uninstall, SIGKILL);
    PQfinish(writer);
    sql(w, "INSERT INTO lines VALUES (2)");
    command(w, 0, "migrate");
    assert_has(sql(w, "SELECT cause FROM pgcrier.status('{changes}')"), "has a gap: public.lines");
    command(w, 0, "uninstall");
    assert_false(is_installed(w));
}

SCENARIO(no_write_fails_or_waits_long_for_an_uninstall_or_a_prune)
{
    stage_orders_capture(w);
    static const char *const COMMANDS[] = {"migrate --prune", "uninstall --force"};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        configure(w,
                  "sink: stdout\noutboxes: [{table: changes, entity: {capture: [orders, lines]}},"
                  " {table: outbox, layout: events}]");
        command(w, 0, "migrate");
        configure(w, "table: other");
        /* The two kinds of writer take the tables in opposite orders, but share no row. */
        struct writers *writers[] = {
            writers_start((struct writing){
                w->postgres.url, 2,
                "INSERT INTO orders VALUES (pg_backend_pid()) ON CONFLICT (id) DO UPDATE SET n = 1;"
                "DELETE FROM lines WHERE id = -1; INSERT INTO outbox (payload) VALUES ('1')",
                .pause_ms = 5}),
            writers_start((struct writing){
                w->postgres.url, 2,
                "INSERT INTO outbox (payload) VALUES ('1'); INSERT INTO lines VALUES "
                "(pg_backend_pid()) ON CONFLICT (id) DO UPDATE SET n = 1; DELETE FROM orders WHERE "
                "id = -1",
                .pause_ms = 5})};
        await(writers_commits(writers[0]) > 5 && writers_commits(writers[1]) > 5);
        PGconn *reader = begin_with(w, "TABLE orders");
        struct process *removal = start(w, COMMANDS[i]);
        await(logged(removal, "triggers from public.orders: the table is in use"));
        uint64_t commits = writers_commits(writers[0]);
        await(writers_commits(writers[0]) > commits + 20);
        PQfinish(reader);
        assert_int_equal(process_wait(removal), 0);
        int64_t events = number(w, "SELECT count(*) FROM changes");
        assert_has(log_of(removal), text("public.changes keeps %lld pending", (long long)events));
        commits = writers_commits(writers[1]);
        await(writers_commits(writers[1]) > commits + 5);
        assert_unharmed(writers_stop(writers[0]));
        assert_unharmed(writers_stop(writers[1]));
        assert_int_equal(number(w, "SELECT count(*) FROM changes"), events);
    }
}

SCENARIO(an_uninstall_takes_an_older_schema_and_one_that_was_dropped_by_hand)
{
    static const char TRACES[] =
        "SELECT (SELECT count(*) FROM pg_namespace WHERE nspname ~ '^pgcrier') + (SELECT count(*) "
        "FROM pg_trigger WHERE tgname ~ '^pgcrier') + (SELECT count(*) FROM pg_class WHERE relname "
        "~ '^pgcrier')";
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_6.sql");
    sql(w, "INSERT INTO events (payload) VALUES ('1')");
    assert_has(log_of(command(w, 1, "uninstall")), "may have pending rows");
    sql(w, "DO $$ DECLARE t regclass; BEGIN FOR t IN SELECT outbox FROM pgcrier.outbox LOOP "
           "EXECUTE format('UPDATE %s SET published = true', t); END LOOP; END $$");
    command(w, 0, "uninstall");
    assert_int_equal(number(w, TRACES), 0);

    configure(w,
              "outboxes: [{table: o, entity: {capture: t}}]\ninboxes: [{table: i, topics: [a]}]");
    command(w, 0, "migrate");
    sql(w, "DROP SCHEMA pgcrier CASCADE");
    command(w, 0, "uninstall");
    assert_int_equal(number(w, TRACES), 0);
}

SCENARIO(an_uninstall_refuses_while_a_row_waits_for_its_time)
{
    sql(w, "CREATE TABLE t (id bigserial PRIMARY KEY, body text, due timestamptz);"
           "INSERT INTO t (due) VALUES (now() + '1 day')");
    configure(w, "table: t\nlayout: custom\ntopic: '@T'\nafter_publish: delete\n"
                 "custom: {payload: body, due_at: due}");
    command(w, 0, "migrate");
    assert_has(log_of(command(w, 1, "uninstall")), "t has pending rows");
}
