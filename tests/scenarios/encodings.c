/* Avro and Protobuf with a real schema registry, and with one that misbehaves. */
#include "scenarios/enveloping.h"

#include "support/receiver.h"
#include "support/registry.h"

#include <stdatomic.h>

static void expect_json(json_t *decoded, const char *member, const char *expected)
{
    assert_string_equal(spell(json_object_get(decoded, member)), replace_all(expected, "'", "\""));
    json_decref(decoded);
}

static struct slice last_value(struct world *w, const char *topic)
{
    struct received_list got = records_by_partition(w, topic);
    assert_true(got.count > 0);
    return got.items[got.count - 1].value;
}

static void compare_part(struct buffer *out, int port, struct slice avro, struct slice json)
{
    assert_int_equal(!avro.data, !json.data);
    if (!json.data)
        return;
    json_t *parts[] = {registry_decode_avro(port, avro), json_loads(json.data, 0, NULL)};
    add_differences(out, "", comparable_change(parts[0]), comparable_change(parts[1]));
    json_decref(parts[0]);
    json_decref(parts[1]);
}

/* One table is captured twice. The JSON is compared with Debezium's elsewhere. */
static void avro_says_what_json_says(struct world *w, int port, const char *registry)
{
    stage_every_type(w);
    configure(w,
              "format: debezium\ncreate_topics: true\nentity: {capture: kinds, old_state: true}\n"
              "outboxes: [{table: as_json, topic: '@T.json'}, {table: as_avro, topic: '@T.avro', "
              "encoding: avro}]");
    command(w, 0, text("migrate %s", registry));
    sql(w, "CALL play(1, 60, true)");
    command(w, 0, text("run --drain %s", registry));
    struct received_list json = records_by_partition(w, "@T.json");
    struct received_list avro = records_by_partition(w, "@T.avro");
    assert_true(json.count > 60);
    assert_int_equal(avro.count, json.count);
    struct buffer differences = {0};
    for (size_t i = 0; i < json.count; i++) {
        compare_part(&differences, port, avro.items[i].key, json.items[i].key);
        compare_part(&differences, port, avro.items[i].value, json.items[i].value);
    }
    require(differences.size == 0, "%.900s", buffer_text(&differences));
    const char *schema = registry_schema_of(port, avro.items->value);
    assert_has(schema, expand(w, "\"name\":\"Envelope\",\"namespace\":\"@T.avro\""));
    assert_has(schema, "{\"name\":\"id\",\"type\":\"int\"}");
    assert_has(schema, "\"connect.name\":\"io.debezium.time.MicroTimestamp\"");
    command(w, 0, text("replay --table as_avro --all --to-topic @T.again %s", registry));
    assert_int_equal(records_by_partition(w, "@T.again").count, avro.count);
    command(w, 0, text("verify %s", registry));
    assert_has(schema, "\"allowed\":\"sad,ok,");
}

/* Runs the DDL and the write, and returns the last value of the topic of that table's outbox. */
static struct slice change(struct world *w, const char *flags, const char *topic, const char *ddl,
                           const char *write)
{
    sql(w, ddl);
    command(w, 0, text("migrate %s", flags));
    sql(w, write);
    command(w, 0, text("run --drain %s", flags));
    return last_value(w, topic);
}

static const char *flags_for(const char *table, const char *registry, const char *more)
{
    return text("--table %s_outbox --entity-capture %s --topic @T.%s --create-topics %s %s", table,
                table, table, registry, more);
}

static void avro_follows_the_columns(struct world *w, int port, const char *registry)
{
    static const char *const STEPS[][3] = {
        {"CREATE TABLE a (id serial PRIMARY KEY, old text NOT NULL, tags text[], f real)",
         "INSERT INTO a VALUES (1, 'x', '{p,NULL}', 1.5)",
         "{'id':1,'old':'x','tags':['p',null],'f':1.5}"},
        {"ALTER TABLE a DROP old, ADD n int NOT NULL DEFAULT -7, ADD \"a b\" text, ADD a_b date "
         "NOT NULL DEFAULT '1970-01-09'",
         "UPDATE a SET \"a b\" = 'y'",
         "{'id':1,'tags':['p',null],'f':1.5,'n':-7,'a_b_HASH':'y','a_b':8}"},
        /* A column that turns NOT NULL is no BACKWARD change, so it stays optional. */
        {"ALTER TABLE a ALTER tags SET NOT NULL, DROP \"a b\"", "UPDATE a SET n = 300",
         "{'id':1,'tags':['p',null],'f':1.5,'n':300,'a_b':8}"}};
    const char *flags = flags_for("a", registry, "--format debezium --encoding avro");
    for (size_t i = 0; i < COUNT_OF(STEPS); i++) {
        struct slice value = change(w, flags, "@T.a", STEPS[i][0], STEPS[i][1]);
        const char *schema = registry_schema_of(port, value);
        const char *hash = strstr(schema, "a_b_");
        expect_json(registry_decode_avro(port, value), "after",
                    replace_all(STEPS[i][2], "HASH", hash ? text("%.8s", hash + 4) : ""));
        if (i == 1)
            assert_has(schema, "{\"name\":\"n\",\"type\":{\"type\":\"int\",\"connect.default\":-7},"
                               "\"default\":-7}");
    }
}

#define TYPED_TABLE                                                                                \
    "(id bigint PRIMARY KEY, price numeric(6,2), at timestamptz, day date, data bytea, doc "       \
    "jsonb, "                                                                                      \
    "ints int[], f float8, note text)"
#define TYPED_ROW                                                                                  \
    "(-5, -1.28, '1969-12-31 23:59:59.25Z', '1970-01-03', '\\x6869', '{\"a\": 1}', '{1,-2}', "     \
    "0.5, "

static void a_refused_schema_stalls_its_topic_alone(struct world *w, int port, const char *registry)
{
    const char *flags = flags_for("b", registry, "--encoding avro");
    struct slice value = change(w, flags, "@T.b", "CREATE TABLE b " TYPED_TABLE,
                                "INSERT INTO b VALUES " TYPED_ROW "NULL)");
    expect_json(registry_decode_avro(port, value), "state",
                "{'id':-5,'price':'gA==','at':-750000,'day':2,'data':'aGk=','doc':'{\\'a\\': 1}',"
                "'ints':[1,-2],'f':0.5,'note':null}");
    assert_has(registry_schema_of(port, value),
               "\"scale\":2,\"precision\":6,\"logicalType\":\"decimal\"");

    sql(w, "ALTER TABLE b ALTER note TYPE boolean USING true");
    command(w, 0, text("migrate %s", flags));
    sql(w, "UPDATE b SET f = 1");
    struct process *sidecar = start(w, text("run %s", flags));
    await(logged(sidecar, expand(w, "refuses the schema for subject @T.b-value as incompatible")));
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.failure"), 0);
    registry_ask(port, "PUT", "/config", "{\"compatibility\":\"NONE\"}");
    await(records_by_partition(w, "@T.b").count == 2);
    registry_await(port);
    stop(sidecar);
}

static void protobuf_follows_the_columns(struct world *w, int port, const char *registry)
{
    const char *flags = flags_for("p", registry, "--encoding protobuf");
    struct slice first = change(w, flags, "@T.p", "CREATE TABLE p " TYPED_TABLE,
                                "INSERT INTO p VALUES " TYPED_ROW "repeat('x', 200))");
    const char *decoded = registry_decode_protobuf(port, w->folder, first);
    static const char *const PARTS[] = {
        "sequence: 1 entity_type: \"p\" entity_id: \"-5\" change_type: \"Created\"",
        " id: -5 ",
        "price: \"-1.28\"",
        "at { seconds: -1 nanos: 250000000 }",
        "day: \"1970-01-03\"",
        "data: \"hi\"",
        "ints { values: 1 values: -2 }",
        " f: 0.5 ",
        "note: \"xxxxxxxx"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        assert_has(decoded, PARTS[i]);

    struct slice second =
        change(w, flags, "@T.p", "ALTER TABLE p DROP price, DROP ints, ADD more int",
               "UPDATE p SET more = 0, note = NULL");
    decoded = registry_decode_protobuf(port, w->folder, second);
    assert_has(decoded, "more: 0");
    assert_lacks(decoded, "note");
    assert_lacks(decoded, "price");
    /* The new schema reads the old value. */
    memcpy((char *)first.data, second.data, 5);
    assert_has(registry_decode_protobuf(port, w->folder, first), " f: 0.5 ");
    change(w, flags, "@T.p", "SELECT", "UPDATE p SET more = 1");
    assert_string_equal(registry_ask(port, "GET", expand(w, "/subjects/@T.p-value/versions"), ""),
                        "[1,2]");

    flags = flags_for("q", registry, "--encoding protobuf --format debezium");
    decoded = registry_decode_protobuf(port, w->folder,
                                       change(w, flags, "@T.q",
                                              "CREATE TABLE q (id int PRIMARY KEY, n numeric)",
                                              "INSERT INTO q VALUES (1, 0.65)"));
    assert_has(decoded, "n { scale: 2 value: \"A\" }");
    assert_has(decoded, "op: \"c\"");
    assert_has(registry_decode_protobuf(port, w->folder, records(w, "@T.q").items->key), "id: 1");
}

SCENARIO(avro_and_protobuf_go_through_a_real_registry)
{
    int port = port_take();
    const char *registry = text("--schema-registry-url http://127.0.0.1:%d" REGISTRY_PATH, port);
    const char *without_file = w->environment;
    w->helper = registry_launch(w->folder, port);
    registry_await(port);
    avro_says_what_json_says(w, port, registry);
    w->environment = without_file;
    avro_follows_the_columns(w, port, registry);
    a_refused_schema_stalls_its_topic_alone(w, port, registry);
    protobuf_follows_the_columns(w, port, registry);
    const char *flags = flags_for("p", registry, "--encoding protobuf");
    command(w, 0, text("verify --repair %s", flags));
    assert_has(output_of(command(w, 0, text("check %s", flags))), "schema registry: it answers");
    assert_int_equal(number(w, "SELECT count(*) FROM p_outbox"), 3);
}

static const struct {
    struct receiver_answer answer;
    const char *reason;
} FAULTS[] = {{{RECEIVER_HANG_UP}, "the schema registry cannot be reached"},
              {{401, .body = "{\"message\":\"who?\\n\"}"}, "denies access (HTTP 401): who?\\x0a"},
              {{200, .body = "<html>"}, "does not give the expected answer (HTTP 200)"},
              {{422, .body = "{\"message\":\"no\"}"}, "as invalid: no"}};

/* It fails for the topic that ends in .bad, in each way in turn. */
static struct receiver_answer answer(void *data, const struct receiver_request *request)
{
    size_t fault = atomic_load((atomic_size_t *)data);
    if (!slice_is(receiver_header(request->headers, "authorization"), "Basic bWU6aHVudGVyMg=="))
        return (struct receiver_answer){403};
    if (fault < COUNT_OF(FAULTS) && strstr(request->target, ".bad-value/versions"))
        return FAULTS[fault].answer;
    return (struct receiver_answer){200, .body = "{\"id\": 16909060}"};
}

SCENARIO(a_failing_registry_stalls_the_topic_with_the_reason_and_costs_no_attempts)
{
    static atomic_size_t fault;
    int port = port_take();
    struct certificate certificate = certificate_make(w->folder, "registry");
    struct receiver *receiver = receiver_start(port, &certificate, answer, &fault);
    file_write(text("%s/password", w->folder), "hunter2\r\n");
    configure(
        w,
        text("schema_registry: {url: 'https://127.0.0.1:%d/', user: me, password_file: "
             "%s/password, ca_file: %s}\n"
             "outboxes: [{table: outbox, topic: '@T.{state_to}', encoding: avro, max_attempts: 1, "
             "create_topics: {}, entity: {state: {to: text, at: timestamptz}}}]",
             port, w->folder, certificate.file));
    command(w, 0, "migrate");
    sql(w, "INSERT INTO outbox (entity_id, change_type, state_to, state_at) VALUES ('1', "
           "'Created', 'bad', now()), "
           "('2', 'Created', 'good', 'infinity'), ('3', 'Created', 'good', now())");
    struct process *sidecar = start(w, "run");
    for (; fault < COUNT_OF(FAULTS); fault++) {
        await(strstr(output_of(command(w, 0, "status")), FAULTS[fault].reason));
        await(pending(w) == 2);
    }
    await(pending(w) == 1);
    stop(sidecar);
    receiver_stop(receiver);
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.failure"), 1);
    assert_has(log_of(sidecar), "row 2 is quarantined (bad_value");
    assert_lacks(log_of(sidecar), "hunter2");
    assert_memory_equal(last_value(w, "@T.bad").data, "\0\1\2\3\4", 5);
    assert_has(output_of(command(w, 1, "check")), "the schema registry cannot be reached");
}
