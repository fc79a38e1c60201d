/* Other systems' records and tables, held against things that we did not write. */
#include "scenarios/world.h"

#include "runtime/text.h"
#include "support/debezium.h"

#include <lz4.h>
#include <stdio.h>
#include <zlib.h>

#define RAYTREE_TABLE                                                                              \
    "CREATE TABLE outbox (id bigserial PRIMARY KEY, entity_id text NOT NULL, change_type "         \
    "varchar(10) NOT NULL,"                                                                        \
    " timestamp timestamptz NOT NULL DEFAULT now(), published boolean NOT NULL DEFAULT false, "    \
    "version integer NOT NULL DEFAULT 1,"                                                          \
    " correlation_id uuid NOT NULL DEFAULT gen_random_uuid(), entity_type text NOT NULL, "         \
    "state_id int, state_customer_name text,"                                                      \
    " state_order_i_d int, state_s_k_u text, state_u_r_l_path text, state_old text);"              \
    "CREATE INDEX idx_order_outbox_unpublished ON outbox (published, timestamp) WHERE NOT "        \
    "published;"                                                                                   \
    "INSERT INTO outbox (entity_id, change_type, timestamp, correlation_id, entity_type, "         \
    "state_id, state_customer_name) "                                                              \
    "VALUES ('7', 'Insert', '2026-01-02T03:04:05.123456Z', "                                       \
    "'00112233-4455-6677-8899-aabbccddeeff', 'Shop.Order, Shop', 7, 'Ann');"

SCENARIO(a_raytree_table_gives_raytrees_records_without_new_columns)
{
    create_topic(w, "@T", 12, "");
    configure(w, "table: outbox\ntopic: '@T'\nformat: raytree\nentity: {names: {old: Renamed}}");
    sql(w,
        RAYTREE_TABLE "CREATE FUNCTION notify_outbox_change() RETURNS trigger LANGUAGE plpgsql AS "
                      "$$ BEGIN PERFORM pg_notify('outbox', ''); RETURN NULL; END $$;"
                      "CREATE TRIGGER outbox_notify_trigger AFTER INSERT ON outbox FOR EACH ROW "
                      "EXECUTE FUNCTION notify_outbox_change()");
    assert_has(output_of(command(w, 1, "check")),
               "fix: DROP TRIGGER \"outbox_notify_trigger\" ON public.outbox");
    command(w, 0, "migrate");
    sql(w, "ALTER TABLE outbox DROP event_id, DROP published_at");
    command(w, 0, "run --drain --no-auto-migrate");
    const struct received *got = records(w, "@T").items;
    assert_string_equal(got->key.data, "Shop.Order, Shop:7");
    assert_int_equal(got->partition,
                     crc32(0, (const Bytef *)got->key.data, (uInt)got->key.size) % 12);
    assert_has(got->headers,
               "entity_type=Shop.Order, Shop;entity_id=7;change_type=Insert;"
               "correlation_id=3\"\\x11\\x00UDwf\\x88\\x99\\xaa\\xbb\\xcc\\xdd\\xee\\xff;version=1;"
               "timestamp=2026-01-02T03:04:05.1234560Z;");
    assert_string_equal(
        got->value.data,
        "{\"state\":{\"id\":7,\"customerName\":\"Ann\",\"orderID\":null,\"sku\":null,\"urlPath\":"
        "null,\"Renamed\":null},\"id\":1,\"entityType\":\"Shop.Order, "
        "Shop\",\"entityId\":\"7\",\"changeType\":0,\"timestamp\":\"2026-01-02T03:04:05.123456Z\","
        "\"version\":1,\"correlationId\":\"00112233-4455-6677-8899-aabbccddeeff\",\"published\":"
        "false}");

    /* The derived event id is the same in a resend, and another where the row id is used again. */
    sql(w, "INSERT INTO outbox (entity_id, change_type, entity_type) VALUES ('7', 'Deleted', "
           "'Shop.Order, Shop'), ('8', 'Upsert', 'T')");
    assert_has(log_of(command(w, 1, "run --drain --no-auto-migrate --retention forever")),
               "change_type is \"Upsert\"");
    command(w, 0, "replay --id 2");
    sql(w, "TRUNCATE outbox RESTART IDENTITY; INSERT INTO outbox (entity_id, change_type, "
           "entity_type) VALUES ('7', 'Update', 'Shop.Order, Shop')");
    command(w, 0, "run --drain --no-auto-migrate");
    struct received_list all = records(w, "@T");
    assert_int_equal(all.count, 4);
    assert_string_not_equal(strstr(all.items[0].headers, "event_id"),
                            strstr(all.items[1].headers, "event_id"));
    assert_string_equal(all.items[2].headers, all.items[3].headers);
    assert_has(all.items[2].value.data, "\"changeType\":2");
}

static struct received publish_compressed(struct world *w, const char *flags)
{
    sql(w, "UPDATE outbox SET published = false");
    command(w, 0, text("run --drain --retention forever %s", flags));
    struct received_list got = records(w, "@T");
    return got.items[got.count - 1];
}

SCENARIO(each_compressors_output_is_decoded_by_an_independent_tool)
{
    create_topic(w, "@T", 1, "");
    configure(w, "table: outbox\ntopic: '@T'");
    sql(w, RAYTREE_TABLE);
    static const char *const TOOLS[][2] = {{"gzip", "gzip"}, {"lz4", "lz4"}, {"brotli", "br"}};
    for (int repeats = 1; repeats <= 20000; repeats *= 20000) {
        sql(w, text("UPDATE outbox SET state_old = repeat('long enough ', %d)", repeats));
        const char *plain = publish_compressed(w, "").value.data;
        for (size_t i = 0; i < COUNT_OF(TOOLS); i++) {
            struct received got = publish_compressed(w, text("--compression %s", TOOLS[i][0]));
            assert_has(got.headers, text("content-encoding=%s;", TOOLS[i][1]));
            const char *path = text("%s/value.%s", w->folder, TOOLS[i][1]);
            FILE *file = fopen(path, "we");
            assert_int_equal(fwrite(got.value.data, 1, got.value.size, file), got.value.size);
            fclose(file);
            assert_string_equal(process_run(AS_ME, path, text("%s -d -c %s", TOOLS[i][0], path)),
                                plain);
        }
    }
    struct slice plain = publish_compressed(w, "--format raytree").value;
    struct slice block = publish_compressed(w, "--format raytree --compression lz4").value;
    assert_memory_equal(
        block.data,
        ((unsigned char[]){plain.size & 255, plain.size >> 8 & 255, plain.size >> 16 & 255, 0}), 4);
    char *expanded = memory_zeroed(plain.size + 1, 1);
    assert_int_equal(
        LZ4_decompress_safe(block.data + 4, expanded, (int)block.size - 4, (int)plain.size),
        plain.size);
    assert_string_equal(keep(expanded), plain.data);
}

SCENARIO(the_official_sdk_reads_our_cloudevents_and_templates_and_headers_apply)
{
    create_topic(w, "@T.eu", 1, "");
    configure(w, "table: '\"Odd Outbox\"'\ntopic: '@T.{state_region}'\nkey: "
                 "'{{{entity_id}}}/{version}'\nformat: cloudevents\n"
                 "headers: {traceparent: trace, absent: state_none}\nentity: {type: Shop.Order, "
                 "state: {region: text, none: int}}");
    assert_has(log_of(command(w, 2, "migrate")), "headers names column trace");
    command(w, 0, "migrate --config /dev/null --table '\"Odd Outbox\"' --topic x");
    sql(w, "ALTER TABLE \"Odd Outbox\" ADD trace text");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO \"Odd Outbox\" (entity_id, change_type, version, timestamp, event_id, "
           "state_region, trace) VALUES ('7', 'updated', 3, '2027-01-02T03:04:05.123456Z', "
           "'00112233-4455-6677-8899-aabbccddeeff', 'eu', '00-ab-cd-01'),('8', 'Created', 1, "
           "now(), DEFAULT, NULL, NULL)");
    assert_has(log_of(command(w, 1, "run --drain")), "row 2 is quarantined (bad_topic");
    const struct received *got = records(w, "@T.eu").items;
    assert_string_equal(got->key.data, "{7}/3");
    assert_has(got->headers, "traceparent=00-ab-cd-01;");
    assert_lacks(got->headers, "absent");
    assert_has(
        process_run(AS_ME, text("%s/sdk", w->folder),
                    text("java -XX:TieredStopAtLevel=1 -cp '%s/*' " SOURCE_DIR
                         "/tests/support/ReadCloudEvent.java %s %s.eu",
                         setting("TEST_PEER_JARS"), w->brokers, w->topic)),
        "1.0|00112233-4455-6677-8899-aabbccddeeff|/pgcrier/"
        "public.%22Odd%20Outbox%22|Shop.Order.Updated|7|"
        "2027-01-02T03:04:05.123456Z|application/json|3|{\"region\":\"eu\",\"none\":null}\n");
}

struct lines {
    struct buffer partitions[4];
    size_t count;
    bool timed;
};

static void add_line(const rd_kafka_message_t *message, void *data)
{
    struct lines *lines = data;
    struct buffer *out = &lines->partitions[message->partition];
    const struct slice parts[] = {{message->key, message->key_len},
                                  {message->payload, message->len},
                                  kafka_message_header(message, "id"),
                                  kafka_message_header(message, "eventType")};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        text_add_printable(out, parts[i].data ? parts[i] : slice_of("(none)"));
        buffer_add_char(out, '|');
    }
    buffer_format(out, "%lld\n",
                  lines->timed ? (long long)rd_kafka_message_timestamp(message, NULL) : 0);
    lines->count++;
}

/* NULL until the topic has that many records. */
static const char *describe(struct world *w, const char *topic, size_t count, bool timed)
{
    struct lines lines = {.timed = timed};
    topic_scan(w->brokers, expand(w, topic), add_line, &lines);
    const char *all = "";
    for (size_t i = 0; i < COUNT_OF(lines.partitions); i++)
        all = text("%spartition %zu\n%s", all, i, keep(buffer_take(&lines.partitions[i])));
    return lines.count == count ? all : NULL;
}

static void start_debezium(struct world *w, const char *connector)
{
    w->helper = debezium_start(&(struct debezium){text("%s/peer", w->folder), &w->postgres,
                                                  w->brokers, "outbox", expand(w, connector), "",
                                                  "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"});
}

SCENARIO(debezium_and_pgcrier_give_the_same_records_for_the_same_inserts)
{
    world_reconfigure(w, "wal_level = logical");
    static const char *const TOPICS[] = {"outbox.event.Order", "outbox.event.Customer"};
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        create_topic(w, TOPICS[i], 4, "");
    sql(w, "CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype "
           "varchar(255) NOT NULL, aggregateid varchar(255) NOT NULL, type varchar(255) NOT NULL, "
           "payload jsonb)");
    command(w, 0, "migrate --table outbox --layout debezium");
    start_debezium(w, "");
    sql(w, "INSERT INTO outbox (aggregatetype, aggregateid, type, payload) SELECT (ARRAY['Order', "
           "'Customer'])[1 + i % 2], (ARRAY['é', '', 'k' || i % 17])[1 + i % 3], 'Changed', CASE "
           "WHEN i % 25 > 0 THEN jsonb_build_object('n', i + 0.10, 'text', E'\"ü\\n', 'list', "
           "ARRAY[i, NULL]) END FROM generate_series(1, 200) i;"
           "DELETE FROM outbox");
    const char *theirs[COUNT_OF(TOPICS)];
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        await((theirs[i] = describe(w, TOPICS[i], 100, false)));
    process_end(&w->helper, SIGKILL);
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++) {
        topic_delete(w->brokers, TOPICS[i]);
        uv_sleep(500);
        topic_create(w->brokers, TOPICS[i], 4, "");
    }
    command(w, 0, "run --drain --table outbox --layout debezium");
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++) {
        assert_non_null(describe(w, TOPICS[i], 100, false));
        assert_string_equal(describe(w, TOPICS[i], 100, false), theirs[i]);
    }
}

SCENARIO(debeziums_common_options_give_the_same_records_too)
{
    world_reconfigure(w, "wal_level = logical");
    create_topic(w, "@T.ours.x", 4, "");
    create_topic(w, "@T.theirs.x", 4, "");
    sql(w, "CREATE TABLE outbox (uid uuid PRIMARY KEY DEFAULT gen_random_uuid(), route text, who "
           "text, kind text, body bytea, at timestamp(3))");
    configure(
        w,
        "table: outbox\nlayout: debezium\ntopic: '@T.ours.{route}'\nheaders: {eventType: kind}\n"
        "debezium: {id_column: uid, key_column: who, payload_column: body, timestamp_column: at}");
    command(w, 0, "migrate");
    start_debezium(
        w,
        replace_all("value.converter=io.debezium.converters.BinaryDataConverter\n"
                    "+table.field.event.id=uid\n+table.field.event.key=who\n+table.field.event."
                    "payload=body\n"
                    "+table.field.event.timestamp=at\n+table.fields.additional.placement=kind:"
                    "header:eventType\n"
                    "+route.by.field=route\n+route.topic.replacement=@T.theirs.${routedByValue}\n",
                    "+", "transforms.outbox."));
    sql(w, "INSERT INTO outbox (route, who, kind, body, at) SELECT 'x', 'k' || i % 9, 'kind' || i, "
           "int4send(i) || '\\xff00', timezone('UTC', now()) - i * interval '1s' FROM "
           "generate_series(1, 100) i");
    command(w, 0, "run --drain");
    await(describe(w, "@T.theirs.x", 100, true));
    assert_string_equal(describe(w, "@T.ours.x", 100, true), describe(w, "@T.theirs.x", 100, true));
}

SCENARIO(a_debezium_table_may_change_and_its_older_rows_go_by_snapshot)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregateid text, "
           "payload text);"
           "INSERT INTO outbox (aggregateid, payload) VALUES ('a', 'before')");
    configure(w,
              "table: outbox\nlayout: debezium\ntopic: '@T'\ndebezium: {tombstone_on_empty: true}");
    assert_has(log_of(command(w, 2, "migrate --debezium-key-column nope")),
               "debezium.key_column names column nope");
    struct process *sidecar = start(w, "run");
    await_asleep(w);
    command(w, 0, "snapshot --config /dev/null --table outbox");
    sql(w, "CREATE ROLE app; GRANT INSERT ON outbox TO app; ALTER TABLE outbox RENAME aggregateid "
           "TO renamed; SET ROLE app;"
           "INSERT INTO outbox (renamed, payload) VALUES ('b', ''); RESET ROLE;"
           "ALTER TABLE outbox DROP renamed; INSERT INTO outbox (payload) VALUES ('kept')");
    await(logged(sidecar, "row 3 is quarantined") && records(w, "@T").count == 2);
    struct received_list got = records(w, "@T");
    assert_string_equal(got.items[0].value.data, "before");
    assert_string_equal(got.items[1].key.data, "b");
    assert_null(got.items[1].value.data);
    assert_has(sql(w, "SELECT convert_from(payload, 'UTF8') FROM outbox_pgcrier WHERE id = 3"),
               "\"payload\":\"kept\"");
}

static struct received_list publish_example(struct world *w, const char *name, const char *topic)
{
    create_topic(w, topic, 1, "");
    const char *flags = text("--config " SOURCE_DIR "/deploy/examples/%s.yaml", name);
    const char *columns = "SELECT count(*) FROM pg_attribute WHERE attrelid = 'outbox'::regclass";
    int64_t before = number(w, columns);
    command(w, 0, text("run --drain %s", flags));
    assert_int_equal(number(w, columns), before);
    assert_string_equal(output_of(command(w, 0, text("migrate --dry-run %s", flags))), "");
    command(w, 0, text("verify %s", flags));
    assert_has(output_of(command(w, 0, "status --json")), "\"pending\":0");
    return records(w, topic);
}

SCENARIO(goharvests_table_is_published_by_the_example)
{
    sql(w, "CREATE TABLE outbox (id bigserial PRIMARY KEY, create_time timestamptz NOT NULL, "
           "kafka_topic varchar(249), kafka_key varchar(100),"
           " kafka_value varchar(10000), kafka_header_keys text[], kafka_header_values text[], "
           "leader_id uuid);"
           "INSERT INTO outbox VALUES (DEFAULT, now(), '@T', 'a', 'one', '{h,h}', "
           "'{1,\"\\\"2\"}'), (DEFAULT, now(), '@T', 'a', NULL, '{}', '{}')");
    struct received_list got = publish_example(w, "goharvest", "@T");
    assert_string_equal(got.items[0].value.data, "one");
    assert_has(got.items[0].headers, "h=1;h=\"2;event_id=");
    assert_null(got.items[1].value.data);
    assert_false(holds(w, "EXISTS (TABLE outbox)"));

    sql(w, "INSERT INTO outbox VALUES (DEFAULT, now(), '@T', 'a', 'unpaired', '{h}', '{}'), "
           "(DEFAULT, now(), '@T', 'a', 'waits', NULL, NULL),"
           "(DEFAULT, now(), '@T', 'b', 'goes', NULL, NULL)");
    command(w, 1, "run --drain --config " SOURCE_DIR "/deploy/examples/goharvest.yaml");
    assert_string_equal(sql(w, "SELECT string_agg(kafka_value, ' ' ORDER BY id) FROM outbox"),
                        "unpaired waits");
}

SCENARIO(ianfoxdevs_table_is_published_by_the_example)
{
    sql(w, "CREATE TABLE outbox (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, event_id uuid "
           "NOT NULL, source text, event_type text,"
           " aggregate_type text, aggregate_id text, content_type text, payload bytea, headers "
           "jsonb, created_at timestamptz, published_at timestamptz);"
           "INSERT INTO outbox VALUES (DEFAULT, '00112233-4455-6677-8899-aabbccddeeff', '/orders', "
           "'Placed', '@T', '42', 'text/plain', 'hi',"
           " '{\"own\": \"x\"}', '2027-01-02 03:04:05+01')");
    const struct received *got = publish_example(w, "ianfoxdev-outbox", "@T.events").items;
    assert_string_equal(got->key.data, "42");
    assert_string_equal(got->value.data, "hi");
    assert_has(got->headers, "own=x;ce_id=00112233-4455-6677-8899-aabbccddeeff;ce_time=2027-01-"
                             "02T02:04:05.000000Z;ce_type=Placed;");
    assert_true(holds(w, "SELECT published_at IS NOT NULL FROM outbox"));
}

SCENARIO(queueboxs_table_is_published_by_the_example)
{
    sql(w, "CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), topic "
           "varchar(255), key varchar(255), payload jsonb, headers jsonb DEFAULT '{}', state "
           "varchar(50) DEFAULT 'pending', created_at timestamptz DEFAULT now(), updated_at "
           "timestamptz DEFAULT '2020-01-01', sequence bigserial);"
           "INSERT INTO outbox (topic, key, payload, state) VALUES ('@T', 'a', '{\"n\":1}', "
           "'pending'), ('@T', 'a', '3', 'pending')");
    struct received_list got = publish_example(w, "queuebox", "@T");
    assert_int_equal(got.count, 2);
    assert_string_equal(got.items->value.data, "{\"n\": 1}");
    assert_has(got.items->headers,
               text("x-message-id=%s;",
                    sql(w, "SELECT id FROM outbox WHERE sequence = 1 AND state = 'sent'")));

    const char *flags = "--config " SOURCE_DIR "/deploy/examples/queuebox.yaml";
    assert_has(log_of(command(w, 2, text("run %s --custom-key kye", flags))),
               "column \"kye\" does not exist");
    sql(w, "INSERT INTO outbox (topic, key, payload, state) VALUES ('@T', 'a', '4', 'pending'), "
           "('@T', 'a', '5', 'dead')");
    struct process *sidecar = start(w, text("run %s --custom-mark 'updated_at = now()'", flags));
    await(logged(sidecar, "could not be finished"));
    uv_sleep(2000);
    assert_in_range(records(w, "@T").count, 3, 14);
    assert_true(holds(w, "EXISTS (SELECT FROM outbox WHERE state = 'dead')"));
}
