/* SIGHUP, one kind of change at a time. */
#include "scenarios/reloading.h"

#include "scenarios/consuming.h"
#include "scenarios/sinking.h"

#include <sys/stat.h>
#include <unistd.h>

#define EVENTS "layout: events\ntopic: '@T'\nshutdown_grace: 1m\n"
#define CAPTURE_AND_MIRROR                                                                         \
    "outboxes: [{table: outbox, topic: '@T', entity: {capture: orders, snapshot: initial%s}}]\n"   \
    "mirrors: [{table: copy, topic: '@T', lease: %s}]"
#define OLD_SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define NEW_SECRET "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LTMyYnk="

static struct writers *write_events(struct world *w)
{
    return writers_start((struct writing){w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 10,
                                          .most_rows = 5, .pause_ms = 5});
}

static void await_flow(struct world *w)
{
    int64_t id = number(w, "INSERT INTO outbox (payload) VALUES ('1') RETURNING id");
    await(holds(w, text("pgcrier.is_delivered('outbox', %ld)", (long)id)));
}

static bool shows(int port, const char *path, const char *part)
{
    struct reply reply = http_get(port, path);
    return reply.status && strstr(reply.body, part);
}

static bool exists(struct world *w, const char *table)
{
    return holds(w, text("to_regclass('%s') IS NOT NULL", table));
}

SCENARIO(a_reload_adds_changes_and_removes_an_outbox_and_leaves_the_others_alone)
{
    stage_events(w, "", "");
    topic_create(w->brokers, expand(w, "@T_a"), 1, "");
    topic_create(w->brokers, expand(w, "@T_b"), 1, "");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    struct writers *writers = write_events(w);
    await_flow(w);
    const char *tenure = tenure_of(w, "outbox");

    assert_has(reload_well(w, sidecar,
                           EVENTS "outboxes: [{table: extra, topic: '@T_a'}, {table: outbox}]"),
               "public.extra: added");
    sql(w, "INSERT INTO extra (payload) VALUES ('1')");
    await(shows(port, "/metrics", "pgcrier_published_total{table=\"public.extra\"} 1\n"));
    assert_true(shows(port, "/", "public.extra"));

    assert_has(reload_well(w, sidecar,
                           EVENTS "outboxes: [{table: outbox}, {table: extra, topic: '@T_b'}]"),
               "public.extra: changed in the settings: topic\n");
    sql(w, "INSERT INTO extra (payload) VALUES ('2'), ('3'); SELECT pgcrier.pause('outbox')");
    await(shows(port, "/metrics", "pgcrier_published_total{table=\"public.extra\"} 3\n"));
    await(shows(port, "/metrics", "pgcrier_paused{table=\"public.outbox\"} 1\n"));
    assert_true(shows(port, "/metrics", "pgcrier_paused{table=\"public.extra\"} 0\n"));
    sql(w, "SELECT pgcrier.resume('outbox')");
    assert_int_equal(records(w, "@T_a").count, 1);
    assert_int_equal(records(w, "@T_b").count, 2);

    assert_has(reload_well(w, sidecar, EVENTS "table: outbox"), "public.extra: removed");
    assert_false(is_owned(w, "extra"));
    sql(w, "INSERT INTO extra (payload) VALUES ('4')");
    await_flow(w);
    assert_int_equal(pending_in(w, "extra"), 1);
    assert_false(shows(port, "/metrics", "extra") || shows(port, "/", "public.extra"));
    assert_true(shows(port, "/metrics", "pgcrier_reloads_total 3\n"));
    assert_int_equal(http_get(port, "/readyz").status, 200);

    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);
    assert_string_equal(tenure_of(w, "outbox"), tenure);
    stop(sidecar);
}

SCENARIO(a_reload_with_bad_settings_names_the_cause_and_changes_nothing)
{
    static const char *const BAD[][2] = {
        {"table: [", "pgcrier.yaml:"},
        {"", "it is empty"},
        {"# nothing", "no table is named"},
        {EVENTS "table: outbox\nlog_level: debug\nlease: soon", "not a duration"},
        {EVENTS "table: outbox\ntopik: a", "unknown"},
        {EVENTS "table: outbox\nsink: stdout", "would miss the rows sent to stdout"},
        {EVENTS "table: outbox\nkey: '{absent}'", "absent"},
        {EVENTS "table: [outbox, fine]\nauto_migrate: false", "auto_migrate is off"},
        {EVENTS "table: [outbox, fine, unlogged]", "UNLOGGED"},
        {EVENTS "outboxes: [{table: outbox}, {table: fine, sink: webhook, webhook: "
                "{url: 'http://127.0.0.1:1/', secret_file: /nonexistent}}]",
         "/nonexistent"},
        {"outboxes: [{table: fine, topic: a, entity: {capture: absent}}]", "absent"},
    };
    stage_events(w, "", "");
    sql(w, "CREATE UNLOGGED TABLE unlogged (LIKE outbox INCLUDING ALL)");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    struct writers *writers = write_events(w);
    await_flow(w);
    const char *tenure = tenure_of(w, "outbox");
    const char *mapping = sql(w, "SELECT mapping FROM pgcrier.outbox");
    assert_true(shows(port, "/metrics", "pgcrier_last_reload_successful 1\n"));
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        reload_in_vain(w, sidecar, BAD[i][0], BAD[i][1]);
    const char *path = text("%s/pgcrier.yaml", w->folder);
    unlink(path);
    reload_in_vain(w, sidecar, NULL, "No such file");
    mkfifo(path, 0600);
    reload_in_vain(w, sidecar, NULL, "only a regular file");

    assert_true(shows(port, "/metrics", "pgcrier_last_reload_successful 0\n"));
    assert_false(exists(w, "fine") || logged(sidecar, " debug ") ||
                 shows(port, "/readyz", "webhook"));
    assert_string_equal(sql(w, "SELECT mapping FROM pgcrier.outbox"), mapping);
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_delivered(w), 0);

    /* A default that is written out is no change. */
    const char *said = reload_well(w, sidecar,
                                   EVENTS "table: outbox\nlease: 10000ms\nlog_level: debug\n"
                                          "pool_size: 2\nkafka: {ssl.key.password: hunter2}");
    assert_has(said, "pool_size has changed, which needs a restart");
    assert_has(said, "kafka has changed, which needs a restart");
    assert_int_equal(count_of(said, "has changed"), 2);
    assert_true(shows(port, "/metrics", "pgcrier_last_reload_successful 1\n"));
    assert_true(shows(port, "/metrics", "pgcrier_restart_needed 1\n"));
    reload_well(w, sidecar, EVENTS "table: [outbox, fine]\nlog_level: debug");
    assert_true(logged(sidecar, " debug "));
    assert_true(shows(port, "/metrics", "pgcrier_restart_needed 0\n"));
    assert_string_equal(tenure_of(w, "outbox"), tenure);
    assert_lacks(log_of(sidecar), "hunter2");
    stop(sidecar);
}

SCENARIO(a_refused_reload_takes_back_what_it_has_done_to_a_capture)
{
    stage_orders(w, "total int, note text");
    sql(w, "CREATE TABLE old (id bigint PRIMARY KEY, body text)");
    struct process *sidecar = start(w, "run");
    const char *tenure = tenure_of(w, "outbox");
    /* Only its statements show that the second table will not do, and they are tried last. */
    reload_in_vain(w, sidecar,
                   "outboxes: [{table: outbox, topic: '@T', entity: {capture: orders, exclude: "
                   "note}}, {table: old, topic: a, layout: custom, custom: {payload: absent}}]",
                   "absent");
    await(count_of(log_of(sidecar), "done: capture public.orders") == 2);
    sql(w, "INSERT INTO orders VALUES (1, 2, 'kept')");
    await(exists(w, "copy") && holds(w, "SELECT to_jsonb(copy) ->> 'note' = 'kept' FROM copy"));
    assert_string_equal(tenure_of(w, "outbox"), tenure);
    stop(sidecar);
}

SCENARIO(a_reload_adds_changes_and_removes_captures_inboxes_and_mirrors)
{
    const char *inbox = "inboxes: [{table: inbox, topics: ['@T']}]\n";
    create_topic(w, "@T", 3, "");
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY, total int, note text);"
           "INSERT INTO orders VALUES (-1, 0, 'before the capture')");
    configure(w, inbox);
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(logged(sidecar, "consuming"));
    struct writers *writers = writers_start((struct writing){
        w->postgres.url, 2,
        "INSERT INTO orders VALUES (:n, 0, 'private') ON CONFLICT (id) DO UPDATE SET total = "
        "orders.total + 1",
        .keys = 20, .pause_ms = 10});
    reload_well(w, sidecar, text("%s" CAPTURE_AND_MIRROR, inbox, "", "10s"));
    await(holds(w, "EXISTS (SELECT FROM copy WHERE pgcrier_entity_id = '-1')"));
    await(shows(port, "/metrics", "pgcrier_feed_lease_held{table=\"public.copy\",source=\"\"} 1"));

    assert_has(
        reload_well(w, sidecar, text("%s" CAPTURE_AND_MIRROR, inbox, ", exclude: note", "20s")),
        "public.copy: changed in the settings: lease\n");
    sql(w, "INSERT INTO orders VALUES (-2, 0, 'excluded')");
    assert_unharmed(writers_stop(writers));
    await(copy_is_equal(w, "total"));
    await(holds(w, "(SELECT count(*) FROM inbox) = (SELECT count(*) FROM outbox)"));
    assert_false(holds(w, "EXISTS (SELECT FROM inbox WHERE payload::text ~ 'excluded')"));
    assert_int_equal(count_of(log_of(sidecar), text("%s: consuming", w->topic)), 1);

    reload_well(w, sidecar, inbox);
    assert_false(is_owned(w, "outbox") || shows(port, "/metrics", "public.copy"));
    assert_int_equal(number(w, "SELECT count(owner) FROM pgcrier.feed"), 1);
    assert_int_equal(http_get(port, "/readyz").status, 200);
    stop(sidecar);
}

static size_t count_signatures(struct world *w)
{
    int64_t id = number(w, "INSERT INTO outbox (payload) VALUES ('1') RETURNING id");
    await(far_end_find(w->far_end, id));
    struct slice header =
        receiver_header(far_end_find(w->far_end, id)->headers, "webhook-signature");
    return header.data ? count_of(text("%.*s", (int)header.size, header.data), "v1,") : 0;
}

SCENARIO(a_reload_moves_an_outbox_from_kafka_to_a_webhook_and_rereads_its_secrets)
{
    stage_events(w, "", "");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await_flow(w);
    const char *secrets = text("%s/secrets", w->folder);
    file_write(secrets, OLD_SECRET);
    open_far_end(w, "webhook", 0);
    reload_well(w, sidecar,
                text(EVENTS "table: outbox\n%swebhook.secret_file: %s",
                     far_end_settings(w->far_end, w->far_end->port), secrets));
    assert_int_equal(count_signatures(w), 1);
    assert_true(shows(port, "/readyz", "\"kafka\":\"off\",\"webhook\":\"up\""));

    const char *tenure = tenure_of(w, "outbox");
    file_write(secrets, NEW_SECRET "\n" OLD_SECRET);
    reload_well(w, sidecar, NULL);
    assert_int_equal(count_signatures(w), 2);
    file_write(secrets, "half a file");
    reload_in_vain(w, sidecar, NULL, secrets);
    assert_int_equal(count_signatures(w), 2);
    assert_string_equal(tenure_of(w, "outbox"), tenure);

    reload_well(w, sidecar, EVENTS "table: outbox");
    await_flow(w);
    assert_int_equal(records(w, "@T").count, 2);
    assert_false(shows(port, "/readyz", "webhook"));
    stop(sidecar);
}

SCENARIO(a_reload_replaces_a_nats_connection_under_writers_and_mends_a_wrong_address)
{
    struct proxy *proxy = stage_sink(w, "nats", 0, "");
    const char *direct = far_end_settings(w->far_end, w->far_end->port);
    proxy_set(proxy, PROXY_STALL);
    struct process *sidecar = start(w, "run");
    struct writers *writers = write_events(w);
    await(is_owned(w, "outbox"));
    /* The thread of the first connection is still waiting when its outbox goes. */
    reload_well(w, sidecar,
                text("layout: events\ntopic: '@T'\nshutdown_grace: 1s\ntable: outbox\n%s", direct));
    await_flow(w);
    for (int i = 1; i <= 3; i++) {
        reload_well(w, sidecar, text(EVENTS "table: outbox\n%snats.concurrency: %d0", direct, i));
        await_flow(w);
    }
    reload_in_vain(w, sidecar, EVENTS "table: outbox\nbrokers: '127.0.0.1:1'", "needs a restart");
    assert_unharmed(writers_stop(writers));
    assert_int_equal(judge_arrived(w), 0);
    proxy_set(proxy, PROXY_PASS);
    stop(sidecar);
}

SCENARIO(sighup_is_safe_at_the_start_during_a_reload_that_waits_and_during_a_stop)
{
    stage_events(w, "", "");
    sql(w, "CREATE TABLE locked (LIKE outbox INCLUDING ALL)");
    PGconn *holder = db_connect(w->postgres.url);
    db_run(holder, "BEGIN; LOCK outbox");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "starting as"));
    rewrite_settings(w, EVENTS "table: [outbox, early]");
    signal_send(sidecar->pid, SIGHUP);
    await(logged(sidecar, "has yet to start"));
    db_run(holder, "COMMIT; BEGIN; LOCK locked");
    await(reloads_ended(sidecar) == 1 && is_owned(w, "early"));

    /* Events flow while a reload waits, and a later one takes its place. */
    rewrite_settings(w, EVENTS "table: [outbox, locked]");
    signal_send(sidecar->pid, SIGHUP);
    await(logged(sidecar, "reload: waiting: public.locked"));
    await_flow(w);
    assert_true(is_owned(w, "early"));
    assert_has(reload_well(w, sidecar, EVENTS "table: outbox"), "in place of those");
    rewrite_settings(w, EVENTS "table: [outbox, locked]");
    signal_send(sidecar->pid, SIGHUP);
    await(count_of(log_of(sidecar), "reload: waiting: public.locked") >= 2);
    PQfinish(holder);
    await(is_owned(w, "locked"));

    struct writers *writers = write_events(w);
    for (int i = 0; process_is_running(sidecar); i++, uv_sleep(1)) {
        if (i % 20 == 0)
            rewrite_settings(w, text(EVENTS "table: outbox\nmax_attempts: %d", i + 1));
        signal_send(sidecar->pid, i == 400 ? SIGTERM : SIGHUP);
    }
    assert_int_equal(sidecar->status, 0);
    assert_unharmed(writers_stop(writers));
    assert_int_equal(number(w, "SELECT count(owner) FROM pgcrier.lease"), 0);
    command(w, 0, "run --drain");
    assert_int_equal(judge_delivered(w), 0);
}

SCENARIO(a_reload_mends_a_table_that_could_not_start)
{
    create_topic(w, "@T", 1, "");
    configure(w, EVENTS "outboxes: [{table: outbox}, {table: wrong, key: '{absent}'}, "
                        "{table: worse, key: '{absent}'}]");
    struct process *sidecar = start(w, "run");
    await(exists(w, "pgcrier.fault") && number(w, "SELECT count(*) FROM pgcrier.fault WHERE cause "
                                                  "~ 'absent'") == 2);
    /* One that stays as it is holds up no reload, and does not end the sidecar by being left. */
    reload_well(w, sidecar, EVENTS "outboxes: [{table: wrong, key: '{absent}'}]");
    await(number(w, "SELECT count(*) FROM pgcrier.fault") == 1);
    reload_well(w, sidecar, EVENTS "table: wrong");
    sql(w, "INSERT INTO wrong (payload) VALUES ('1')");
    await(pending_in(w, "wrong") == 0 && number(w, "SELECT count(*) FROM pgcrier.fault") == 0);
    stop(sidecar);
}
