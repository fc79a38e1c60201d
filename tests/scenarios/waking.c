/* The LISTEN connection, the doorbell, and the application's commits. */
#include "scenarios/world.h"

#define LISTENERS                                                                                  \
    "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgcrier' AND query LIKE "     \
    "'%idle_session_timeout%'"

SCENARIO(connections_that_swallow_bytes_are_noticed_and_replaced)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    stage_events(w, "", "poll_interval: 1h");
    struct process *sidecar = start(w, text("run %s", detour));
    for (int mid_query = 0; mid_query < 2; mid_query++) {
        await_asleep(w);
        if (mid_query) {
            proxy_trap(proxy, "\"public\".\"outbox\"", PROXY_STALL);
            insert(w, 10, 2);
            await(proxy_has_sprung(proxy));
        }
        unsigned connections = proxy_connections(proxy);
        long cpu = process_cpu(sidecar);
        uint64_t began = timer_now();
        proxy_swallow(proxy);
        proxy_set(proxy, PROXY_PASS);
        insert(w, 10, 2);
        await(proxy_connections(proxy) > connections);
        assert_in_range(timer_now() - began, 0, 15000);
        await(pending(w) == 0);
        assert_in_range(process_cpu(sidecar) - cpu, 0, (timer_now() - began) / 4);
        /* Each of its seven may be replaced, and cancelled on a further one. */
        assert_in_range(proxy_connections(proxy) - connections, 1, 16);
    }
    await_asleep(w);
    insert(w, 10, 2);
    judge_delivered(w);
    assert_lacks(log_of(sidecar), " error ");
}

SCENARIO(polling_covers_the_gap_while_listen_backs_off)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    stage_events(w, "",
                 "poll_interval: 1h\nlog_level: debug\nlisten_reconnect: {initial_delay: 100ms, "
                 "max_delay: 400ms, jitter: 0}");
    struct process *sidecar =
        start(w, text("run %s", replace_all(detour, "--database-url", "--listen-url")));
    await_asleep(w);
    proxy_set(proxy, PROXY_DOWN);
    await(count_of(log_of(sidecar), "reconnecting in 400 ms") >= 2);
    assert_int_equal(count_of(log_of(sidecar), "reconnecting in 100 ms"), 1);
    assert_int_equal(count_of(log_of(sidecar), "reconnecting in 200 ms"), 1);
    insert(w, 10, 2);
    await(pending(w) == 0);
    proxy_set(proxy, PROXY_PASS);
    await_asleep(w);
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
    assert_int_equal(count_of(log_of(sidecar), " warning "), 1);
    assert_int_equal(count_of(log_of(sidecar), "listen: recovered after"), 1);
}

SCENARIO(listen_can_be_switched_off_or_given_up)
{
    stage_events(w, "", "poll_interval: 1h");
    struct process *sidecar = start(w, "run --listen-reconnect-enabled=false");
    await_asleep(w);
    sql(w, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = "
           "'pgcrier'");
    await(logged(sidecar, "polling instead of listening from now on"));
    insert(w, 10, 2);
    await(pending(w) == 0);
    stop(sidecar);

    start(w, "run --no-listen");
    owner(w);
    insert(w, 10, 2);
    judge_delivered(w);
    assert_int_equal(number(w, LISTENERS), 0);
}

SCENARIO(terminated_sessions_are_replaced_under_load)
{
    stage_events(w, "", "poll_interval: 1h");
    struct process *sidecar = start(w, "run");
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 3, WRITE_EVENTS("outbox"), .keys = 10, .most_rows = 20, .pause_ms = 2});
    for (int round = 0; round < 10; round++) {
        int64_t published = number(w, "SELECT count(*) FROM outbox WHERE @SENT");
        await(number(w, "SELECT count(*) FROM outbox WHERE @SENT") > published + 200);
        sql(w, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = "
               "'pgcrier'");
    }
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);
    await_asleep(w);
    assert_lacks(log_of(sidecar), " error ");
}

SCENARIO(prepared_transactions_never_fail_and_their_events_arrive)
{
    world_reconfigure(w, "max_prepared_transactions = 10");
    stage_events(w, "", "");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "max_prepared_transactions"));
    for (int i = 0; i < 5; i++) {
        sql(w, text("BEGIN; INSERT INTO outbox (key, payload) VALUES ('xa%d', '1'); PREPARE "
                    "TRANSACTION 'xa'",
                    i));
        for (int later = 0; later < 3; later++) {
            insert(w, 3, 3);
            await(pending(w) == 0);
            uv_sleep(60);
        }
        sql(w, i == 2 ? "ROLLBACK PREPARED 'xa'" : "COMMIT PREPARED 'xa'");
    }
    assert_int_equal(judge_delivered(w), 0);
    assert_int_equal(count_of(log_of(sidecar), "polling instead"), 1);
}

/* Counts the notifications that a burst of commits sends. */
static int count_rings(struct world *w, int commits)
{
    PGconn *ear = db_connect(w->postgres.url);
    db_run(ear, "LISTEN pgcrier");
    sql(w, text("DO $$ BEGIN FOR i IN 1..%d LOOP INSERT INTO outbox (key, payload) VALUES ('k', "
                "'1'); COMMIT; END LOOP; END $$",
                commits));
    db_run(ear, "SELECT");
    int rings = 0;
    for (PGnotify *notification; (notification = PQnotifies(ear)); PQfreemem(notification))
        rings++;
    PQfinish(ear);
    return rings;
}

SCENARIO(writers_do_not_notify_a_sidecar_that_is_absent_paused_cut_off_or_frozen)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    const char *disarmed = "NOT EXISTS (SELECT FROM pg_locks WHERE classid = 1885823858)";
    stage_events(w, "", "");
    assert_int_equal(count_rings(w, 1000), 0);
    /* A Unix socket has the smallest buffers, so the server soon gets stuck writing to it. */
    struct process *sidecar = start(w, text("run %s --database-url 'host=%s port=%d user=postgres'",
                                            detour, w->postgres.folder, w->postgres.port));
    await(pending(w) == 0);

    await_asleep(w);
    sql(w, "SELECT pgcrier.pause('outbox')");
    await(holds(w, disarmed));
    assert_int_equal(count_rings(w, 50000), 0);
    sql(w, "SELECT pgcrier.resume('outbox')");
    await(pending(w) == 0);

    await_asleep(w);
    proxy_set(proxy, PROXY_DOWN);
    assert_in_range(count_rings(w, 50000), 1, 25000);
    proxy_set(proxy, PROXY_PASS);
    await(pending(w) == 0);

    await_asleep(w);
    signal_send(sidecar->pid, SIGSTOP);
    count_rings(w, 50000);
    await(holds(w, disarmed));
    assert_int_equal(count_rings(w, 50000), 0);
    assert_true(holds(w, "pg_notification_queue_usage() < 0.001"));
    signal_send(sidecar->pid, SIGCONT);
    judge_delivered(w);
}

SCENARIO(where_commits_are_slow_the_doorbells_of_ten_outboxes_fall_silent_together)
{
    world_reconfigure(w, "fsync = on\ncommit_delay = 10000\ncommit_siblings = 0");
    create_topic(w, "@T", 1, "");
    configure(w, "layout: events\ntopic: '@T'\noutboxes: [t0, t1, t2, t3, t4, t5, t6, t7, t8, t9]");
    start(w, "run");
    await(holds(w, "(SELECT count(*) FROM pg_locks WHERE classid = 1885823858) = 10"));
    sql(w, "LISTEN pgcrier");
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 16, "INSERT INTO t:n (payload) VALUES ('1')", .keys = 10});
    await(writers_commits(writers) > 1000);
    assert_unharmed(writers_stop(writers));
    sql(w, "UNLISTEN pgcrier");
    int rings = 0;
    for (PGnotify *ring; (ring = PQnotifies(w->db)); PQfreemem(ring))
        rings++;
    assert_in_range(rings, 1, 400);
    await(holds(w, "(SELECT sum(pending + processing) FROM pgcrier.status()) = 0"));
    await(holds(w, "(SELECT count(*) FROM pg_locks WHERE classid = 1885823858) = 10"));
}
