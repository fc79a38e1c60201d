/* The main job, and what goes into a record. */
#include "scenarios/world.h"

#include "runtime/codec.h"

#include <jansson.h>

SCENARIO(an_entity_change_goes_from_an_empty_database_to_kafka)
{
    create_topic(w, "@T", 3, "");
    struct process *sidecar = start(w, "run --table @T_outbox --entity-type Shop.Order "
                                       "--entity-state 'id=bigint,total=numeric(12,2)'");
    await_asleep(w);
    sql(w, "INSERT INTO @T_outbox (entity_id, change_type, state_id, state_total, timestamp, "
           "event_id, correlation_id) VALUES ('7', 'Created', 7, 12.50, '2027-01-02 "
           "04:04:05.123456+01', '00112233-4455-6677-8899-aabbccddeeff', "
           "'ffeeddcc-bbaa-9988-7766-554433221100')");
    await(holds(w, "SELECT published_at IS NOT NULL FROM pgcrier.rows('@T_outbox')"));
    stop(sidecar);
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 1);
    assert_string_equal(got.items->key.data, "7");
    assert_string_equal(got.items->headers,
                        "entity_type=Shop.Order;change_type=Created;state_types={\"id\":\"bigint\","
                        "\"total\":\"numeric(12,2)\"};event_id="
                        "00112233-4455-6677-8899-aabbccddeeff;sequence=1;");
    assert_string_equal(
        got.items->value.data,
        "{\"event_id\":\"00112233-4455-6677-8899-aabbccddeeff\",\"sequence\":1,\"entity_type\":"
        "\"Shop.Order\",\"entity_id\":\"7\","
        "\"change_type\":\"Created\",\"version\":1,\"timestamp\":\"2027-01-02T03:04:05.123456Z\","
        "\"correlation_id\":\"ffeeddcc-bbaa-9988-7766-554433221100\",\"state\":{\"id\":7,\"total\":"
        "12.50}}");
    assert_lacks(log_of(sidecar), " warning ");
    assert_lacks(log_of(sidecar), " error ");
}

SCENARIO(keys_go_to_the_partitions_that_java_gives)
{
    create_topic(w, "@T-12", 12, "");
    stage_events(w, "", "");
    sql(w, "INSERT INTO outbox (topic, key, payload) SELECT '@T-12', unnest(ARRAY['order-1', "
           "'order-2', '42', 'café', '']), '1'");
    command(w, 0, "run --drain");
    static const int PARTITIONS[] = {10, 3, 4, 6, 9};
    struct received_list got = records(w, "@T-12");
    assert_int_equal(got.count, COUNT_OF(PARTITIONS));
    for (size_t i = 0; i < got.count; i++)
        assert_int_equal(got.items[i].partition, PARTITIONS[i]);
    judge(w);
}

SCENARIO(state_of_any_type_means_what_to_jsonb_gives_whatever_the_session_defaults)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TYPE mood AS ENUM ('sad', 'o\"k'); CREATE DOMAIN price AS numeric(12,2) CHECK "
           "(VALUE > 0);"
           "CREATE DOMAIN tiny AS int2; CREATE TYPE pair AS (a int, b text);");
    static const char *const STATE[][2] = {{"bigint", "9007199254740993"},
                                           {"int8", "-9223372036854775808"},
                                           {"int2", "-3"},
                                           {"tiny", "5"},
                                           {"numeric", "123456789012345678901234567890.000000001"},
                                           {"numeric", "NaN"},
                                           {"price", "12.50"},
                                           {"float8", "0.30000000000000004"},
                                           {"float8", "-Infinity"},
                                           {"real", "1e-30"},
                                           {"bool", "f"},
                                           {"mood", "o\"k"},
                                           {"text[]", "{{a,NULL},{\"NULL\",\"x y\"}}"},
                                           {"mood[]", "{sad}"},
                                           {"timestamptz", "infinity"},
                                           {"timestamptz", "2027-01-02 03:04:05.5+05"},
                                           {"timestamp", "0044-03-15 12:00 BC"},
                                           {"date", "2027-01-02"},
                                           {"interval", "1 mon 2 days 3 sec"},
                                           {"timetz", "03:04+05"},
                                           {"bytea", "\\x00ff"},
                                           {"char(4)", "ab"},
                                           {"jsonb", "{\"a\": [1.10, {\"b\": null}], \"c\": 1e30}"},
                                           {"json", "{\"b\":1,\n \"b\":2}"},
                                           {"jsonb", "null"},
                                           {"text", "q\"\\ \n\t\x01\x7f é 😀 {id}"},
                                           {"varchar(9)", ""},
                                           {"uuid", "00112233-4455-6677-8899-aabbccddeeff"},
                                           {"pair", "(1,x)"},
                                           {"tstzrange", "[2027-01-02,)"},
                                           {"inet", "::1"},
                                           {"point", "(1,2.5)"},
                                           {"money", "3.50"},
                                           {"bit(3)", "101"},
                                           {"tsvector", "a b"},
                                           {"oid", "4294967295"}};
    const char *declared = "";
    const char *columns = "";
    const char *values = "";
    for (size_t i = 0; i < COUNT_OF(STATE); i++) {
        declared = text("%s    c%zu: '%s'\n", declared, i, STATE[i][0]);
        columns = text("%s, state_c%zu", columns, i);
        values = text("%s, $v$%s$v$", values, STATE[i][1]);
    }
    configure(w, text("table: outbox\ntopic: '@T'\nentity:\n  state:\n%s", declared));
    command(w, 0, "migrate");
    sql(w, text("INSERT INTO outbox (entity_id, change_type%s) VALUES ('1', 'Created'%s);"
                "INSERT INTO outbox (entity_id, change_type) VALUES ('2', 'Deleted')",
                columns, values));
    static const char *const DEFAULTS[] = {"TimeZone = 'Asia/Tokyo'",
                                           "DateStyle = 'German'",
                                           "IntervalStyle = iso_8601",
                                           "extra_float_digits = -3",
                                           "bytea_output = escape",
                                           "client_encoding = LATIN1",
                                           "search_path = nowhere",
                                           "enable_indexscan = off",
                                           "default_transaction_isolation = serializable",
                                           "standard_conforming_strings = off",
                                           "array_nulls = off",
                                           "quote_all_identifiers = on",
                                           "synchronous_commit = off",
                                           "transform_null_equals = on"};
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++)
        sql(w, text("ALTER DATABASE postgres SET %s", DEFAULTS[i]));
    struct process *drain = command(w, 0, "run --drain");
    assert_lacks(log_of(drain), "migration");

    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 2);
    for (size_t i = 0; i < got.count; i++)
        assert_string_equal(
            "same", sql(w, text("SET TimeZone = UTC; SELECT coalesce(string_agg(key, ' '), 'same') "
                                "FROM outbox o, jsonb_each(to_jsonb(o)) "
                                "WHERE id = %zu AND key LIKE 'state_%%' AND value IS DISTINCT FROM "
                                "$v$%s$v$::jsonb -> 'state' -> substr(key, 7)",
                                i + 1, got.items[i].value.data)));
}

SCENARIO(a_state_column_added_or_dropped_while_running_is_followed)
{
    create_topic(w, "@T", 1, "");
    struct process *sidecar = start(w, "run --table outbox --topic @T --entity-state a=int");
    await_asleep(w);
    static const char *const CHANGES[][2] = {
        {"ADD state_b text DEFAULT 'x'", "{\"a\":null,\"b\":\"x\"}"},
        {"ALTER state_a TYPE numeric, ALTER state_a SET DEFAULT 1.5", "{\"a\":1.5,\"b\":\"x\"}"},
        {"DROP state_b", "{\"a\":1.5}"}};
    for (size_t i = 0; i < COUNT_OF(CHANGES); i++) {
        sql(w, text("ALTER TABLE outbox %s; INSERT INTO outbox (entity_id, change_type) VALUES "
                    "('1', 'Updated')",
                    CHANGES[i][0]));
        await(pending(w) == 0);
        struct received_list got = records(w, "@T");
        assert_has(got.items[got.count - 1].value.data, CHANGES[i][1]);
    }
    assert_lacks(log_of(sidecar), " error ");
}

SCENARIO(bytea_payloads_and_headers_arrive_as_they_are)
{
    stage_events(w, "", "payload_type: bytea");
    sql(w,
        "INSERT INTO outbox (key, payload, headers) VALUES ('a', '\\x0001ff00', NULL), ('a', '', "
        "'{}'), ('a', NULL, 'null'),(NULL, 'x', '{\"t\": \"é\\n\", \"n\": 12345678901234567890.50, "
        "\"o\": {\"a\": [\"}\"]}, \"z\": null, \"sequence\": \"mine\"}')");
    command(w, 0, "run --drain");
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 4);
    assert_int_equal(got.items[0].value.size, 4);
    assert_memory_equal(got.items[0].value.data, "\0\1\377\0", 4);
    assert_string_equal(got.items[1].value.data, "");
    assert_null(got.items[2].value.data);
    assert_null(got.items[3].key.data);
    assert_has(got.items[3].headers,
               "n=12345678901234567890.50;o={\"a\": [\"}\"]};t=é\\x0a;z;event_id=");
    assert_lacks(got.items[3].headers, "mine");
    judge(w);
}

SCENARIO(gzip_on_worker_threads_keeps_the_order_of_one_key)
{
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\ntopic: '@T'\ncompression: gzip\nbatch_size: 50\nentity: {state: "
                 "{note: text}}");
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, true);
    /* Batches of long rows take longer to compress than those that follow them. */
    sql(w, "INSERT INTO outbox (entity_id, change_type, state_note) "
           "SELECT 'one', 'Updated', repeat(md5(i::text), CASE WHEN i / 50 % 3 = 0 THEN 1000 ELSE "
           "1 END) FROM generate_series(1, 2000) i");
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
    struct received_list got = records(w, "@T");
    struct buffer plain = {0};
    assert_has(got.items->headers, "content-encoding=gzip;");
    assert_true(codec_expand(slice_of("gzip"), got.items->value, 1 << 20, &plain));
    assert_has(buffer_text(&plain), "\"note\":\"c4ca4238a0b923820dcc509a6f75849bc4ca");
    buffer_free(&plain);
}

SCENARIO(several_outboxes_keep_scrub_and_delete_in_one_process)
{
    create_topic(w, "@T", 3, "");
    configure(w, "topic: '@T'\noutboxes:\n"
                 "  - {table: kept, layout: events}\n"
                 "  - {table: '\"Billing-EU\".\"Order \"\"Events\"\" $code$; {id}\"', "
                 "after_publish: scrub, entity: {state: {'\"A b\"': text}}}\n"
                 "  - {table: Billing.Gone, layout: events, after_publish: delete}\n");
    const char *odd = "\"Billing-EU\".\"Order \"\"Events\"\" $code$; {id}\"";
    struct process *sidecar = start(w, "run");
    await(count_of(log_of(sidecar), "publishing") == 3);
    sql(w, text("INSERT INTO kept (payload) VALUES ('\"kept\"'); INSERT INTO billing.gone "
                "(payload) VALUES ('\"gone\"');"
                "INSERT INTO %s (entity_id, change_type, \"state_A b\") VALUES ('1', 'Created', "
                "'secret')",
                odd));
    await(holds(w, "SELECT pgcrier.is_delivered('kept', id) AND payload IS NOT NULL FROM kept"));
    await(
        holds(w, text("SELECT pgcrier.is_delivered(tableoid, id) AND \"state_A b\" IS NULL FROM %s",
                      odd)));
    await(holds(w, "NOT EXISTS (TABLE billing.gone)"));
    struct received_list got = records(w, "@T");
    assert_int_equal(got.count, 3);
    const char *all =
        text("%s%s%s", got.items[0].value.data, got.items[1].value.data, got.items[2].value.data);
    assert_has(all, "\"A b\":\"secret\"");
    assert_has(all, "\"kept\"");
    assert_has(all, "\"gone\"");
}

SCENARIO(the_stdout_sink_writes_lines_and_refuses_an_outbox_of_kafkas)
{
    stage_events(w, "", "payload_type: bytea\nlog_format: json");
    sql(w, "INSERT INTO outbox (key, payload) VALUES ('a', E'two\\nlines'), (NULL, '\\xff00')");
    struct process *drain = command(w, 0, "run --drain --sink stdout");
    assert_int_equal(count_of(output_of(drain), "\n"), 2);
    assert_has(output_of(drain), "\"key\":\"a\",\"headers\":{\"event_id\":\"");
    assert_has(output_of(drain), "\"sequence\":\"1\"},\"value\":\"two\\nlines\"}\n");
    assert_has(output_of(drain), "\"value\":{\"base64\":\"/wA=\"}}\n");
    json_t *line = json_loads(log_of(drain), JSON_DISABLE_EOF_CHECK, NULL);
    assert_string_equal(json_string_value(json_object_get(line, "level")), "info");
    json_decref(line);
    assert_int_equal(pending(w), 0);

    sql(w, "INSERT INTO outbox (payload) VALUES ('x')");
    command(w, 0, "run --drain");
    sql(w, "INSERT INTO outbox (payload) VALUES ('y')");
    assert_has(log_of(command(w, 1, "run --sink stdout")), "has been published to Kafka");
    assert_int_equal(pending(w), 1);
}

SCENARIO(a_database_in_another_encoding_is_published_as_utf8)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0");
    const char *url = replace_all(text("%s!", w->postgres.url), "postgres!", "latin");
    const char *flags = text("--database-url %s --table café --topic @T --layout events", url);
    command(w, 0, text("migrate %s", flags));
    PGconn *latin = db_connect(text("%s?client_encoding=UTF8", url));
    db_run(latin, "INSERT INTO café (key, payload) VALUES ('é', '\"ü\"')");
    PQfinish(latin);
    command(w, 0, text("run --drain %s", flags));
    struct received_list got = records(w, "@T");
    assert_string_equal(got.items->key.data, "é");
    assert_string_equal(got.items->value.data, "\"ü\"");
}
