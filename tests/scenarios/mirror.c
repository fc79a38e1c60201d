/* From a business table, through its outbox and Kafka, into a mirror. */
#include "scenarios/world.h"
#include "support/web.h"

#include <signal.h>

static void stage_mirror(struct world *w, const char *columns, const char *more_mirrors)
{
    create_topic(w, "@T", 3, "");
    sql(w, text("CREATE TABLE orders (id int PRIMARY KEY, %s)", columns));
    configure(w, text("outboxes: [{table: outbox, topic: '@T', entity: {capture: "
                      "orders}}]\nmirrors: [{table: copy.orders, topic: '@T'}%s]",
                      more_mirrors));
}

static bool equal(struct world *w, const char *mirror)
{
    return holds(w, text("(SELECT jsonb_agg(to_jsonb(o) ORDER BY id) FROM orders o) = "
                         "(SELECT jsonb_agg(to_jsonb(m) - 'pgcrier_entity_id' - 'pgcrier_sequence' "
                         "ORDER BY id) FROM %s m)",
                         mirror));
}

static void produce(struct world *w, const char *value, const char *headers)
{
    rd_kafka_t *producer = client_new(RD_KAFKA_PRODUCER, w->brokers, "");
    topic_produce(producer, w->topic, "1", slice_of(value), headers);
    rd_kafka_flush(producer, PATIENCE_MS);
    rd_kafka_destroy(producer);
}

SCENARIO(a_mirror_starts_from_a_snapshot_and_grows_columns_of_the_right_types)
{
    sql(w, "CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN price AS numeric(12,2)");
    stage_mirror(w,
                 "total price, at timestamptz, tags text[], doc jsonb, blob bytea, feel mood, \"A; "
                 "b\" float8",
                 "");
    sql(w, "INSERT INTO orders VALUES (1, 12.50, now(), '{a,NULL}', '{\"n\": 1.10}', '\\x00ff', "
           "'ok', 'NaN'); INSERT INTO orders VALUES (2)");
    command(w, 0, "migrate");
    command(w, 0, "snapshot");
    command(w, 0, "run --drain");
    assert_true(equal(w, "copy.orders"));
    sql(w, "ALTER TABLE orders ADD day date, ALTER id TYPE bigint; INSERT INTO orders (id, day) "
           "VALUES (9007199254740993, '2027-01-02'); DELETE FROM orders WHERE id = 2");
    command(w, 0, "run --drain");
    assert_true(equal(w, "copy.orders"));
    assert_string_equal(
        sql(w, "SELECT string_agg(format_type(atttypid, atttypmod), ',' ORDER BY attnum) FROM "
               "pg_attribute WHERE attrelid = 'copy.orders'::regclass AND attnum > 2"),
        "bigint,numeric(12,2),timestamp with time zone,text[],jsonb,bytea,text,double "
        "precision,date");
    assert_has(output_of(command(w, 0, "verify --json")),
               "\"rows\":2,\"source_rows\":2,\"differing\":0");
    sql(w, "UPDATE copy.orders SET total = 1 WHERE id = 1");
    assert_has(output_of(command(w, 1,
                                 text("verify --table copy.orders --source orders --source-url %s",
                                      w->postgres.url))),
               "differing    1, among them ids 1");
}

SCENARIO(two_mirrors_end_equal_through_kills_and_late_resends)
{
    stage_mirror(w, "n int", ", {table: second, topic: '@T'}");
    command(w, 0, "migrate");
    struct writers *writers = writers_start(
        (struct writing){w->postgres.url, 2,
                         "INSERT INTO orders VALUES (:n, 0) ON CONFLICT (id) DO UPDATE SET n = "
                         "orders.n + 1; DELETE FROM orders WHERE id = :n AND n > 2",
                         .keys = 100, .pause_ms = 1});
    for (int round = 0; round < 3; round++) {
        const char *offsets = "SELECT coalesce(sum(next_offset), 0) FROM second_offsets";
        int64_t before = number(w, offsets);
        struct process *sidecar = start(w, "run");
        await(number(w, offsets) > before + 300);
        process_end(sidecar, SIGKILL);
    }
    assert_unharmed(writers_stop(writers));
    command(w, 0, "run --drain");
    command(w, 0, "replay --id 1-500");
    command(w, 0, "run --drain");
    assert_true(equal(w, "copy.orders") && equal(w, "second"));
    assert_false(holds(w, "EXISTS (TABLE second EXCEPT TABLE copy.orders)"));
}

SCENARIO(a_dump_of_a_mirror_carries_its_offsets)
{
    stage_mirror(w, "n int", "");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO orders SELECT i, 0 FROM generate_series(1, 50) i");
    command(w, 0, "run --drain");
    sql(w, "CREATE DATABASE other");
    postgres_tool(&w->postgres, "pg_dump", text("-t 'copy.orders*' -f %s/dump.sql", w->folder));
    postgres_tool(&w->postgres, "psql",
                  text("-d other -c 'CREATE SCHEMA copy' -f %s/dump.sql", w->folder));
    sql(w, "DELETE FROM orders WHERE id > 40");
    command(w, 0, "run --drain");
    const char *other = text(
        "--table copy.orders --database-url 'host=127.0.0.1 port=%d user=postgres dbname=other'",
        w->postgres.port);
    int port = port_take();
    start(w, text("run %s --http 127.0.0.1:%d", other, port));
    await(strstr(http_get(port, "/metrics").body,
                 "pgcrier_feed_consumed_total{table=\"copy.orders\",source=\"\"} 10\n"));
    assert_has(
        output_of(command(
            w, 0, text("verify %s --source orders --source-url %s", other, w->postgres.url))),
        "40 rows, and 40");
}

SCENARIO(an_event_that_cannot_be_applied_stops_only_its_partition_and_runs_no_sql)
{
    stage_mirror(w, "n int", "");
    start(w, "run");
    const char *event = "{\"entity_id\":\"1\",\"sequence\":1,\"change_type\":\"Created\",\"state\":"
                        "{\"id\":1,\"n\":%s}}";
    const char *const bad[][3] = {
        {replace_all(event, "%s", "1"),
         "state_types={\"n\":\"int;DROP/**/TABLE/**/public.orders\"}", "is not a built-in one"},
        {replace_all(event, "%s", "\"s3cret\""),
         "state_types={\"id\":\"integer\",\"n\":\"integer\"}", "SQLSTATE 22P02"},
        {"not JSON", "", "not an entity event"}};
    await_asleep(w);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        produce(w, bad[i][0], bad[i][1]);
        await(holds(w, text("SELECT cause LIKE '%%%s%%' FROM pgcrier.feed_status()", bad[i][2])));
        assert_lacks(output_of(command(w, 0, "status")), "s3cret");
        if (i == 0) {
            sql(w, "INSERT INTO orders SELECT i, 0 FROM generate_series(10, 39) i");
            await(number(w, "SELECT count(*) FROM copy.orders") > 5);
            await(pending(w) == 0);
            assert_true(number(w, "SELECT count(*) FROM copy.orders") < 30);
            assert_has(output_of(command(w, 0, "status --table copy.orders")),
                       "mirror copy.orders  STALLED");
        }
        sql(w,
            "INSERT INTO copy.orders_offsets SELECT '', '@T', m[1]::int, m[2]::int + 1 FROM "
            "pgcrier.feed_status(), regexp_match(cause, 'partition (\\d) .* offset (\\d+)') m ON "
            "CONFLICT (source, topic, partition) DO UPDATE SET next_offset = excluded.next_offset");
    }
    await(holds(w, "SELECT cause IS NULL FROM pgcrier.feed_status()"));
    assert_true(equal(w, "copy.orders"));
}
