/* A declaration that is wrong, or a table that is in use, holds up no other. */
#include "scenarios/roles.h"

/* The cause that `status --json` gives for the outbox; NULL if it is ok. */
static const char *cause_of(struct world *w, const char *flags, const char *table)
{
    const char *json = output_of(command(w, 0, text("status --json %s", flags)));
    return sql(w,
               text("SELECT o ->> 'cause' FROM json_array_elements($j$%s$j$::json -> 'outboxes') o "
                    "WHERE o ->> 'table' = 'public.%s'",
                    json, table));
}

static bool has_cause(struct world *w, const char *table, const char *part)
{
    const char *cause = sql(w, text("SELECT cause FROM pgcrier.report('{public.%s}', 10)", table));
    return part ? cause && strstr(cause, part) : !cause;
}

SCENARIO(bad_declarations_stall_alone_and_recover_once_mended)
{
    create_topic(w, "@T", 1, "");
    configure(w,
              "topic: '@T'\nwake: poll\noutboxes:\n"
              "  - {table: dropped, layout: custom, custom: {payload: body}}\n"
              "  - {table: renamed_outbox, entity: {capture: renamed}}\n"
              "  - {table: columns, layout: custom, custom: {payload: body}}\n"
              "  - {table: outbox, layout: events}\n"
              "inboxes: [{table: not_an_inbox, topics: ['@T']}, {table: inbox, topics: ['@T']}]\n");
    sql(w, "CREATE TABLE dropped (id serial PRIMARY KEY, body text); CREATE TABLE renamed (id int "
           "PRIMARY KEY);"
           "CREATE TABLE columns (id serial PRIMARY KEY, body text)");
    command(w, 0, "migrate");
    sql(w, "DROP TABLE dropped; ALTER TABLE renamed RENAME TO elsewhere; ALTER TABLE columns "
           "RENAME body TO text;"
           "ALTER TABLE not_an_inbox RENAME payload TO body; INSERT INTO columns (text) VALUES "
           "('waits')");
    insert(w, 3, 1);
    const char *log = log_of(command(w, 1, "migrate"));
    assert_has(log, "public.dropped does not exist");
    assert_has(log, "has no column payload");

    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(number(w, "SELECT count(*) FROM inbox") == 3);
    await(has_cause(w, "dropped", "public.dropped does not exist") &&
          has_cause(w, "columns", "\"body\""));
    assert_has(cause_of(w, "", "dropped"), "does not exist");
    assert_has(cause_of(w, "", "renamed_outbox"), "public.renamed");
    assert_null(cause_of(w, "", "outbox"));
    assert_has(output_of(command(w, 1, "status --check")), "has no column payload");
    assert_has(output_of(command(w, 1, "check")), "ok       public.outbox");
    assert_has(output_of(command(w, 0, "quarantine list")), "No row is quarantined");
    await(strstr(http_get(port, "/metrics").body, "pgcrier_stalled{table=\"public.dropped\"} 1"));
    await(strstr(http_get(port, "/metrics").body, "pgcrier_stalled{table=\"public.outbox\"} 0"));
    assert_int_equal(count_of(log_of(sidecar), "public.dropped does not exist"), 1);

    sql(w,
        "CREATE TABLE dropped (id serial PRIMARY KEY, body text); INSERT INTO dropped (body) "
        "VALUES ('a');"
        "ALTER TABLE elsewhere RENAME TO renamed; INSERT INTO renamed VALUES (1);"
        "ALTER TABLE columns RENAME text TO body; ALTER TABLE not_an_inbox RENAME body TO payload");
    await(number(w, "SELECT count(*) FROM not_an_inbox") == 6);
    await(holds(w, "NOT EXISTS (TABLE pgcrier.fault)"));
    await(has_cause(w, "dropped", NULL) && has_cause(w, "columns", NULL));
    await(has_cause(w, "renamed_outbox", NULL));
    command(w, 0, "status --check");
}

SCENARIO(a_renamed_table_is_not_replaced_by_a_sidecar)
{
    create_topic(w, "@T", 1, "");
    configure(w, "layout: events\ntopic: '@T'\noutboxes: [moved, outbox]\ninboxes: [{table: inbox, "
                 "topics: ['@T']}]");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO moved (payload) VALUES ('1'); ALTER TABLE moved RENAME TO away; ALTER "
           "TABLE inbox RENAME TO gone");
    start(w, "run");
    await(has_cause(w, "moved", "renamed to public.away") && has_cause(w, "outbox", NULL));
    assert_has(output_of(command(w, 1, "status --check")), "renamed to public.gone");
    sql(w, "ALTER TABLE away RENAME TO moved; ALTER TABLE gone RENAME TO inbox");
    await(number(w, "SELECT count(*) FROM inbox") == 1);
}

SCENARIO(a_drain_sends_the_rest_and_names_the_table_that_was_left_out)
{
    stage_events(w, "", "outboxes: [{table: outbox}]");
    insert(w, 3, 1);
    configure(w, "topic: '@T'\noutboxes: [{table: gone, layout: custom, custom: {payload: body}}, "
                 "{table: outbox, layout: events}]");
    assert_has(log_of(command(w, 1, "run --drain")), "public.gone has been left out");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(tables_that_are_locked_or_being_indexed_do_not_delay_the_start_of_another)
{
    create_topic(w, "@T", 1, "");
    const char *names = "";
    for (int i = 0; i < 20; i++)
        names = text("%slocked%d, ", names, i);
    configure(
        w,
        text(
            "layout: events\ntopic: '@T'\noutboxes: [%s{table: indexed, progress: column}, outbox]",
            names));
    command(w, 0, "migrate");
    sql(w, "DROP INDEX indexed_id_idx; DROP TRIGGER pgcrier_doorbell ON outbox");
    PGconn *other = db_connect(w->postgres.url);
    db_run(other, text("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; LOCK %slocked0", names));
    insert(w, 3, 1);
    int port = port_take();
    start(w, text("run --http 127.0.0.1:%d", port));
    await(pending(w) == 0);
    await(has_cause(w, "outbox", NULL));
    assert_null(cause_of(w, "", "outbox"));
    assert_non_null(cause_of(w, "", "locked19"));
    await(strstr(http_get(port, "/metrics").body,
                 "pgcrier_oldest_pending_seconds{table=\"public.outbox\"} 0"));
    PQfinish(other);
    await(holds(w, "SELECT count(*) = 22 FROM pgcrier.status() WHERE cause IS NULL"));
}

SCENARIO(an_outbox_that_cannot_be_read_does_not_hide_the_others)
{
    create_topic(w, "@T", 1, "");
    configure(w, "layout: events\ntopic: '@T'\nauto_migrate: no\noutboxes: [forbidden, outbox, "
                 "closed.outbox]");
    command(w, 0, "migrate");
    make_sidecar_role(w, "relay");
    const char *relay = as_role(w, "relay");
    assert_has(output_of(command(w, 1, text("status --check %s", relay))), "no sidecar");
    int port = port_take();
    start(w, text("run --http 127.0.0.1:%d %s", port, relay));
    await(holds(w, "SELECT count(*) = 3 FROM pgcrier.status() WHERE cause IS NULL"));
    command(w, 0, text("status --check %s", relay));

    sql(w, "REVOKE SELECT ON forbidden FROM relay; REVOKE USAGE ON SCHEMA closed FROM relay");
    assert_non_null(cause_of(w, relay, "forbidden"));
    assert_null(cause_of(w, relay, "outbox"));
    const char *shown = output_of(command(w, 1, text("status --check %s", relay)));
    assert_has(shown, "public.outbox  ok");
    assert_has(shown, "closed.outbox  STALLED");
    shown = output_of(command(w, 1, text("check %s", relay)));
    assert_has(shown, "FAILED   public.forbidden");
    assert_has(shown, "ok       public.outbox: a sidecar publishes it");
    const char *metrics;
    await(strstr(metrics = http_get(port, "/metrics").body,
                 "pgcrier_oldest_pending_seconds{table=\"public.forbidden\"} NaN") &&
          strstr(metrics, "pgcrier_stalled{table=\"public.forbidden\"} 1"));
    assert_has(metrics, "pgcrier_oldest_pending_seconds{table=\"public.outbox\"} 0");
}

static void restore_without_rows(struct world *w)
{
    const char *dump = text("%s/structure.sql", w->folder);
    postgres_tool(&w->postgres, "pg_dump", text("--schema-only -f %s", dump));
    sql(w, "DROP SCHEMA IF EXISTS pgcrier, pgcrier_capture, public CASCADE; CREATE SCHEMA public");
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s", dump));
}

SCENARIO(a_database_that_was_restored_without_rows_starts)
{
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/tests/scenarios/stored/version_5.sql");
    create_topic(w, "@T", 1, "");
    create_topic(w, "@T_orders", 1, "");
    configure(
        w, "outboxes: [{table: outbox, layout: events, topic: '@T'}, {table: orders_outbox, topic: "
           "'@T_orders', entity: {capture: orders}}]\ninboxes: [{table: inbox, topics: ['@T']}]\n"
           "mirrors: [{table: copy, topic: '@T_orders'}]");
    /* First from an old release's dump, and then from this one's. */
    for (int round = 1; round <= 2; round++) {
        restore_without_rows(w);
        insert(w, 1, 1);
        command(w, 0, "run --drain");
        sql(w, text("INSERT INTO orders VALUES (%d, 1)", round));
        command(w, 0, "run --drain");
        assert_int_equal(number(w, "SELECT count(*) FROM inbox"), round);
        assert_int_equal(number(w, "SELECT count(*) FROM copy"), round);
        assert_true(holds(w, "SELECT count(*) = pgcrier.schema_version() FROM pgcrier.version"));
        assert_true(holds(
            w, "SELECT bool_and(made) AND EXISTS (TABLE pgcrier.capture) FROM pgcrier.outbox"));
        assert_string_equal(output_of(command(w, 0, "migrate --dry-run")), "");
    }
}

SCENARIO(a_gap_shows_in_status_check_and_the_metrics_whatever_else_is_wrong)
{
    create_topic(w, "@T", 1, "");
    configure(w, "topic: '@T'\noutboxes: [{table: changes, entity: {capture: orders}}, {table: "
                 "outbox, layout: events}]");
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY)");
    command(w, 0, "migrate");
    sql(w, "ALTER TABLE orders DISABLE TRIGGER ALL; INSERT INTO orders VALUES (1)");
    assert_has(cause_of(w, "", "changes"), "its capture");
    assert_has(output_of(command(w, 1, "check")), "FAILED   public.changes: its capture");
    int port = port_take();
    start(w, text("run --http 127.0.0.1:%d", port));
    await(has_cause(w, "changes", "has a gap") && has_cause(w, "outbox", NULL));
    assert_has(output_of(command(w, 1, "status --check")), "public.changes  GAP");
    const char *metrics;
    await(strstr(metrics = http_get(port, "/metrics").body,
                 "pgcrier_capture_gap{table=\"public.changes\"} 1"));
    assert_lacks(metrics, "pgcrier_capture_gap{table=\"public.outbox\"}");

    command(w, 0, "pause --table changes");
    assert_has(output_of(command(w, 0, "status")), "also     its capture has a gap");
    assert_has(output_of(command(w, 1, "check")), "FAILED   public.changes: its capture has a gap");
    command(w, 0, "resume --table changes");
    command(w, 0, "verify --repair --table changes");
    await(
        strstr(http_get(port, "/metrics").body, "pgcrier_capture_gap{table=\"public.changes\"} 0"));
    command(w, 0, "status --check");
}
