/* `migrate --prune`, and what `check` says of the tables that the settings do not declare. */
#include "scenarios/removing.h"
#include "scenarios/roles.h"

#define STAYS "{table: stays, entity: {capture: kept}}"
#define ALL                                                                                        \
    "topic: '@T'\noutboxes: [" STAYS ", {table: changes, entity: {capture: [orders, 'order_*'], "  \
    "exclude: [ssn]}}, {table: log, layout: custom, progress: receipts, custom: {payload: body, "  \
    "created_at: at}}, {table: routed, layout: debezium}]\n"                                       \
    "inboxes: [{table: inbox, topics: ['@T']}, {table: inbox, source: second, topics: ['@T']}]\n"  \
    "mirrors: [{table: copy, topic: '@T'}]"
#define FEWER                                                                                      \
    "topic: '@T'\noutboxes: [" STAYS "]\ninboxes: [{table: inbox, source: second, topics: "        \
    "['@T']}]"

static void stage(struct world *w)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE kept (id int PRIMARY KEY); CREATE TABLE orders (id int PRIMARY KEY, ssn "
           "text);"
           "CREATE TABLE log (id bigserial PRIMARY KEY, body text, at timestamptz DEFAULT now());"
           "CREATE TABLE routed (id uuid, aggregatetype text, aggregateid text, payload json)");
    configure(w, ALL);
    command(w, 0, "migrate");
}

static const char *registered(struct world *w)
{
    return sql(w, "SELECT string_agg(name, ' ' ORDER BY name) FROM (SELECT outbox::text FROM "
                  "pgcrier.outbox UNION ALL SELECT source::text FROM pgcrier.capture UNION ALL "
                  "SELECT 'set' FROM pgcrier.capture_set UNION ALL SELECT target || ':' || source "
                  "FROM pgcrier.feed) r(name)");
}

SCENARIO(a_prune_removes_what_is_undeclared_and_check_names_it_until_then)
{
    stage(w);
    make_sidecar_role(w, "relay");
    sql(w,
        "INSERT INTO orders VALUES (1); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN INSERT INTO public.log DEFAULT VALUES; RETURN NULL; END';"
        "CREATE TRIGGER noting AFTER DELETE ON kept EXECUTE FUNCTION note()");
    assert_lacks(output_of(command(w, 0, "check")), "nobody drains");
    assert_has(log_of(command(w, 0, "migrate --prune")), "nothing is undeclared");
    command(w, 2, "migrate --prune --table stays");
    configure(w, FEWER);
    const char *found = output_of(command(w, 0, text("check %s", as_role(w, "relay"))));
    assert_has(found, "public.changes: nobody drains it, but triggers fill it: pgcrier_capture_");
    assert_has(found, "_update on public.orders");
    assert_has(found, "_insert on public.routed");
    assert_has(found, "public.log: nobody drains it, but triggers fill it: noting on public.kept");
    assert_int_equal(count_of(found, "nobody drains"), 3);

    const char *view = sql(w, "SELECT spec ->> 'name' FROM pgcrier.capture WHERE source = "
                              "'orders'::regclass");
    sql(w, text("CREATE VIEW mine AS TABLE pgcrier_capture.%s", view));
    assert_has(log_of(command(w, 1, "migrate --prune")), "view public.mine");
    sql(w, "DROP VIEW mine");
    const char *installed = dump_schema(w, "");
    assert_has(output_of(command(w, 0, "migrate --prune --dry-run")), "DROP TRIGGER");
    assert_string_equal(dump_schema(w, ""), installed);

    assert_has(log_of(command(w, 0, "migrate --prune")), "public.changes keeps 1 pending rows");
    assert_string_equal(registered(w), "inbox:second kept stays");
    assert_int_equal(triggers_on(w, "orders") + triggers_on(w, "changes") + triggers_on(w, "log") +
                         triggers_on(w, "routed"),
                     0);
    assert_int_equal(triggers_on(w, "kept") + triggers_on(w, "stays"), 5);
    assert_lacks(dump_schema(w, ""), view);
    assert_lacks(output_of(command(w, 0, "check")), "--prune");

    /* A declared outbox loses only what its settings have lost. */
    configure(w, "topic: '@T'\noutboxes: [{table: stays, wake: poll}]");
    assert_has(output_of(command(w, 0, "check")), "its settings have no capture");
    postgres_tool(
        &w->postgres, "psql",
        text("-v ON_ERROR_STOP=1 -f %s", command(w, 0, "migrate --prune --dry-run")->out));
    assert_string_equal(registered(w), "stays");
    assert_int_equal(triggers_on(w, "kept") + triggers_on(w, "stays"), 0);
}

SCENARIO(a_pruned_table_that_is_declared_again_goes_on_where_it_stopped)
{
    static const char IDS[] = "SELECT array_agg(event_id)::text FROM pgcrier.rows('log')";
    stage(w);
    sql(w, "INSERT INTO log (body) VALUES ('sent'), (repeat('x', 2000000)); INSERT INTO orders "
           "VALUES (1)");
    command(w, 1, "run --drain --table log,changes");
    command(w, 0, "quarantine discard --all --table log");
    sql(w, "INSERT INTO log (body) VALUES ('pending')");
    const char *ids = sql(w, IDS);
    configure(w, FEWER);
    command(w, 0, "migrate --prune");
    sql(w, "INSERT INTO orders VALUES (2)");

    /* Registering another table must not forget the pruned ones. */
    command(w, 0, "migrate --table another");
    configure(w, ALL);
    command(w, 0, "migrate");
    assert_string_equal(sql(w, IDS), ids);
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.discarded"), 1);
    command(w, 0, "run --drain --table log");
    struct received_list sent = records(w, "@T");
    assert_int_equal(sent.count, 3);
    assert_string_equal(sent.items[2].value.data, "pending");
    assert_has(sql(w, "SELECT cause FROM pgcrier.status('{changes}')"), "has a gap");

    /* What is remembered goes once the table has been dropped. */
    configure(w, FEWER);
    command(w, 0, "migrate --prune");
    sql(w, "DROP TABLE log, changes");
    command(w, 0, "migrate --table another");
    assert_false(holds(w, "EXISTS (TABLE pgcrier.receipt) OR EXISTS (TABLE pgcrier.discarded)"));
}

SCENARIO(a_prune_leaves_what_a_sidecar_with_other_settings_has)
{
    stage(w);
    struct process *other = start(w, "run --table changes,copy");
    await(holds(w, "EXISTS (SELECT FROM pgcrier.lease WHERE owner > '') AND EXISTS (SELECT FROM "
                   "pgcrier.feed WHERE owner > '')"));
    configure(w, FEWER);
    assert_lacks(output_of(command(w, 0, "check")), "public.changes");
    assert_has(log_of(command(w, 1, "migrate --prune")), "leaving public.copy, which sidecar");
    assert_string_equal(registered(w), "changes copy: inbox:second kept orders set stays");
    sql(w, "INSERT INTO orders VALUES (1)");
    await(holds(w, "EXISTS (TABLE copy)"));
    stop(other);
    command(w, 0, "migrate --prune");
    assert_string_equal(registered(w), "inbox:second kept stays");
}

SCENARIO(a_prune_finds_the_triggers_of_a_dump_without_rows)
{
    stage(w);
    sql(w, "TRUNCATE pgcrier.outbox, pgcrier.feed, pgcrier.watched, pgcrier.added CASCADE");
    configure(w, FEWER);
    const char *script = output_of(command(w, 0, "migrate --prune --dry-run"));
    assert_has(script, "triggers from public.orders");
    assert_lacks(script, "triggers from public.kept");
    command(w, 0, "migrate --prune");
    assert_int_equal(triggers_on(w, "orders") + triggers_on(w, "log"), 0);
    assert_int_equal(triggers_on(w, "kept"), 4);
}

SCENARIO(a_pattern_does_not_capture_the_tables_that_have_been_pruned)
{
    stage(w);
    configure(w, "topic: '@T'\noutboxes: [{table: stays, entity: {capture: ['*', '!routed']}}]");
    command(w, 0, "migrate --prune");
    command(w, 0, "migrate");
    assert_string_equal(registered(w), "kept orders set stays");
}
