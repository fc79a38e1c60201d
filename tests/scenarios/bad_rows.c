/* A bad row holds up only its own key, and a bad topic only itself. */
#include "scenarios/world.h"

static const char *states(struct world *w)
{
    return sql(w, "SELECT string_agg(state, ' ' ORDER BY row_id) FROM pgcrier.rows('outbox')");
}

static void insert_big_then_small(struct world *w, int bytes)
{
    sql(w, text("INSERT INTO outbox (key, payload) VALUES ('a', %s), ('a', '2'), ('a', '3'), ('b', "
                "'4')",
                noise(bytes)));
    await(strcmp(states(w), "quarantined pending pending delivered") == 0);
    assert_int_equal(judge(w).waiting, 3);
}

SCENARIO(an_oversize_row_holds_its_key_until_it_is_discarded)
{
    stage_events(w, "", "poll_interval: 1h");
    struct process *sidecar = start(w, "run");
    insert_big_then_small(w, 2000000);
    assert_has(log_of(sidecar), "row 1 is quarantined (too_large, attempt 1)");
    assert_has(log_of(command(w, 1, "run --drain")), "need a person");
    assert_has(output_of(command(w, 0, "quarantine list --json")),
               "\"key\":\"a\",\"state\":\"quarantined\",\"attempts\":1,\"tag\":\"too_large\"");
    assert_has(output_of(command(w, 1, "quarantine discard 2")), "not failed or quarantined");
    command(w, 2, "quarantine discard");
    assert_has(output_of(command(w, 0, "quarantine discard 1")), "discarded");
    assert_int_equal(judge_delivered(w), 0);
    assert_string_equal(states(w), "discarded delivered delivered delivered");
    assert_true(holds(w, "SELECT length(content ->> 'payload') = 2000000 AND discarded_by = "
                         "'postgres' FROM pgcrier.discarded"));
}

static void refuse_then_retry(struct world *w, const char *settings)
{
    stage_events(w, "max.message.bytes=20000",
                 text("poll_interval: 1h\nretry_delay: 100ms\n%s", settings));
    struct process *sidecar = start(w, "run");
    insert_big_then_small(w, 100000);
    assert_has(log_of(sidecar), "row 1 failed and will be tried again (refused, attempt 2)");
    assert_true(holds(w, "SELECT attempts = 3 FROM pgcrier.failure"));
    topic_configure(w->brokers, w->topic, "max.message.bytes=1000000");
    command(w, 0, "quarantine retry --all");
    assert_int_equal(judge_delivered(w), 0);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
}

SCENARIO(a_row_that_the_broker_refuses_uses_its_attempts_and_can_be_retried)
{
    refuse_then_retry(w, "");
}

SCENARIO(a_refused_row_aborts_only_its_own_fate_under_exactly_once)
{
    refuse_then_retry(w, "delivery: exactly-once");
}

SCENARIO(rows_never_fail_for_each_others_size)
{
    stage_events(w, "max.message.bytes=20000", "max_attempts: 1");
    for (int i = 0; i < 100; i++)
        sql(w, text("INSERT INTO outbox (key, payload) VALUES ('a', %s)", noise(5000)));
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(on_a_compacted_topic_only_the_row_without_a_key_is_quarantined)
{
    stage_events(w, "cleanup.policy=compact", "");
    insert(w, 25, 5);
    sql(w, "INSERT INTO outbox (payload) VALUES ('1')");
    insert(w, 24, 5);
    assert_has(log_of(command(w, 1, "run --drain")), "publishing exactly once");
    assert_string_equal(sql(w, "SELECT string_agg(row_id || tag, '') FROM pgcrier.failure"),
                        "26no_key");
    assert_int_equal(judge(w).waiting, 1);
}

/* Only the broker can tell that a record's time is too far ahead, and it then refuses the batch. */
static void refuse_within_batches(struct world *w, const char *settings)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE TABLE source (id uuid DEFAULT gen_random_uuid(), aggregateid text, payload "
           "json, at timestamptz)");
    configure(w, text("table: source\nlayout: debezium\ntopic: '@T'\ndebezium: {timestamp_column: "
                      "at}\nmax_attempts: 1\nbatch_size: 400\n%s",
                      settings));
    command(w, 0, "migrate");
    checker_watch(w->db, "source_pgcrier", w->topic, false);
    sql(w, "INSERT INTO source (aggregateid, payload, at) SELECT 'k' || i % 4, to_json(i), "
           "now() + CASE WHEN i IN (701, 1702) THEN interval '1 day' ELSE '0' END FROM "
           "generate_series(1, 3000) i");
    command(w, 1, "run --drain");
    assert_string_equal(
        sql(w, "SELECT string_agg(row_id || tag, ' ' ORDER BY row_id) FROM pgcrier.failure"),
        "701refused 1702refused");
    assert_int_equal(judge(w).waiting, 575 + 325);
    sql(w, "UPDATE source_pgcrier SET created_at = now(); SELECT pgcrier.retry('source_pgcrier')");
    command(w, 0, "run --drain");
    assert_int_equal(judge(w).waiting, 0);
}

SCENARIO(order_holds_when_a_batch_is_refused_with_many_of_its_keys_in_flight)
{
    refuse_within_batches(w, "kafka: {batch.num.messages: 3}");
}

SCENARIO(order_holds_when_a_transaction_is_refused)
{
    refuse_within_batches(w, "delivery: exactly-once");
    assert_int_equal(judge(w).duplicates, 0);
}

static void wait_behind_bad_topic(struct world *w, struct process *sidecar, const char *complaint)
{
    sql(w, "INSERT INTO outbox (topic, key, payload) SELECT '@T-bad', 'k' || i % 7, to_json(i) "
           "FROM generate_series(1, 5000) i;"
           "INSERT INTO outbox (topic, key, payload) VALUES ('no such/topic', 'k1', '1'), (NULL, "
           "'k1', '2')");
    await(pending(w) == 5001);
    await(logged(sidecar, complaint));
    await(strstr(output_of(command(w, 0, "status")), complaint) || (uv_sleep(500), false));
    insert(w, 100, 7);
    await(pending(w) == 5001);
    assert_string_equal(sql(w, "SELECT string_agg(tag, '') FROM pgcrier.failure"), "bad_topic");
    assert_int_equal(count_of(log_of(sidecar), complaint), 1);
    sql(w, "SELECT pgcrier.discard('outbox', scrub => true)");
    assert_true(holds(w, "SELECT content IS NULL FROM pgcrier.discarded"));
}

SCENARIO(a_missing_topic_holds_only_itself_and_drains_once_it_exists)
{
    stage_events(w, "", "poll_interval: 1h");
    wait_behind_bad_topic(w, start(w, "run"), "does not exist");
    create_topic(w, "@T-bad", 2, "");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_denied_topic_holds_only_itself_and_drains_once_it_is_allowed)
{
    stage_events(w, "", "poll_interval: 1h");
    create_topic(w, "@T-bad", 2, "");
    topic_allow(w->brokers, expand(w, "@T-bad"), "alice", RD_KAFKA_ACL_OPERATION_DESCRIBE);
    struct process *sidecar = start(
        w, text("run --brokers 127.0.0.1:%d -X security.protocol=SASL_PLAINTEXT -X "
                "sasl.mechanism=PLAIN -X sasl.username=alice -X sasl.password=" BROKER_PASSWORD,
                w->broker->sasl_port));
    wait_behind_bad_topic(w, sidecar, "authorization failed");
    topic_allow(w->brokers, expand(w, "@T-bad"), "alice", RD_KAFKA_ACL_OPERATION_WRITE);
    judge_delivered(w);
}

SCENARIO(a_topic_that_is_deleted_under_load_holds_only_itself)
{
    stage_events(w, "", "poll_interval: 1h");
    create_topic(w, "@T-doomed", 2, "");
    start(w, "run");
    sql(w, "INSERT INTO outbox (topic, key, payload) VALUES ('@T-doomed', 'k', '1')");
    await(pending(w) == 0);
    topic_delete(w->brokers, expand(w, "@T-doomed"));
    uv_sleep(500);
    sql(w, "TRUNCATE truth; INSERT INTO outbox (topic, key, payload) "
           "SELECT CASE WHEN i % 2 = 0 THEN '@T-doomed' END, 'k' || i % 7, to_json(i) FROM "
           "generate_series(1, 60000) i");
    await(pending(w) == 30000);
    topic_create(w->brokers, expand(w, "@T-doomed"), 1, "");
    judge_delivered(w);
}

SCENARIO(other_keys_flow_past_a_long_queue_without_a_busy_loop)
{
    stage_events(w, "", "");
    sql(w, "INSERT INTO outbox (key, payload, headers) VALUES ('stuck', '1', '[]');"
           "INSERT INTO outbox (key, payload) SELECT 'stuck', '1' FROM generate_series(1, 100000)");
    struct process *sidecar = start(w, "run --poll-interval 1h");
    insert(w, 1000, 10);
    await(pending(w) == 100001);
    uv_sleep(1500);
    const char *fetched =
        "SELECT idx_tup_fetch FROM pg_stat_user_tables WHERE relid = 'outbox'::regclass";
    stop(sidecar);
    uv_sleep(300);
    int64_t before = number(w, fetched);
    sidecar = start(w, "run --poll-interval 1h --retention forever");
    for (int i = 0; i < 40; i++) {
        int64_t id =
            number(w, "INSERT INTO outbox (key, payload) VALUES ('free', '1') RETURNING id");
        await(holds(w, text("pgcrier.is_delivered('outbox', %ld)", (long)id)));
    }
    stop(sidecar);
    uv_sleep(300);
    assert_in_range(number(w, fetched) - before, 100000, 500000);
    const char *status = output_of(command(w, 0, "status --json"));
    assert_has(status, "\"pending\":100000,\"processing\":0,\"failed\":0,\"quarantined\":1");
    assert_has(status, text("{\"id\":1,\"state\":\"quarantined\",\"topic\":\"%s\",\"key\":"
                            "\"stuck\",\"waiting\":100000,\"tag\":\"bad_headers\"",
                            w->topic));
    assert_has(output_of(command(w, 0, "status --id 2 --json")), "\"waits_for\":1,");
    judge(w);
}

SCENARIO(a_key_may_go_on_past_a_dead_letter)
{
    create_topic(w, "@T-dead", 1, "");
    w->topics = "";
    stage_events(w, "", "on_quarantine: continue\ndead_letter_topic: '@T-dead'");
    start(w, "run");
    sql(w, text("INSERT INTO outbox (key, payload, headers) VALUES ('a', '\"first\"', '7'), ('a', "
                "%s, NULL), ('a', '3', NULL)",
                noise(2000000)));
    await(strcmp(states(w), "quarantined quarantined delivered") == 0);
    await(holds(w, "SELECT bool_and(announced) FROM pgcrier.failure"));
    struct received_list letters = records(w, "@T-dead");
    assert_int_equal(letters.count, 2);
    assert_has(letters.items[0].headers, "pgcrier_tag=bad_headers;");
    assert_has(letters.items[0].value.data, "\"payload\":\"first\"");
    assert_has(letters.items[1].headers, "pgcrier_tag=too_large;");
    assert_string_equal(letters.items[1].value.data, "null");
}

SCENARIO(a_quarantined_row_that_is_deleted_by_hand_frees_its_key)
{
    stage_events(w, "", "poll_interval: 200ms");
    start(w, "run");
    insert_big_then_small(w, 2000000);
    sql(w, "DELETE FROM outbox WHERE id = 1; DELETE FROM truth WHERE id = 1");
    insert(w, 10, 1);
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_row_that_postgresql_cannot_read_is_found_by_halving)
{
    create_topic(w, "@T", 1, "");
    sql(w, "CREATE DATABASE bytes ENCODING SQL_ASCII TEMPLATE template0");
    const char *url = replace_all(text("%s!", w->postgres.url), "postgres!", "bytes");
    w->environment = text("%s PGCRIER_DATABASE_URL=%s", w->environment, url);
    PQfinish(w->db);
    w->db = db_connect(url);
    configure(w,
              "table: outbox\nlayout: events\npayload_type: text\ntopic: '@T'\nlog_level: debug");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO outbox (key, payload) SELECT 'k' || i, CASE WHEN i IN (1, 700, 701) THEN "
           "E'MARKER\\xff' ELSE 'fine' END FROM generate_series(1, 2000) i");
    struct process *drain = command(w, 1, "run --drain");
    assert_string_equal(
        sql(w, "SELECT string_agg(row_id || tag, ' ' ORDER BY row_id) FROM pgcrier.failure"),
        "1unreadable 700unreadable 701unreadable");
    assert_int_equal(records(w, "@T").count, 1997);
    assert_lacks(log_of(drain), "MARKER");
    assert_lacks(log_of(drain), "0xff");
}

SCENARIO(a_row_that_crashes_the_process_is_found_and_quarantined)
{
    stage_events(w, "", "");
    insert(w, 1500, 10);
    sql(w, "INSERT INTO outbox (key, payload) VALUES ('lethal', '1')");
    insert(w, 1500, 10);
    w->environment = text("%s ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" BINARY_DIR
                          "/tests/liblethal_key.so",
                          w->environment);
    int deaths = 0;
    while (process_wait(start(w, "run --drain")) == 128 + SIGKILL)
        assert_in_range(++deaths, 1, 4);
    assert_string_equal(sql(w, "SELECT string_agg(row_id || tag, ' ') FROM pgcrier.failure"),
                        "1501crash");
    assert_int_equal(judge(w).waiting, 1);
}

SCENARIO(being_killed_again_and_again_during_an_outage_blames_no_row)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "");
    sql(w, "INSERT INTO outbox (key, payload) VALUES ('innocent', '1')");
    for (int i = 0; i < 7; i++) {
        proxy_trap(proxy, "innocent", PROXY_STALL);
        struct process *sidecar = start(w, text("run %s", detour));
        await(proxy_has_sprung(proxy));
        uv_sleep(300);
        process_end(sidecar, SIGKILL);
        proxy_cut(proxy);
        proxy_set(proxy, PROXY_PASS);
    }
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(large_rows_stay_within_the_window_and_a_huge_one_is_never_fetched)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    proxy_delay(proxy, 2);
    stage_events(w, "", "payload_type: text");
    sql(w, text("ALTER TABLE outbox ALTER payload SET STORAGE EXTERNAL;"
                "INSERT INTO outbox (key, payload) SELECT 'k' || i %% 10, '1' FROM "
                "generate_series(1, 3000) i;"
                "INSERT INTO outbox (key, payload) SELECT 'k' || i %% 10, %s::text FROM "
                "generate_series(1, 1000) i;"
                "INSERT INTO outbox (key, payload) VALUES ('huge', repeat(%s::text, 400))",
                noise(500000), noise(500000)));
    struct process *sidecar = start(w, text("run %s", detour));
    for (int64_t left = 4001; left > 1; left = pending(w))
        await(pending(w) < left);
    await(holds(w, "SELECT tag = 'too_large' FROM pgcrier.failure"));
    assert_in_range(process_memory(sidecar, "VmHWM"), 1, (SANITIZED ? 1024 : 64) * 1024);
    assert_int_equal(judge(w).waiting, 1);
    topic_delete(w->brokers, w->topic);
}
