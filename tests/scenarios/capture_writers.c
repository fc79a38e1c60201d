/* A capture leaves the application's writes unharmed. */
#include "scenarios/capturing.h"

#define PLAIN "CREATE TABLE t (id int PRIMARY KEY, n int)"

SCENARIO(a_plain_write_stores_no_types_and_takes_no_subtransaction_id)
{
    stage_capture(w, PLAIN, "");
    sql(w, "INSERT INTO t SELECT generate_series(1, 100); UPDATE t SET n = 1");
    assert_true(holds(w, "SELECT count(pgcrier_types) = 0 AND count(DISTINCT xmin::text) = 1 AND "
                         "count(*) = 200 FROM outbox"));
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.shape"), 1);
    command(w, 0, "run --drain");
    assert_has(records(w, "@T").items->headers,
               "state_types={\"id\":\"integer\",\"n\":\"integer\"}");
}

SCENARIO(no_ddl_on_the_outbox_fails_a_write)
{
    stage_capture(w, PLAIN, "");
    expect_changes(
        w,
        "INSERT INTO t VALUES (1); CREATE SCHEMA other; ALTER TABLE outbox SET SCHEMA other;"
        "ALTER TABLE other.outbox RENAME state TO body; INSERT INTO t VALUES (2);"
        "ALTER TABLE other.outbox RENAME body TO state; ALTER TABLE other.outbox SET SCHEMA public",
        "Created 1 {'id':1,'n':null}; Created 2 {'id':2,'n':null}");
    PQclear(PQexec(w->db, "DROP TABLE outbox"));
    assert_has(PQerrorMessage(w->db), "other objects depend on it");
    assert_false(has_gap(w));

    static const char *const HAZARDS[][2] = {
        {"ADD CONSTRAINT never CHECK (false) NOT VALID", "DROP CONSTRAINT never"},
        {"ADD must int NOT NULL DEFAULT 1; ALTER TABLE outbox ALTER must DROP DEFAULT",
         "DROP must"},
        {"ALTER id RESTART WITH 3", "ALTER id RESTART WITH 100"},
    };
    for (size_t i = 0; i < COUNT_OF(HAZARDS); i++) {
        sql(w, "UPDATE t SET n = 0; DELETE FROM pgcrier.gap");
        sql(w, text("ALTER TABLE outbox %s", HAZARDS[i][0]));
        sql(w, "UPDATE t SET n = 1");
        sql(w, text("ALTER TABLE outbox %s", HAZARDS[i][1]));
        assert_has(status_of(w), "the outbox refused an event");
    }
    start(w, "run");
    repair_gap(w, "the outbox refused an event");
    sql(w, "DROP TABLE outbox CASCADE; DELETE FROM t WHERE id = 1");
    await(holds(w, "to_regclass('outbox') IS NOT NULL"));
    repair_gap(w, "the outbox was made anew");
}

SCENARIO(dropping_its_function_removes_a_capture)
{
    stage_capture(w, PLAIN, "exclude: n");
    sql(w, text("DROP FUNCTION pgcrier.%s CASCADE",
                sql(w, "SELECT spec ->> 'name' FROM pgcrier.capture")));
    expect_changes(w, "INSERT INTO t VALUES (1)", "");
    assert_true(has_gap(w));
    command(w, 0, "migrate --config /dev/null --table outbox");
    assert_false(has_gap(w));
    sql(w, "DROP TABLE outbox");
}

SCENARIO(a_debezium_timestamp_column_of_any_type_fails_no_insert)
{
    static const char *const TYPES[][3] = {{"integer", "86400000", "1970-01-02"},
                                           {"timestamp", "'2026-01-02'", "2026-01-02"},
                                           {"timestamp", "timezone('Etc/GMT-2', now())", NULL},
                                           {"date", "current_date + 2", NULL},
                                           {"text", "'soon'", NULL}};
    for (size_t i = 0; i < COUNT_OF(TYPES); i++) {
        sql(w, text("CREATE TABLE o%zu (id uuid, aggregatetype text, aggregateid text, payload "
                    "text, at %s)",
                    i, TYPES[i][0]));
        command(w, 0,
                text("migrate --table o%zu --layout debezium --debezium-timestamp-column at", i));
        assert_true(holds(w, text("to_regclass('o%zu_pgcrier') IS NOT NULL", i)));
        assert_string_equal(
            sql(w,
                text("INSERT INTO o%zu (at) VALUES (%s); SELECT (created_at = %s)::text FROM "
                     "o%zu_pgcrier",
                     i, TYPES[i][1], TYPES[i][2] ? text("'%s 00:00Z'", TYPES[i][2]) : "now()", i)),
            "true");
    }
}

SCENARIO(serializable_writers_do_not_conflict_through_their_captures)
{
    sql(w, "CREATE TABLE orders (id bigserial PRIMARY KEY); CREATE TABLE audit (id bigint PRIMARY "
           "KEY);"
           "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit "
           "VALUES (NEW.id); RETURN NULL; END $$;"
           "CREATE TRIGGER note AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION note();"
           "ALTER DATABASE postgres SET default_transaction_isolation = serializable");
    configure(w, "outboxes: [{table: one, entity: {capture: orders}}, {table: two, entity: "
                 "{capture: audit}}]");
    command(w, 0, "migrate");
    struct writers *writers =
        writers_start((struct writing){w->postgres.url, 6, "INSERT INTO orders DEFAULT VALUES"});
    await(writers_commits(writers) > 1200);
    sql(w, "ALTER TABLE audit ADD note text");
    uint64_t commits = writers_commits(writers);
    await(writers_commits(writers) > commits + 600);
    assert_unharmed(writers_stop(writers));
    assert_true(holds(w, "(SELECT count(*) FROM two) = (SELECT count(*) FROM orders)"));
}

SCENARIO(a_snapshot_never_waits_for_a_row_while_it_holds_others)
{
    stage_capture(w, PLAIN "; INSERT INTO t SELECT generate_series(1, 500)", "");
    PGconn *holder = db_connect(w->postgres.url);
    db_run(holder, "BEGIN; UPDATE t SET n = 1 WHERE id = 300");
    struct process *snapshot = start(w, "snapshot");
    /* Each time that it is seen waiting, the rows before that one can be locked at once. */
    for (int sightings = 0; sightings < 3; sightings++) {
        await(holds(w, "EXISTS (SELECT FROM pg_locks WHERE NOT granted)"));
        sql(w, "SELECT FROM t WHERE id < 300 FOR UPDATE NOWAIT");
    }
    db_run(holder, "COMMIT");
    PQfinish(holder);
    assert_int_equal(process_wait(snapshot), 0);
    assert_int_equal(number(w, "SELECT count(*) FROM outbox WHERE change_type = 'Created'"), 500);
}

SCENARIO(a_row_too_large_for_json_is_written_and_its_event_is_quarantined)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, n numeric[])", "");
    /* Each of these takes a few bytes in the table, and 131,072 digits in JSON. */
    sql(w, "INSERT INTO t VALUES (1, array_fill(1e131071, '{9000}')), (2, '{1}')");
    command(w, 1, "run --drain");
    assert_has(output_of(command(w, 0, "quarantine list")), "too_large");
    assert_int_equal(number(w, "SELECT count(*) FROM outbox WHERE @SENT AND entity_id = '2'"), 1);
}

/* Returns the output of a command that has much to read. */
static const char *run_patiently(struct world *w, const char *arguments)
{
    struct process *process = start(w, arguments);
    await_within(3 * PATIENCE_MS, !process_is_running(process));
    assert_int_equal(process->status, 0);
    return output_of(process);
}

SCENARIO(a_value_of_540_megabytes_fails_no_write_snapshot_or_repair)
{
    stage_capture(w, "CREATE TABLE t (id int PRIMARY KEY, b bytea)", "");
    /* The last method is lz4 where the server has it, which is quicker. */
    sql(w, "SELECT set_config(name, enumvals[cardinality(enumvals)], false) FROM pg_settings WHERE "
           "name = 'default_toast_compression'");
    sql(w, "INSERT INTO t VALUES (1, repeat(repeat('x', 1000), 540000)::bytea), (2, 'x')");
    run_patiently(w, "snapshot");
    assert_has(run_patiently(w, "verify --repair"), "0 Created, 0 Updated and 0 Deleted");
    assert_string_equal(
        replace_all(take_changes(w), "\"", ""),
        "Created 1; Created 2 {id:2,b:\\\\x78}; Created 1; Created 2 {id:2,b:\\\\x78}");
}
