/* Ids that commit late, come back, or start over. */
#include "scenarios/world.h"

SCENARIO(a_late_commit_is_neither_lost_nor_waited_for)
{
    stage_events(w, "", "poll_interval: 1h");
    struct process *sidecar = start(w, "run");
    await_asleep(w);
    PGconn *slow = db_connect(w->postgres.url);
    for (int restart = 0; restart < 2; restart++) {
        db_run(slow, "BEGIN; INSERT INTO outbox (key, payload) VALUES ('slow', '1')");
        for (int i = 0; i < 5; i++) {
            insert(w, 10, 2);
            await(pending(w) == 0);
            uv_sleep(60);
        }
        if (restart) {
            stop(sidecar);
            sidecar = start(w, "run");
            insert(w, 1, 1);
            await(pending(w) == 0);
        }
        db_run(slow, "COMMIT");
        assert_int_equal(judge_delivered(w), 0);
    }
    PQfinish(slow);
}

SCENARIO(nothing_is_lost_across_a_dump_and_restore)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "");
    struct process *sidecar = start(w, text("run %s", detour));
    insert(w, 100, 5);
    await(pending(w) == 0);
    proxy_set(proxy, PROXY_STALL);
    insert(w, 100, 5);
    await(holds(w, "EXISTS (TABLE pgcrier.claim)"));
    postgres_tool(&w->postgres, "pg_dump", text("-f %s/dump.sql", w->folder));
    process_end(sidecar, SIGKILL);
    proxy_cut(proxy);

    postgres_crash(&w->postgres);
    w->postgres = postgres_make(text("%s/restored", w->folder), NULL);
    postgres_start(&w->postgres);
    world_reconnect(w);
    sql(w, "CREATE TABLE shifts_every_oid ()");
    postgres_tool(&w->postgres, "psql", text("-v ON_ERROR_STOP=1 -f %s/dump.sql", w->folder));
    sidecar = start(w, text("run --poll-interval 1h --database-url %s", w->postgres.url));
    await(pending(w) == 0);
    await_asleep(w);
    insert(w, 100, 5);
    assert_int_equal(judge_delivered(w), 0);
    assert_lacks(log_of(sidecar), "migration");
}

SCENARIO(rows_that_reuse_the_ids_of_an_open_claim_are_sent)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "poll_interval: 1h");
    start(w, text("run %s", detour));
    insert(w, 9, 3);
    await(pending(w) == 0);
    proxy_set(proxy, PROXY_STALL);
    insert(w, 20, 3);
    await(holds(w, "EXISTS (TABLE pgcrier.claim)"));
    sql(w, "TRUNCATE outbox RESTART IDENTITY");
    insert(w, 50, 3);
    uv_sleep(200);
    proxy_set(proxy, PROXY_PASS);
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_sequence_that_is_wound_back_is_noticed)
{
    stage_events(w, "", "poll_interval: 1h");
    start(w, "run");
    static const char *const WAYS[] = {"SELECT setval('outbox_id_seq', 1)",
                                       "ALTER SEQUENCE outbox_id_seq RESTART"};
    insert(w, 20, 2);
    for (size_t i = 0; i < COUNT_OF(WAYS); i++) {
        await(pending(w) == 0);
        await_asleep(w);
        sql(w, text("BEGIN; DELETE FROM outbox; %s", WAYS[i]));
        insert(w, 100 << i, 2);
        sql(w, "COMMIT");
    }
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(the_fallback_poll_finds_a_row_that_rang_no_bell_below_the_floor)
{
    stage_events(w, "", "poll_interval: 300ms");
    start(w, "run");
    insert(w, 20, 2);
    await(pending(w) == 0);
    sql(w, "BEGIN; ALTER TABLE outbox DISABLE TRIGGER pgcrier_doorbell;"
           "INSERT INTO outbox (id, key, payload) OVERRIDING SYSTEM VALUE VALUES (-5, 'low', '1');"
           "ALTER TABLE outbox ENABLE TRIGGER pgcrier_doorbell; COMMIT");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_slow_fallback_poll_runs_beside_the_reads_and_finds_a_row_below_the_floor)
{
    world_reconfigure(w, "log_statement = all");
    stage_events(w, "", "poll_interval: 300ms");
    sql(w, "INSERT INTO outbox (key, headers) SELECT 'held', CASE n WHEN 1 THEN '[]'::jsonb END "
           "FROM generate_series(1, 30000) n");
    start(w, "run");
    insert(w, 20, 2);
    await(pending(w) == 30000);
    /* Only a sweep beside the reads fetches no event id. */
    await(strstr(file_read(w->postgres.process.log), "NULL::uuid"));
    sql(w, "INSERT INTO outbox (id, key, payload) OVERRIDING SYSTEM VALUE VALUES (-5, 'low', '1')");
    await(pending(w) == 30000);
    assert_int_equal(records(w, "@T").count, 21);
}

SCENARIO(erratic_writers_are_followed_with_no_fallback_poll)
{
    stage_events(w, "", "poll_interval: 1h");
    start(w, "run");
    for (uint64_t round = 0; round < 6; round++) {
        await_asleep(w);
        struct writers *writers = writers_start(
            (struct writing){w->postgres.url, 6, WRITE_EVENTS("outbox"), .keys = 30, .most_rows = 5,
                             .pause_ms = round % 2 ? 15 : 0, .erratic = true, .seed = round});
        await(writers_commits(writers) > 200);
        assert_unharmed(writers_stop(writers));
        await(pending(w) == 0);
    }
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(tables_that_cannot_keep_the_promises_are_refused)
{
    stage_events(w, "", "");
    static const char *const CASES[][3] = {
        {"ALTER TABLE outbox SET UNLOGGED", "SET LOGGED", "ALTER TABLE outbox SET LOGGED"},
        {"ALTER SEQUENCE outbox_id_seq CACHE 20", "ALTER SEQUENCE public.outbox_id_seq CACHE 1",
         "ALTER SEQUENCE outbox_id_seq CACHE 1"},
        {"ALTER SEQUENCE outbox_id_seq CYCLE", "NO CYCLE",
         "ALTER SEQUENCE outbox_id_seq NO CYCLE"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        sql(w, CASES[i][0]);
        assert_has(log_of(command(w, 1, "run")), CASES[i][1]);
        sql(w, CASES[i][2]);
    }
    assert_has(log_of(command(w, 2, "run --layout entity")), "has no column entity_id");
}
