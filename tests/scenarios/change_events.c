/* format: debezium, beside real Debezium. */
#include "scenarios/enveloping.h"

#include "support/debezium.h"

#define CUT_OVER_KEYS 20

static const char *const TABLES[] = {"kinds", "pairs", "dated"};

static json_t *parse_change(struct slice value)
{
    json_t *event = value.data ? json_loads(value.data, 0, NULL) : json_null();
    require(event, "this is no JSON: %s", value.data);
    return comparable_change(event);
}

static const char *other_key(const struct received *record)
{
    const char *header = strstr(record->headers, "__debezium.newkey=");
    header = header ? header : strstr(record->headers, "__debezium.oldkey=");
    return header ? text("%.*s", (int)strcspn(header, ";"), header) : "";
}

static void compare_record(struct buffer *out, const struct received *ours,
                           const struct received *theirs)
{
    if (ours->partition != theirs->partition || strcmp(ours->key.data, theirs->key.data) != 0)
        buffer_format(out, "key %s in partition %d instead of %s in %d\n", ours->key.data,
                      ours->partition, theirs->key.data, theirs->partition);
    /* Connect's header converter has its own ways with decimals and control characters. */
    bool is_plain = !strstr(theirs->key.data, "price") && !strstr(theirs->key.data, "\\n");
    if (strncmp(other_key(ours), other_key(theirs),
                is_plain ? SIZE_MAX / 2 : strlen("__debezium.newkey")) != 0)
        buffer_format(out, "header %s instead of %s\n", other_key(ours), other_key(theirs));
    json_t *values[] = {parse_change(ours->value), parse_change(theirs->value)};
    add_differences(out, "", values[0], values[1]);
    json_decref(values[0]);
    json_decref(values[1]);
}

/* Order is promised only within a key, and rows do pass each other while a topic is being created.
 */
static int by_key(const void *a, const void *b)
{
    const struct received *first = a;
    const struct received *second = b;
    int order = strcmp(first->key.data, second->key.data);
    return order ? order
                 : (first->sequence > second->sequence) - (first->sequence < second->sequence);
}

static void compare_topics(struct world *w)
{
    struct buffer differences = {0};
    for (size_t t = 0; t < COUNT_OF(TABLES); t++) {
        struct received_list ours = records_by_partition(w, text("ours.public.%s", TABLES[t]));
        struct received_list theirs;
        assert_true(ours.count > 100);
        await((theirs = records_by_partition(w, text("peer.public.%s", TABLES[t]))).count >=
                  ours.count ||
              !process_is_running(&w->helper));
        assert_int_equal(ours.count, theirs.count);
        qsort(ours.items, ours.count, sizeof *ours.items, by_key);
        qsort(theirs.items, theirs.count, sizeof *theirs.items, by_key);
        for (size_t i = 0; i < ours.count; i++)
            compare_record(&differences, &ours.items[i], &theirs.items[i]);
    }
    const char *path = text("%s/differences", w->folder);
    file_write(path, buffer_text(&differences));
    require(differences.size == 0, "all are in %s\n%.900s", path, buffer_text(&differences));
    buffer_free(&differences);
}

static int64_t member_of(const char *json, const char *object, const char *name)
{
    json_t *parsed = json_loads(json, 0, NULL);
    int64_t value = json_integer_value(
        json_object_get(object ? json_object_get(parsed, object) : parsed, name));
    json_decref(parsed);
    return value;
}

/* Each key's versions must first appear in order, all in one partition, and end with the last. */
static void judge_cut_over(struct world *w)
{
    struct received_list all = records_by_partition(w, "peer.public.orders");
    struct {
        int partition;
        int64_t newest, last;
    } keys[CUT_OVER_KEYS] = {0};
    size_t from_debezium = 0;
    for (const struct received *record = all.items; record < all.items + all.count; record++) {
        int64_t id = member_of(record->key.data, NULL, "id");
        int64_t version = member_of(record->value.data, "after", "version");
        assert_in_range(id, 0, CUT_OVER_KEYS - 1);
        assert_in_range(version, 1, keys[id].newest + 1);
        assert_true(keys[id].newest == 0 || keys[id].partition == record->partition);
        keys[id].partition = record->partition;
        keys[id].newest += version > keys[id].newest;
        keys[id].last = version;
        from_debezium += !strstr(record->headers, "event_id=");
    }
    for (int id = 0; id < CUT_OVER_KEYS; id++)
        assert_int_equal(keys[id].last,
                         number(w, text("SELECT version FROM orders WHERE id = %d", id)));
    assert_in_range(from_debezium, CUT_OVER_KEYS + 1, all.count - 1);
}

static void let_writer_write(struct world *w)
{
    int64_t before = number(w, "SELECT sum(version) FROM orders");
    await(number(w, "SELECT sum(version) FROM orders") > before + 50);
}

/* The steps of docs/from-debezium.md, while a writer goes on. */
static void cut_over(struct world *w)
{
    PGconn *writer = db_connect(w->postgres.url);
    assert_true(PQsendQuery(writer, text("DO $$ BEGIN FOR i IN 0..99999 LOOP UPDATE orders SET "
                                         "version = version + 1 WHERE id = i %% %d; COMMIT; "
                                         "PERFORM pg_sleep(0.005); END LOOP; END $$",
                                         CUT_OVER_KEYS)));
    let_writer_write(w);
    configure(w, "outboxes: [{table: outbox, format: debezium, debezium: {prefix: peer}, entity: "
                 "{capture: orders}}]");
    command(w, 0, "migrate");
    const char *position = sql(w, "SELECT pg_current_wal_lsn()");
    await(
        holds(w, text("(SELECT confirmed_flush_lsn >= '%s' FROM pg_replication_slots)", position)));
    process_end(&w->helper, SIGKILL);
    let_writer_write(w);
    struct process *sidecar = start(w, "run");
    let_writer_write(w);
    sql(w, text("SELECT pg_terminate_backend(%d, 20000)", PQbackendPID(writer)));
    PQfinish(writer);
    await(pending(w) == 0);
    stop(sidecar);
    judge_cut_over(w);
}

SCENARIO(change_events_equal_debeziums_and_a_cut_over_misses_none)
{
    world_reconfigure(w, "wal_level = logical");
    stage_every_type(w);
    sql(w, "CALL play(1, 20, false)");
    /* Debezium's snapshot goes in the table's order, and has other values for dates before the year
     * 1 than its stream. */
    sql(w, "UPDATE kinds SET day = NULL WHERE day < '0001-01-01' OR day = 'infinity'; CLUSTER "
           "kinds USING kinds_pkey; CLUSTER pairs USING pairs_pkey");
    sql(w, text("CREATE TABLE orders (id int PRIMARY KEY, version int); INSERT INTO orders SELECT "
                "generate_series(0, %d), 1",
                CUT_OVER_KEYS - 1));
    create_topic(w, "peer.public.orders", 5, "");
    for (size_t i = 0; i < COUNT_OF(TABLES); i++) {
        create_topic(w, text("peer.public.%s", TABLES[i]), 5, "");
        sql(w, text("ALTER TABLE %s REPLICA IDENTITY FULL", TABLES[i]));
    }
    configure(w, "outboxes: [{table: changes, format: debezium, debezium: {prefix: ours}, "
                 "create_topics: {partitions: 5}, entity: {capture: [kinds, pairs, dated], "
                 "old_state: true}}]");
    command(w, 0, "migrate");
    command(w, 0, "snapshot");
    w->helper = debezium_start(&(struct debezium){
        text("%s/peer", w->folder), &w->postgres, w->brokers, "peer", "snapshot.mode=initial",
        "offset.flush.interval.ms=200", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "public.kinds,public.pairs,public.dated,public.orders"});
    sql(w, "CALL play(21, 120, true)");
    sql(w, "INSERT INTO kinds (id, document, \"binary\") VALUES (0, ' [1] ', 'null')");
    command(w, 0, "run --drain");
    compare_topics(w);
    assert_has(output_of(command(w, 0, "verify --json")),
               "\"missing\":0,\"missing_ids\":[],\"duplicated\":0");
    cut_over(w);
}

static const char *next_line(struct world *w, const char *statement, const char *flags)
{
    sql(w, statement);
    return replace_all(output_of(command(w, 0, text("run --drain --sink stdout %s", flags))),
                       "\\\"", "'");
}

SCENARIO(change_events_follow_the_settings_for_decimals_keys_and_tombstones)
{
    sql(w, "CREATE TABLE t (id int PRIMARY KEY, a numeric(6,2), b numeric, c money)");
    configure(w, "outboxes: [{table: outbox, topic: shop.public.t, format: debezium, entity: "
                 "{capture: t}}]");
    command(w, 0, "migrate");
    const char *line =
        next_line(w, "INSERT INTO t VALUES (1, -1.5, 'NaN', 1234.5)", "--debezium-decimals string");
    assert_has(line, "'after':{'id':1,'a':'-1.50','b':'NAN','c':'1234.50'}");
    assert_has(line, "'name':'shop'");
    assert_has(next_line(w, "UPDATE t SET b = 2", "--debezium-decimals double"),
               "{'before':null,'after':{'id':1,'a':-1.50,'b':2.0,'c':1234.50}");
    assert_int_equal(count_of(next_line(w, "DELETE FROM t", "--tombstones false"), "\n"), 1);
    assert_int_equal(count_of(next_line(w, "INSERT INTO t VALUES (2); DELETE FROM t", ""), "\n"),
                     3);

    sql(w, "INSERT INTO t VALUES (3, 'NaN'), (4, 1)");
    struct process *run = command(w, 1, "run --drain --sink stdout");
    assert_has(log_of(run), "is quarantined (bad_value");
    assert_has(log_of(run), "column \"a\", of type numeric(6,2), has a value that is infinite");
    assert_int_equal(count_of(output_of(run), "\n"), 1);
}

SCENARIO(tables_that_share_a_topic_of_change_events_have_different_keys)
{
    sql(w, "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY)");
    configure(
        w, "outboxes: [{table: outbox, topic: shop, format: debezium, entity: {capture: [a, b]}}]");
    command(w, 0, "migrate");
    const char *lines = next_line(w, "INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)", "");
    assert_has(lines, "{'id':1,'__dbz__physicalTableIdentifier':'shop.public.a'}");
    assert_has(lines, "{'id':1,'__dbz__physicalTableIdentifier':'shop.public.b'}");
}

SCENARIO(a_repair_mends_a_topic_of_change_events)
{
    create_topic(w, "@T", 1, "cleanup.policy=compact");
    sql(w, "CREATE TABLE t (day date, n int, note text NOT NULL, PRIMARY KEY (day, n))");
    configure(w,
              "outboxes: [{table: outbox, topic: '@T', format: debezium, entity: {capture: t}}]");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO t SELECT '1970-01-03', n, 'a' FROM generate_series(1, 5) n; DELETE FROM t "
           "WHERE n = 5");
    command(w, 0, "run --drain");
    sql(w, "ALTER TABLE t DISABLE TRIGGER USER; DELETE FROM t WHERE n = 1; UPDATE t SET note = 'b' "
           "WHERE n = 2");
    for (int i = 0; i < 2; i++) {
        command(w, 0, "verify --repair");
        command(w, 0, "run --drain");
    }
    command(w, 0, "verify");
    struct received_list got = records_by_partition(w, "@T");
    assert_int_equal(got.count, 7 + 3);
    assert_has(got.items[7].value.data, "\"after\":{\"day\":2,\"n\":2,\"note\":\"b\"}");
    assert_has(got.items[8].value.data,
               "{\"before\":{\"day\":2,\"n\":1,\"note\":null},\"after\":null");
    assert_string_equal(got.items[9].key.data, got.items[0].key.data);
    assert_null(got.items[9].value.data);
}
