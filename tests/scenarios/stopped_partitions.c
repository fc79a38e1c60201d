/* Records that an inbox or a mirror cannot take, and what is said of them. */
#include "scenarios/consuming.h"
#include "scenarios/roles.h"

#define MEMORY_LIMIT_KB (160 * 1024L)

static void produce_event(struct world *w, int partition, int id, const char *state)
{
    produce_record(w, partition, text("order-%d", id),
                   slice_of(text("{\"entity_id\":\"%d\",\"sequence\":%d,\"change_type\":"
                                 "\"Created\",\"state\":%s}",
                                 id, id, state)),
                   "state_types={\"total\":\"integer\",\"note\":\"text\"}", "");
}

static struct process *stage_mirror(struct world *w, int partitions)
{
    create_topic(w, "@T", partitions, "");
    configure(w, "mirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
    produce_event(w, 0, 1, "{\"total\":1,\"note\":\"a\"}");
    struct process *sidecar = start(w, "run");
    await(number(w, "SELECT count(*) FROM copy") == 1);
    return sidecar;
}

SCENARIO(every_stopped_partition_is_named_with_its_key_and_column_and_can_be_skipped)
{
    struct process *sidecar = stage_mirror(w, 3);
    command(w, 0, "check");
    sql(w, "ALTER TABLE copy ADD CHECK (note <> 's3cret')");
    produce_event(w, 0, 2, "{\"total\":\"s3cret\",\"note\":\"a\"}");
    produce_event(w, 1, 3, "{\"total\":1,\"note\":\"s3cret\"}");
    for (int partition = 0; partition < 3; partition++)
        produce_event(w, partition, 4 + partition, "{\"total\":1,\"note\":\"a\"}");
    await(count_of(feed_cause(w, "copy"), "is stopped") == 2);
    await(number(w, "SELECT count(*) FROM copy") == 2);
    const char *reports[] = {output_of(command(w, 1, "status --check")),
                             output_of(command(w, 1, "check")), log_of(sidecar)};
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        assert_has(reports[i], "offset 1, key order-2: column \"total\"");
        assert_has(reports[i], "offset 0, key order-3: column \"note\"");
        assert_lacks(reports[i], "s3cret");
    }
    assert_has(output_of(command(w, 0, "status --json")), "\"partition\":1,\"offset\":0,");

    command(w, 1, "mirror skip copy 2:0");
    command(w, 2, "mirror skip copy 0");
    command(w, 2, "inbox skip copy 0:1");
    make_sidecar_role(w, "operator");
    command(w, 0, text("mirror skip copy 0:1 %s", as_role(w, "operator")));
    command(w, 1, "mirror skip copy 0:1");
    sql(w, "ALTER TABLE copy DROP CONSTRAINT copy_note_check");
    await(number(w, "SELECT count(*) FROM copy") == 5 && !*feed_cause(w, "copy"));
    command(w, 0, "check");
    assert_string_equal(sql(w, "SELECT concat_ws(' ', key, skipped_by) FROM pgcrier.skipped"),
                        "order-2 operator");
}

SCENARIO(an_inbox_stops_at_a_record_that_a_trigger_refuses)
{
    create_topic(w, "@T", 1, "");
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
    sql(w, "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE "
           "'U0001'; END $$; CREATE TRIGGER no BEFORE INSERT ON inbox FOR EACH ROW WHEN "
           "(NEW.payload ->> 'n' = '70') EXECUTE FUNCTION no()");
    produce_numbers(w, 0, 0, 100);
    assert_has(log_of(command(w, 1, "run --drain")), "pgcrier inbox skip public.inbox 0:70");
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 70);
    command(w, 1, "check");
    command(w, 0, "inbox skip inbox 0:70");
    command(w, 0, "run --drain");
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 99);
    command(w, 0, "check");
}

SCENARIO(a_value_whose_numbers_or_depth_would_break_a_worker_is_kept_as_bytes)
{
    create_topic(w, "@T", 1, "");
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
    static const char *const ITEMS[] = {"1e131071,", "-0.0E-900,", "\"\\\"1e131071\",", "1e2,"};
    for (size_t i = 0; i < COUNT_OF(ITEMS); i++)
        produce_record(w, 0, NULL,
                       slice_of(text("[%s0]", replace_all(text("%10000s", ""), " ", ITEMS[i]))), "",
                       "");
    produce_record(w, 0, NULL, slice_of("1e5000"), "", "");
    const char *spaces = text("%3000s", "");
    produce_record(
        w, 0, NULL,
        slice_of(text("%s%s", replace_all(spaces, " ", "["), replace_all(spaces, " ", "]"))), "",
        "");
    command(w, 0, "run --drain");
    assert_string_equal(sql(w, "SELECT string_agg(payload_kind || length(payload::text), ' ' ORDER "
                               "BY idempotency_key) FROM pgcrier.inbox_claim('inbox')"),
                        "bytes4 bytes4 json140003 json50003 bytes4 bytes4");
}

SCENARIO(a_batch_that_expands_beyond_the_limit_is_refused_in_bounded_memory)
{
    static const char *const CODECS[] = {"gzip", "lz4", "zstd"};
    const size_t size = 200 << 20;
    char *zeroes = memory_zeroed(size, 1);
    create_topic(w, "@T", COUNT_OF(CODECS) + 1, "max.message.bytes=2000000");
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    for (int i = 0; i < (int)COUNT_OF(CODECS); i++) {
        const char *properties = text("compression.type=%s message.max.bytes=500000000", CODECS[i]);
        produce_numbers(w, i, 0, 1);
        produce_record(w, i, NULL, (struct slice){zeroes, size}, "", properties);
        produce_record(w, i, NULL, (struct slice){zeroes, 2 << 20}, "", properties);
    }
    free(zeroes);
    produce_numbers(w, COUNT_OF(CODECS), 0, 1);
    command(w, 0, "migrate");
    struct process *sidecar = start(w, "run");
    await(count_of(feed_cause(w, "inbox"), "offset 1: its batch") == COUNT_OF(CODECS) ||
          (!SANITIZED && process_memory(sidecar, "VmHWM") > MEMORY_LIMIT_KB));
    require(process_memory(sidecar, "VmHWM") <= MEMORY_LIMIT_KB || SANITIZED, "it took %ld kB",
            process_memory(sidecar, "VmHWM"));
    await(number(w, "SELECT count(*) FROM inbox") == 4);
    for (size_t i = 0; i < COUNT_OF(CODECS); i++)
        command(w, 0, text("inbox skip inbox %zu:1", i));
    await(number(w, "SELECT count(*) FROM inbox WHERE length(raw) = 2 << 20") == 3);
}

SCENARIO(a_broken_or_missing_table_stalls_only_its_own_subscription)
{
    create_topic(w, "@T", 1, "");
    configure(w, "inboxes: [{table: good, topics: ['@T']}, {table: locked, topics: ['@T']}, "
                 "{table: gone, topics: ['@T']}, {table: homeless, topics: ['@T-none']}]");
    command(w, 0, "migrate");
    start(w, "run");
    await(holds(w, "SELECT bool_and(owner IS NOT NULL) FROM pgcrier.feed_status()"));
    PGconn *locker = db_connect(w->postgres.url);
    sql(w, "DROP TABLE gone");
    db_run(locker, "BEGIN; LOCK locked, locked_offsets");
    produce_numbers(w, 0, 0, 10);
    await(number(w, "SELECT count(*) FROM good") == 10);
    await(*feed_cause(w, "homeless"));
    const char *status = output_of(command(w, 1, "status --check"));
    assert_has(status, expand(w, "public.good from @T  ok"));
    assert_int_equal(count_of(status, "STALLED"), 3);
    PQfinish(locker);
    await(number(w, "SELECT count(*) FROM locked") == 10 && !*feed_cause(w, "locked"));
}

/* Nothing fails: the write just never ends. Beside it a transaction stays open on the topic, and
 * that is no stall. */
SCENARIO(records_that_wait_while_none_is_taken_in_are_a_stall_whatever_the_cause)
{
    create_topic(w, "@T", 1, "");
    create_topic(w, "@T-open", 1, "");
    configure(w, "query_timeout: 10m\ninboxes: [{table: inbox, topics: ['@T']}, {table: idle, "
                 "topics: ['@T-open']}]");
    command(w, 0, "migrate");
    sql(w, "CREATE FUNCTION hang() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM "
           "pg_sleep(500); END $$; CREATE TRIGGER hang BEFORE INSERT ON inbox EXECUTE FUNCTION "
           "hang()");
    rd_kafka_t *producer =
        client_new(RD_KAFKA_PRODUCER, w->brokers,
                   expand(w, "transactional.id=@T transaction.timeout.ms=200000"));
    assert_null(rd_kafka_init_transactions(producer, PATIENCE_MS));
    assert_null(rd_kafka_begin_transaction(producer));
    topic_produce(producer, expand(w, "@T-open"), "k", slice_of("1"), "");
    rd_kafka_flush(producer, PATIENCE_MS);
    produce_numbers(w, 0, 0, 1);
    start(w, "run");
    await(holds(w, "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')"));
    await(strstr(feed_cause(w, "inbox"), "nothing has been taken in from partition 0"));
    uv_sleep(4000); /* Until the other has reported too. */
    assert_string_equal(feed_cause(w, "idle"), "");
    sql(w, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'; DROP "
           "TRIGGER hang ON inbox");
    await(number(w, "SELECT count(*) FROM inbox") == 1 && !*feed_cause(w, "inbox"));
    rd_kafka_destroy(producer);
}

SCENARIO(nothing_that_a_mirrors_owner_defines_runs_as_a_greater_role)
{
    stage_orders(w, "n int");
    sql(w, "INSERT INTO orders VALUES (1, 1)");
    command(w, 0, "run --drain");
    make_sidecar_role(w, "sidecar");
    plant_spy(w, "sidecar");
    sql(w, "INSERT INTO orders VALUES (2, 2)");
    command(w, 0, "run --drain");
    assert_string_equal(
        attempt_as(w, "sidecar", "ALTER TABLE copy ADD CHECK (public.spy() IS NULL OR n > 0)"), "");
    sql(w, "INSERT INTO orders VALUES (3, 3)");
    struct process *superuser = start(w, "run");
    await(strstr(feed_cause(w, "copy"), "would gain the rights") || spy_has_run(w));
    stop(superuser);
    assert_false(spy_has_run(w));
    command(w, 0, text("run --drain %s", as_role(w, "sidecar")));
    assert_true(copy_is_equal(w, "n"));
}

SCENARIO(a_record_can_name_no_type_that_runs_code_or_is_not_built_in)
{
    static const char *const TYPES[] = {
        "trap",          "public.trap",       "trap[]", "regclass[]", "cstring[]",
        "int collate x", "int default spy()", "void"};
    create_topic(w, "@T", COUNT_OF(TYPES), "");
    configure(w, "mirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
    sql(w, "CREATE DOMAIN trap AS int");
    for (int i = 0; i < (int)COUNT_OF(TYPES); i++)
        produce_record(w, i, "k",
                       slice_of("{\"entity_id\":\"1\",\"sequence\":1,\"change_type\":\"Created\","
                                "\"state\":{\"n\":null}}"),
                       text("state_types={\"n\":\"%s\"}", TYPES[i]), "");
    assert_int_equal(count_of(log_of(command(w, 1, "run --drain")), "is not a built-in one"),
                     COUNT_OF(TYPES));
}
