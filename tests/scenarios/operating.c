/* The commands that an operator uses. */
#include "scenarios/world.h"

#include <unistd.h>

static bool status_says(struct world *w, const char *part)
{
    return strstr(output_of(command(w, 0, "status")), part) || (uv_sleep(300), false);
}

SCENARIO(status_says_why_an_outbox_is_stalled)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    stage_events(w, "", "lease: 1s");
    sql(w, "INSERT INTO outbox (key, payload, created_at) VALUES (E'k\\x1b[2J', '1', now() - "
           "interval '2h')");
    assert_true(status_says(w, "no sidecar holds its lease"));
    assert_true(status_says(w, "oldest   2h00m"));
    assert_has(
        output_of(command(w, 0, "status --json")),
        "{\"outboxes\":[{\"table\":\"public.outbox\",\"owner\":null,\"paused\":false,\"wake\":null,"
        "\"pending\":1,\"processing\":0,\"failed\":0,\"quarantined\":0,");
    proxy_set(proxy, PROXY_DOWN);
    start(w, text("run %s", detour));
    await(status_says(w, "STALLED") && status_says(w, text("%d", proxy_port(proxy))));
    proxy_set(proxy, PROXY_PASS);
    await(pending(w) == 0 && status_says(w, "public.outbox  ok"));
    assert_true(status_says(w, "woken by notify"));
    const char *story = output_of(command(w, 0, "status --id 1"));
    assert_has(story, "delivered");
    assert_has(story, "k\\x1b[2J");
    assert_has(output_of(command(w, 0, "status --key other")), "No such row");

    struct process *watch = start(w, "status --watch");
    await(strstr(output_of(watch), "backlog"));
    insert(w, 5000, 5);
    await(strstr(output_of(watch), "█"));
}

SCENARIO(a_pause_holds_for_every_sidecar_until_resume)
{
    stage_events(w, "", "poll_interval: 1h");
    struct process *first = start(w, "run");
    await_asleep(w);
    command(w, 0, "pause");
    insert(w, 10, 2);
    await(logged(first, "paused"));
    stop(first);
    command(w, 1, "run --drain");
    struct process *second = start(w, "run");
    await(logged(second, "paused"));
    assert_true(status_says(w, "PAUSED"));
    assert_int_equal(pending(w), 10);
    command(w, 0, "resume");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(drain_waits_for_another_owner_and_not_for_later_rows)
{
    stage_events(w, "", "");
    start(w, "run");
    owner(w);
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 5, .most_rows = 50, .pause_ms = 1});
    for (int round = 0; round < 2; round++) {
        sql(w, "INSERT INTO outbox (payload) SELECT '1' FROM generate_series(1, 20000)");
        int64_t last = number(w, "SELECT max(id) FROM outbox");
        command(w, 0, "run --drain");
        assert_false(holds(
            w, text("EXISTS (SELECT FROM outbox WHERE NOT @SENT AND key IS NULL AND id <= %ld)",
                    (long)last)));
        if (round == 0)
            stop(owner(w));
    }
    assert_unharmed(writers_stop(writers));
}

SCENARIO(replay_sends_the_same_events_again_and_refuses_scrubbed_ones)
{
    stage_events(w, "", "");
    create_topic(w, "@T-copy", 1, "");
    w->topics = w->topic;
    sql(w, "INSERT INTO outbox (key, payload, created_at) SELECT 'k' || i % 2, to_json(i), now() - "
           "(11 - i) * interval '1h' FROM generate_series(1, 10) i");
    command(w, 0, "run --drain");
    insert(w, 1, 1);
    command(w, 2, "replay");
    assert_has(log_of(command(w, 2, "replay --all --compression gzip")), "same settings");
    assert_has(log_of(command(w, 2, "replay --since 01/02/2027")), "is not a time");
    static const char *const CHOICES[][2] = {
        {"--all", "10,\"sent\":0,\"keys_with_newer_events\":0"},
        {"--key k1 --since 330m", "2,"},
        {"--id 2-4 --id 10", "4,\"sent\":0,\"keys_with_newer_events\":1"},
        {"--since 2020-01-02T03:00Z --until 8h30m", "2,"},
        {"--key \"'\"", "0,"}};
    for (size_t i = 0; i < COUNT_OF(CHOICES); i++)
        assert_has(output_of(command(w, 0, text("replay --dry-run --json %s", CHOICES[i][0]))),
                   text("{\"matched\":%s", CHOICES[i][1]));
    assert_int_equal(judge(w).duplicates, 0);
    assert_has(log_of(command(w, 0, "replay --id 1-3")), "2 of the keys have newer events");
    assert_int_equal(judge(w).duplicates, 3);
    uint64_t began = timer_now();
    command(w, 0, "replay --all --to-topic @T-copy --rate 10");
    assert_true(timer_now() - began >= 900);
    assert_int_equal(records(w, "@T-copy").count, 10);
    assert_has(log_of(command(w, 1, "replay --all --to-topic @T-absent")), "does not exist");

    command(w, 0, "run --drain --after-publish scrub");
    assert_has(log_of(command(w, 1, "replay --all")), "1 of the 11 rows have been scrubbed");
    assert_int_equal(judge(w).duplicates, 3);
}

SCENARIO(verify_finds_loss_and_disorder_and_only_counts_duplicates)
{
    stage_events(w, "", "progress: column");
    insert(w, 100, 5);
    command(w, 0, "run --drain");
    command(w, 0, "replay --id 7");
    assert_has(output_of(command(w, 0, "verify --json")),
               "\"rows\":100,\"records\":101,\"not_in_table\":0,\"expired\":0,\"missing\":0,"
               "\"missing_ids\":[],\"duplicated\":1,\"duplicated_ids\":[7],\"out_of_order\":0");
    sql(w,
        "INSERT INTO outbox (key, payload, published) VALUES ('z', '1', true), ('z', '2', false)");
    command(w, 0, "run --drain");
    assert_has(output_of(command(w, 1, "verify")), "missing      1, among them ids 101");
    command(w, 0, "replay --id 101");
    assert_has(output_of(command(w, 1, "verify")), "out of order 1, among them ids 101");
}

SCENARIO(check_names_each_fault_with_its_fix)
{
    configure(w, "table: outbox\ntopic: '@T'");
    const char *fresh = output_of(command(w, 1, "check"));
    assert_has(fresh, "a migration has yet to create table public.outbox");
    assert_has(fresh, expand(w, "FAILED   topic @T: topic @T does not exist"));
    assert_false(holds(w, "to_regnamespace('pgcrier') IS NOT NULL"));
    create_topic(w, "@T", 1, "max.message.bytes=20000");
    command(w, 0, "migrate");
    const char *json = output_of(command(w, 0, "check --json"));
    assert_has(json, "{\"ok\":true,");
    assert_has(json, "a notification arrived");
    assert_has(json, "it refuses records of 20000");
    sql(w, "ALTER SEQUENCE outbox_id_seq CACHE 5");
    assert_has(output_of(command(w, 1, "check")),
               "fix: ALTER SEQUENCE public.outbox_id_seq CACHE 1");
    const char *away = output_of(command(
        w, 1,
        text("check --database-url port=%d --brokers 127.0.0.1:%d", port_take(), port_take())));
    assert_has(away, "FAILED   database");
    assert_has(away, "FAILED   brokers");
    assert_int_equal(count_of(away, "fix:"), 2);
}

static int64_t statistic(struct world *w, const char *expression)
{
    /* A session reports its figures when it ends. */
    await(holds(w, "NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'pgcrier')"));
    world_reconnect(w);
    uv_sleep(700);
    return number(
        w, text("SELECT %s FROM pg_stat_user_tables WHERE relid = 'outbox'::regclass", expression));
}

SCENARIO(an_old_snapshot_does_not_make_reads_walk_over_dead_rows_and_check_names_it)
{
    create_topic(w, "@T", 3, "");
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'\nretention: forever\npoll_interval: "
                 "1h\nprogress: column");
    command(w, 0, "migrate");
    PGconn *old = db_connect(w->postgres.url);
    db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    struct process *sidecar = start(w, "run");
    const char *done = "SELECT published FROM outbox ORDER BY id DESC LIMIT 1";
    for (int i = 0; i < 140; i++) {
        insert(w, i < 100 ? 10000 : 1, 1000);
        await(i < 99 || holds(w, done));
    }
    stop(sidecar);
    statistic(w, "0");
    /* Each row is read once and settled once. */
    assert_in_range(
        number(
            w,
            "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relid = 'outbox'::regclass"),
        2000000, 4000000);
    assert_has(output_of(command(w, 0, "check")),
               text("process %d (role postgres, idle in transaction", PQbackendPID(old)));
    PQfinish(old);
    assert_int_equal(pending(w), 0);
    topic_delete(w->brokers, w->topic);
}

SCENARIO(retention_deletes_in_small_steps_and_spares_undelivered_rows)
{
    configure(w, "table: outbox\nlayout: events\ntopic: '@T'\nprogress: column");
    command(w, 0, "migrate");
    sql(w,
        "INSERT INTO outbox (payload, headers, created_at) VALUES ('1', NULL, now() - interval '1 "
        "year'), ('2', '[]', now() - interval '1 year');"
        "INSERT INTO pgcrier.failure (outbox, row_id, event_id, attempts, tag, error) SELECT "
        "'outbox', id, event_id, 1, 't', 'e' FROM outbox WHERE id = 2;"
        "INSERT INTO outbox (event_id, published, created_at, published_at) SELECT "
        "'00112233-4455-6677-8899-aabbccddeeff', true, now() - interval '9 days', now() - interval "
        "'8 days' FROM generate_series(1, 1000000);"
        "INSERT INTO outbox (published, created_at, published_at) VALUES (true, now() - interval "
        "'1 year', now() - interval '6 days');"
        "CREATE TABLE steps (rows bigint); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql "
        "AS $$ BEGIN INSERT INTO public.steps SELECT count(*) FROM gone; RETURN NULL; END $$;"
        "CREATE TRIGGER note AFTER DELETE ON outbox REFERENCING OLD TABLE gone EXECUTE FUNCTION "
        "note()");
    int64_t scans = statistic(w, "seq_scan");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(strstr(http_get(port, "/metrics").body,
                 "pgcrier_purged_total{table=\"public.outbox\"} 1000000"));
    await(strstr(http_get(port, "/metrics").body,
                 "pgcrier_oldest_pending_seconds{table=\"public.outbox\"} 31"));
    stop(sidecar);
    assert_int_equal(statistic(w, "seq_scan"), scans);
    assert_int_equal(number(w, "SELECT max(rows) FROM steps"), 1000);
    assert_string_equal(sql(w, "SELECT string_agg(id::text, ' ' ORDER BY id) FROM outbox"),
                        "1 2 1000003");
}

SCENARIO(check_does_not_warn_of_what_the_settings_account_for)
{
    create_topic(w, "@T", 1, "");
    configure(w, "table: unnamed_outbox\nlayout: events");
    command(w, 0, "migrate");
    sql(w, "ALTER TABLE unnamed_outbox ADD trace text, ADD tenant text, ADD spare text;"
           "INSERT INTO unnamed_outbox (topic) VALUES ('@T')");
    const char *found =
        output_of(command(w, 0, "check --headers traceparent=trace --key '{tenant}'"));
    assert_has(found, "column spare is not declared");
    assert_lacks(found, "column trace");
    assert_lacks(found, "column tenant");
    assert_has(found, "ok       topic unnamed");
    assert_has(found, "warning  public.unnamed_outbox: no sidecar holds its lease");
    sql(w, "INSERT INTO unnamed_outbox DEFAULT VALUES");
    assert_has(output_of(command(w, 1, "check")), "FAILED   topic unnamed");
}

SCENARIO(an_id_that_cannot_give_order_is_refused_with_a_way_out)
{
    sql(w, "CREATE TABLE outbox (id timestamptz PRIMARY KEY, n bigint, body text)");
    configure(w, "table: outbox\nlayout: custom\ncustom: {payload: body}");
    assert_has(log_of(command(w, 2, "migrate")), "custom.id: pgcrier_position");
    assert_has(log_of(command(w, 2, "run --drain --custom-id n")), "ALTER \"n\" SET NOT NULL");
}

SCENARIO(a_sidecar_serves_every_address_and_keeps_idle_metrics_short)
{
    stage_events(w, "", "");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http :%d", port));
    await_asleep(w);
    assert_int_equal(count_of(http_get(port, "/metrics").body, "_bucket{"), 2);
    /* A machine without IPv6 lacks the file. */
    if (access("/proc/net/tcp6", R_OK) == 0)
        assert_has(file_read("/proc/net/tcp6"), text("%032d:%04X", 0, (unsigned)port));
    stop(sidecar);
}

SCENARIO(a_table_flag_is_never_taken_for_other_tables)
{
    configure(w, "layout: events\ntable: [outbox, other]");
    command(w, 0, "migrate");
    assert_has(log_of(command(w, 2, "migrate --prune --table outbox")), "does not go with --table");
    command(w, 0, "migrate --prune --table other,outbox");
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.outbox"), 2);

    configure(w, "layout: events\noutboxes: [outbox]\ninboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate --prune");
    assert_has(log_of(command(w, 1, "quarantine discard --all --table inbox")),
               "public.inbox is not an outbox");
    assert_has(log_of(command(w, 1, "pause --table inbox")), "public.inbox is not an outbox");
    assert_has(log_of(command(w, 2, "uninstall --config /dev/null --table outbox")),
               "it takes no --table");
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.outbox"), 1);
}
