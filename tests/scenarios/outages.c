/* PostgreSQL or Kafka goes away, and the sidecar is told to stop. */
#include "scenarios/world.h"

SCENARIO(a_real_broker_dies_and_nothing_is_marked_until_it_is_back)
{
    struct broker own = broker_launch(text("%s/kafka", w->folder), 1, BROKER_PLAIN);
    broker_await(&own);
    w->brokers = own.address;
    w->environment = text("%s PGCRIER_BROKERS=%s", w->environment, own.address);
    stage_events(w, "", "");
    assert_has(log_of(command(w, 2, "run -X acks=0")), "acks=0 is refused");
    struct process *sidecar = start(w, "run -X socket.timeout.ms=1000 -X request.timeout.ms=500");
    insert(w, 100, 5);
    await(pending(w) == 0);

    broker_kill(&own);
    insert(w, 1000, 5);
    await(logged(sidecar, "warning kafka"));
    uv_sleep(5000);
    assert_int_equal(pending(w), 1000);
    assert_int_equal(count_of(log_of(sidecar), " warning "), 1);
    process_end(sidecar, SIGKILL);

    start(w, "run");
    broker_start_node(&own, 0);
    judge_delivered(w);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    broker_kill(&own);
}

SCENARIO(a_long_kafka_outage_costs_no_attempt)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "retry_delay: 10ms\nmax_attempts: 1");
    struct process *sidecar = start(w, text("run %s", detour));
    insert(w, 100, 5);
    await(pending(w) == 0);
    proxy_set(proxy, PROXY_DOWN);
    for (int i = 0; i < 20; i++) {
        insert(w, 100, 5);
        uv_sleep(400);
    }
    assert_int_equal(pending(w), 2000);
    proxy_set(proxy, PROXY_PASS);
    assert_int_equal(judge_delivered(w), 0);
    assert_false(holds(w, "EXISTS (TABLE pgcrier.failure)"));
    await(logged(sidecar, "kafka: recovered after"));
    assert_int_equal(count_of(log_of(sidecar), " warning "), 1);
}

SCENARIO(it_starts_with_both_servers_down_and_delivers_when_they_come)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "");
    insert(w, 100, 5);
    proxy_set(proxy, PROXY_DOWN);
    postgres_stop(&w->postgres);
    struct process *sidecar = start(w, text("run %s", detour));
    await(logged(sidecar, "warning database") && logged(sidecar, "warning kafka"));
    uv_sleep(8000);
    postgres_start(&w->postgres);
    world_reconnect(w);
    await(logged(sidecar, "database: recovered after"));
    proxy_set(proxy, PROXY_PASS);
    assert_int_equal(judge_delivered(w), 0);
    assert_int_equal(count_of(log_of(sidecar), " warning "), 2);
    assert_lacks(log_of(sidecar), " error ");
    stop(sidecar);
}

SCENARIO(database_crashes_under_load_invent_nothing)
{
    stage_events(w, "", "");
    /* Rows are visible before they are durable, and their ids are given out again after a crash. */
    sql(w, "ALTER DATABASE postgres SET synchronous_commit = off");
    world_reconfigure(w, "wal_writer_delay = 10s\nwal_writer_flush_after = 100MB");
    struct process *sidecar = start(w, "run");
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 3, WRITE_EVENTS("outbox"), .keys = 10, .most_rows = 5, .pause_ms = 1});
    for (int round = 0; round < 4; round++) {
        int64_t published = number(w, "SELECT count(*) FROM outbox WHERE @SENT");
        await(number(w, "SELECT count(*) FROM outbox WHERE @SENT") > published + 500);
        postgres_crash(&w->postgres);
        postgres_start(&w->postgres);
        world_reconnect(w);
    }
    writers_stop(writers);
    judge_delivered(w);
    assert_lacks(log_of(sidecar), " error ");
}

SCENARIO(a_healthy_stop_under_load_sends_the_last_row_and_leaves_no_claim)
{
    stage_events(w, "", "");
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 3, WRITE_EVENTS("outbox"), .keys = 10, .most_rows = 20, .pause_ms = 3});
    for (int round = 0; round < 4; round++) {
        struct process *sidecar = start(w, round % 2 ? "run --delivery exactly-once" : "run");
        int64_t first =
            number(w, "INSERT INTO outbox (key, payload) VALUES ('first', '1') RETURNING id");
        await(holds(w, text("pgcrier.is_delivered('outbox', %ld)", (long)first)));
        int64_t last =
            number(w, "INSERT INTO outbox (key, payload) VALUES ('last', '1') RETURNING id");
        stop(sidecar);
        assert_true(holds(w, text("pgcrier.is_delivered('outbox', %ld)", (long)last)));
        assert_false(holds(
            w, "EXISTS (TABLE pgcrier.claim) OR (SELECT owner FROM pgcrier.lease) IS NOT NULL"));
    }
    assert_unharmed(writers_stop(writers));
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

static void stop_while_stalled(struct world *w, struct proxy *proxy, const char *detour)
{
    stage_events(w, "", "shutdown_grace: 4s");
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 10, .most_rows = 20, .pause_ms = 3});
    static const enum proxy_mode MODES[] = {PROXY_STALL, PROXY_DOWN};
    for (size_t i = 0; i < COUNT_OF(MODES); i++) {
        struct process *sidecar = start(w, text("run %s", detour));
        int64_t published = number(w, "SELECT count(*) FROM outbox WHERE @SENT");
        await(number(w, "SELECT count(*) FROM outbox WHERE @SENT") > published + 500);
        proxy_set(proxy, MODES[i]);
        uv_sleep(100);
        uint64_t began = timer_now();
        assert_in_range(process_end(sidecar, SIGTERM), 0, 1);
        assert_in_range(timer_now() - began, 0, 5000);
        proxy_cut(proxy);
        proxy_set(proxy, PROXY_PASS);
    }
    assert_unharmed(writers_stop(writers));
    command(w, 0, "run --drain");
    judge_delivered(w);
}

SCENARIO(a_stop_with_kafka_stalled_ends_within_the_grace)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stop_while_stalled(w, proxy, detour);
}

SCENARIO(a_stop_with_the_database_cut_ends_within_the_grace)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    stop_while_stalled(w, proxy, detour);
}

SCENARIO(a_cut_reply_gives_no_duplicate_and_a_kill_at_most_the_window)
{
    const char *kafka_detour;
    const char *database_detour;
    struct proxy *kafka = kafka_proxy(w, &kafka_detour);
    struct proxy *database = database_proxy(w, &database_detour);
    stage_events(w, "", "");
    struct process *sidecar = start(w, text("run %s %s", kafka_detour, database_detour));
    insert(w, 30, 10);
    await(pending(w) == 0);

    proxy_trap(kafka, "k1", PROXY_HOLD_REPLIES);
    insert(w, 30, 10);
    await(records(w, "@T").count > 30);
    proxy_cut(kafka);
    proxy_set(kafka, PROXY_PASS);
    assert_int_equal(judge_delivered(w), 0);

    proxy_set(kafka, PROXY_STALL);
    insert(w, 30, 10);
    await(holds(w, "(SELECT sum(cardinality(ids)) FROM pgcrier.claim) = 30"));
    uv_sleep(300);
    proxy_set(database, PROXY_STALL);
    proxy_set(kafka, PROXY_PASS);
    await(records(w, "@T").count == 90);
    process_end(sidecar, SIGKILL);
    proxy_set(database, PROXY_DOWN);
    start(w, "run");
    assert_int_equal(judge_delivered(w), 30);
}
