/* Several sidecars, and the lease going from one to another. */
#include "scenarios/world.h"

#define EPOCH "SELECT epoch FROM pgcrier.lease"

static void await_standby(struct world *w, int sidecars)
{
    await(number(w, "SELECT count(*) FROM pgcrier.sidecar WHERE outboxes <> '{}'") == sidecars);
}

SCENARIO(order_holds_for_one_key_when_a_slow_owner_is_killed)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    proxy_delay(proxy, 30);
    stage_events(w, "", "batch_size: 5");
    struct process *slow = start(w, text("run %s", detour));
    assert_ptr_equal(owner(w), slow);
    start(w, "run");
    start(w, "run");
    await_standby(w, 3);
    for (int i = 0; i < 100; i++)
        insert(w, 1, 1);
    await(pending(w) < 100);
    insert(w, 100, 1);
    process_end(slow, SIGKILL);
    judge_delivered(w);
}

SCENARIO(a_standby_takes_over_after_a_stop_or_a_kill_without_waiting_for_the_lease)
{
    stage_events(w, "", "lease: 1h");
    struct process *current = start(w, "run");
    owner(w);
    static const int SIGNALS[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < COUNT_OF(SIGNALS); i++) {
        struct process *standby = start(w, "run");
        await_standby(w, 2);
        assert_ptr_equal(owner(w), current);
        process_end(current, SIGNALS[i]);
        insert(w, 10, 2);
        assert_int_equal(judge_delivered(w), 0);
        assert_ptr_equal(owner(w), standby);
        current = standby;
    }
}

static void thaw_after_takeover(struct world *w, const char *settings)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", text("lease: 2s\n%s", settings));
    int port = port_take();
    struct process *frozen = start(w, text("run %s --http 127.0.0.1:%d", detour, port));
    insert(w, 30, 3);
    await(pending(w) == 0);
    struct process *standby = start(w, "run");
    await_standby(w, 2);
    proxy_trap(proxy, "k1", PROXY_STALL);
    insert(w, 30, 3);
    await(proxy_has_sprung(proxy));
    signal_send(frozen->pid, SIGSTOP);
    insert(w, 30, 3);
    await(pending(w) == 0);
    assert_ptr_equal(owner(w), standby);

    const char *versions = "SELECT md5(string_agg(xmin::text, ',' ORDER BY id)) FROM outbox";
    const char *before = sql(w, versions);
    proxy_set(proxy, PROXY_PASS);
    signal_send(frozen->pid, SIGCONT);
    await(logged(frozen, "lost a claim"));
    assert_has(http_get(port, "/metrics").body,
               "pgcrier_lost_claims_total{table=\"public.outbox\"} 1");
    assert_string_equal(sql(w, versions), before);
    insert(w, 30, 3);
    await(pending(w) == 0);
    assert_ptr_equal(owner(w), standby);
}

SCENARIO(a_thawed_owner_changes_no_row_and_counts_a_lost_claim)
{
    thaw_after_takeover(w, "");
    assert_in_range(judge(w).duplicates, 1, 30);
}

SCENARIO(a_thawed_owner_is_fenced_at_the_broker_under_exactly_once)
{
    thaw_after_takeover(w, "delivery: exactly-once");
    assert_int_equal(judge(w).duplicates, 0);
}

/* Kills the owner after Kafka has committed and before the database has heard of it. */
static void kill_between_commit_and_settle(struct world *w)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    stage_events(w, "", "delivery: exactly-once\npool_size: 1");
    struct process *sidecar = start(w, text("run %s", detour));
    await(logged(sidecar, "publishing"));
    proxy_trap(proxy, "DELETE FROM pgcrier.claim WHERE id", PROXY_STALL);
    insert(w, 30, 10);
    await(proxy_has_sprung(proxy));
    await(records(w, "@T").count == 30);
    process_end(sidecar, SIGKILL);
    proxy_set(proxy, PROXY_DOWN);
    assert_int_equal(pending(w), 30);
    insert(w, 30, 10);
}

SCENARIO(a_commit_that_was_never_settled_is_not_repeated)
{
    kill_between_commit_and_settle(w);
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(claims_are_recovered_in_the_mode_in_which_they_were_made)
{
    kill_between_commit_and_settle(w);
    assert_has(log_of(command(w, 0, "run --drain --delivery at-least-once")),
               "publishing at least once");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(without_a_marker_the_topic_is_searched_for_the_open_claims)
{
    kill_between_commit_and_settle(w);
    assert_has(log_of(command(w, 0, "run --drain --transactional-prefix forgotten-")),
               "30 of 30 claimed rows are on it");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_claim_whose_reply_is_lost_is_not_overtaken)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    stage_events(w, "", "batch_size: 10\npool_size: 1");
    insert(w, 100, 1);
    proxy_trap(proxy, "pgcrier.make_claim", PROXY_HOLD_REPLIES);
    start(w, text("run %s", detour));
    await(holds(w, "EXISTS (TABLE pgcrier.claim)"));
    proxy_cut(proxy);
    proxy_set(proxy, PROXY_PASS);
    assert_int_equal(judge_delivered(w), 0);
    assert_in_range(number(w, EPOCH), 2, 3);
}

SCENARIO(an_owner_that_is_cut_off_is_replaced_when_its_lease_ends)
{
    const char *detour;
    struct proxy *proxy = database_proxy(w, &detour);
    stage_events(w, "", "lease: 2s\npoll_interval: 1h");
    struct process *isolated = start(w, text("run %s", detour));
    await_asleep(w);
    struct process *standby = start(w, "run");
    await_standby(w, 2);
    proxy_set(proxy, PROXY_STALL);
    insert(w, 10, 2);
    await(pending(w) == 0);
    assert_ptr_equal(owner(w), standby);
    proxy_set(proxy, PROXY_PASS);
    await(logged(isolated, "another sidecar has taken the lease"));
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(an_owner_that_cannot_reach_kafka_makes_way_for_one_that_can)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "lease: 1s");
    start(w, text("run %s", detour));
    insert(w, 10, 2);
    await(pending(w) == 0);
    start(w, "run");
    await_standby(w, 2);
    proxy_set(proxy, PROXY_DOWN);
    insert(w, 10, 2);
    judge_delivered(w);
}

SCENARIO(a_wrong_clock_steals_no_live_lease_and_leaves_no_dead_one)
{
    stage_events(w, "", "lease: 2s");
    const char *plain = w->environment;
    struct process *sidecars[2];
    for (int i = 0; i < 2; i++) {
        w->environment = text("%s ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" BINARY_DIR
                              "/tests/libwrong_clock.so CLOCK_ERROR=%d",
                              plain, i ? 600 : -600);
        sidecars[i] = start(w, "run");
        assert_ptr_equal(owner(w), sidecars[0]);
    }
    await(logged(sidecars[1], "starting"));
    assert_true(holds(w, text("'%.27s'::timestamptz > now() + '9min'", log_of(sidecars[1]))));
    uv_sleep(5000);
    assert_int_equal(number(w, EPOCH), 1);
    for (int i = 0; i < 2; i++) {
        signal_send(sidecars[i]->pid, SIGSTOP);
        insert(w, 10, 2);
        await(pending(w) == 0);
        signal_send(sidecars[i]->pid, SIGCONT);
    }
    judge(w);
}

SCENARIO(outboxes_spread_over_the_sidecars)
{
    create_topic(w, "@T", 3, "");
    configure(w, "layout: events\ntopic: '@T'\nlease: 3s\ntable: [a, b, c, d, e, outbox]");
    struct process *first = start(w, "run");
    await(count_of(log_of(first), "publishing") == 6);
    checker_watch(w->db, "outbox", w->topic, false);
    struct writers *writers = writers_start(
        (struct writing){w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 5, .pause_ms = 5});
    start(w, "run");
    start(w, "run");
    await(holds(w, "SELECT bool_and(n = 2) AND count(owner) = 3 FROM (SELECT owner, count(*) n "
                   "FROM pgcrier.lease GROUP BY 1) x"));
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(the_writer_is_found_after_a_standby_that_lacks_the_last_rows_is_promoted)
{
    stage_events(w, "", "");
    struct postgres standby = postgres_make_standby(text("%s/standby", w->folder), &w->postgres);
    struct process *sidecar =
        start(w, text("run --database-url postgresql://postgres@127.0.0.1:%d,127.0.0.1:%d/postgres",
                      standby.port, w->postgres.port));
    insert(w, 20, 2);
    assert_int_equal(judge_delivered(w), 0);
    postgres_start(&standby);
    sql(w, "ALTER SYSTEM SET default_transaction_read_only = on");
    const char *position = sql(w, "SELECT pg_current_wal_flush_lsn()");
    PGconn *follower = db_connect(standby.url);
    await(*db_run(follower, text("SELECT pg_last_wal_replay_lsn() >= '%s'", position)) == 't');
    PQfinish(follower);
    postgres_stop(&standby);
    insert(w, 100, 2);
    await(pending(w) == 0);
    sql(w, "SELECT pg_reload_conf()");
    await(logged(sidecar, "read-only"));

    postgres_configure(&standby, "max_wal_senders = 10");
    file_write(text("%s/postgresql.auto.conf", standby.folder), "");
    postgres_start(&standby);
    struct postgres old = w->postgres;
    w->postgres = standby;
    world_reconnect(w);
    sql(w, "SELECT pg_promote()");
    insert(w, 100, 2);
    await(pending(w) == 0);
    /* The rows that the standby never got are the database's loss; their ids are in use again. */
    struct verdict verdict = checker_run(w->db, w->brokers, w->topics);
    assert_int_equal(verdict.written, 120);
    assert_int_equal(verdict.invented, 100);
    assert_int_equal(verdict.lost + verdict.disordered, 0);
    postgres_crash(&old);
}
