/* Tombstones, and topics that pgcrier creates. */
#include "scenarios/enveloping.h"

#include "runtime/kafka/describe.h"

/* One letter for each record: v for a value, and t for a tombstone. */
static const char *pattern_of(struct world *w, const char *topic)
{
    struct received_list got = records_by_partition(w, topic);
    const char *pattern = "";
    for (size_t i = 0; i < got.count; i++)
        pattern = text("%s%s", pattern, got.items[i].value.data ? "v" : "t");
    return pattern;
}

SCENARIO(a_tombstone_follows_a_captured_delete_on_a_compacted_topic)
{
    static const struct {
        const char *config, *flags, *pattern;
    } CASES[] = {{"cleanup.policy=compact", "--compression gzip", "vvtv"},
                 {"", "", "vvv"},
                 {"", "--tombstones true", "vvtv"},
                 {"cleanup.policy=compact", "--tombstones false", "vvv"}};
    sql(w, "CREATE TABLE t (id int PRIMARY KEY, secret text)");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *topic = text("@T.%zu", i);
        const char *flags =
            text("--table outbox --entity-capture t --topic %s %s", topic, CASES[i].flags);
        create_topic(w, topic, 1, CASES[i].config);
        command(w, 0, text("migrate %s", flags));
        sql(w, text("INSERT INTO t VALUES (%zu, 'x'); DELETE FROM t WHERE id = %zu; INSERT INTO t "
                    "VALUES (%zu)",
                    i, i, i));
        command(w, 0, text("run --drain %s", flags));
        assert_string_equal(pattern_of(w, topic), CASES[i].pattern);
    }
    const struct received *got = records_by_partition(w, "@T.0").items;
    assert_string_equal(got[2].key.data, "0");
    assert_has(got[2].headers, "entity_id=0;timestamp=20");
    assert_has(got[2].headers, "sequence=2;");
    assert_lacks(got[2].headers, "content-encoding");
    assert_lacks(got[1].headers, "entity_id");
    assert_lacks(records_by_partition(w, "@T.1").items[1].headers, "entity_id");
}

SCENARIO(no_tombstone_is_lost_or_doubled_while_the_broker_is_cut_off)
{
    const char *flag;
    struct proxy *proxy = kafka_proxy(w, &flag);
    create_topic(w, "@T", 1, "cleanup.policy=compact");
    sql(w, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 600)");
    configure(w, "outboxes: [{table: outbox, topic: '@T', lease: 2s, entity: {capture: t}}]");
    command(w, 0, "migrate");
    sql(w, "DELETE FROM t");
    proxy_trap(proxy, "Deleted", PROXY_HOLD_REPLIES);
    struct process *first = start(w, text("run %s", flag));
    await(proxy_has_sprung(proxy));
    process_end(first, SIGKILL);
    proxy_cut(proxy);
    command(w, 0, "run --drain");
    const char *pattern = pattern_of(w, "@T");
    assert_int_equal(strlen(pattern), 1200);
    assert_int_equal(count_of(pattern, "vt"), 600);
}

static struct kafka_description describe(struct world *w, const char *topic)
{
    rd_kafka_t *client = client_new(RD_KAFKA_PRODUCER, w->brokers, "");
    struct kafka_description description = {.name = (char *)expand(w, topic)};
    kafka_describe_topic(client, &description);
    rd_kafka_destroy(client);
    return description;
}

SCENARIO(missing_topics_are_created_and_existing_ones_are_left_alone)
{
    create_topic(w, "@T.0", 1, "");
    configure(w, "table: outbox\nlayout: events\ntopic: '@T.0'\ndead_letter_topic: '@T.dead'\n"
                 "create_topics: {partitions: 2, replicas: 1, config: {retention.ms: 7200000}}");
    command(w, 0, "migrate");
    assert_has(output_of(command(w, 0, "check")), "create_topics will create it");
    /* More than the producer keeps an entry for while they are missing. */
    sql(w, "INSERT INTO outbox (topic, key, payload) SELECT '@T.' || i % 40, 'k', to_json(i) FROM "
           "generate_series(0, 79) i; INSERT INTO outbox (topic, key) VALUES ('no name', 'bad')");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, expand(w, "created topic @T.dead")) && pending(w) == 1);
    stop(sidecar);
    assert_int_equal(count_of(log_of(sidecar), "created topic"), 40);
    assert_int_equal(records(w, "@T.39").count, 2);
    struct kafka_description made = describe(w, "@T.39");
    struct kafka_description kept = describe(w, "@T.0");
    assert_true(made.partitions == 2 && made.retention_ms == 7200000);
    assert_true(kept.partitions == 1 && kept.retention_ms != 7200000);
    assert_int_not_equal(describe(w, "@T.dead").retention_ms, 7200000);

    sql(w, "INSERT INTO outbox (topic, key) VALUES ('@T.more', 'k'), ('@T.1', 'k')");
    start(w, "run --create-topics-replicas 3");
    await(strstr(output_of(command(w, 0, "status")), "cannot be created, and its rows wait: "));
    await(pending(w) == 2);
    create_topic(w, "@T.more", 1, "");
    await(pending(w) == 1);
}
