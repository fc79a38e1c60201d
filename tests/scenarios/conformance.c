/* What every sink must do. Each case is a scenario for each sink, such as nats_loses_no_event....
 */
#include "scenarios/sinking.h"

#define CASE_FOR(label, sink, name)                                                                \
    SCENARIO(label##_##name)                                                                       \
    {                                                                                              \
        name(w, sink);                                                                             \
    }
#define CASE_BUT_KAFKA(name)                                                                       \
    static void name(struct world *w, const char *sink);                                           \
    CASE_FOR(webhook, "webhook", name)                                                             \
    CASE_FOR(nats, "nats", name)                                                                   \
    CASE_FOR(rabbitmq, "rabbitmq", name)                                                           \
    static void name(struct world *w, const char *sink)
#define CASE(name)                                                                                 \
    static void name(struct world *w, const char *sink);                                           \
    CASE_FOR(kafka, "kafka", name)                                                                 \
    CASE_FOR(webhook, "webhook", name)                                                             \
    CASE_FOR(nats, "nats", name)                                                                   \
    CASE_FOR(rabbitmq, "rabbitmq", name)                                                           \
    static void name(struct world *w, const char *sink)

static struct writers *start_writers(struct world *w)
{
    return writers_start((struct writing){w->postgres.url, 2, WRITE_EVENTS("outbox"), .keys = 20,
                                          .most_rows = 4, .pause_ms = 10, .erratic = true});
}

static void await_progress(struct world *w)
{
    const char *delivered = "SELECT count(*) FROM truth";
    int64_t before = number(w, delivered) - pending(w);
    await(number(w, delivered) - pending(w) > before + 60);
}

/* A stream drops what is sent again. */
static void judge_resends(struct world *w, const char *sink)
{
    size_t duplicates = judge_arrived(w);
    if (strcmp(sink, "nats") == 0)
        assert_int_equal(duplicates, 0);
    assert_no_failure(w);
}

CASE(keeps_order_through_kills_and_cuts)
{
    struct proxy *proxy = stage_sink(w, sink, 0, "lease: 1s");
    struct writers *writers = start_writers(w);
    proxy_delay(proxy, 2);
    for (int round = 0; round < 3; round++) {
        struct process *sidecar = start(w, "run");
        await_progress(w);
        proxy_cut(proxy);
        await_progress(w);
        process_end(sidecar, SIGKILL);
    }
    assert_unharmed(writers_stop(writers));
    command(w, 0, "run --drain");
    judge_resends(w, sink);
}

CASE(counts_nothing_as_delivered_without_its_acknowledgement)
{
    struct proxy *proxy = stage_sink(w, sink, 0, "");
    start(w, "run");
    insert(w, 30, 10);
    await(pending(w) == 0);
    proxy_set(proxy, PROXY_HOLD_REPLIES);
    insert(w, 30, 10);
    await(far_end_collect(w->far_end) > 30);
    uv_sleep(300);
    assert_int_equal(pending(w), 30);
    proxy_cut(proxy);
    proxy_set(proxy, PROXY_PASS);
    judge_resends(w, sink);
}

/* The shared Kafka is only cut off; the torture test kills brokers. */
static void survives_a_restart(struct world *w, const char *sink)
{
    struct proxy *proxy = stage_sink(w, sink, 0, "max_attempts: 1");
    const struct far_end_type *type = w->far_end->type;
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    struct writers *writers = start_writers(w);
    await_progress(w);
    if (type->kill)
        type->kill(w->far_end);
    proxy_set(proxy, PROXY_DOWN);
    await(!cause_has(w, NULL));
    assert_unharmed(writers_stop(writers));
    assert_has(output_of(command(w, 1, "status --check")), "outbox");
    if (type->start)
        type->start(w->far_end);
    proxy_set(proxy, PROXY_PASS);
    judge_resends(w, sink);
    await(cause_has(w, NULL) && http_get(port, "/readyz").status == 200);
    stop(sidecar);
}

CASE_FOR(kafka, "kafka", survives_a_restart)
CASE_FOR(webhook, "webhook", survives_a_restart)
CASE_FOR(nats, "nats", survives_a_restart)
CASE_FOR(rabbit, "own rabbitmq", survives_a_restart)

/* A topic of Kafka's is never full. */
CASE_BUT_KAFKA(waits_for_room_in_a_full_queue)
{
    stage_sink(w, sink, 40, "max_attempts: 1");
    insert(w, 200, 7);
    start(w, "run");
    await(cause_has(w, w->topic));
    assert_true(pending(w) >= 160);
    await(far_end_collect(w->far_end) >= 200 && pending(w) == 0);
    judge_resends(w, sink);
}

CASE(quarantines_an_oversized_event_and_holds_only_its_key)
{
    stage_sink(w, sink, 0, "max_attempts: 2\nretry_delay: 50ms\ndead_letter_topic: '@T.dead'");
    far_end_add_topic(w->far_end, expand(w, "@T.dead"), 0);
    insert(w, 10, 5);
    /* The server judges the first two, one of them perhaps before it is sent, and we the third. */
    for (int i = 0; i < 3; i++)
        sql(w, text("INSERT INTO outbox (key, payload) VALUES ('k%d', %s)", i,
                    i < 2 ? noise(FAR_END_MAX_SIZE * (3 + 2 * i) / 2)
                          : "to_json(repeat('x', 5000000))"));
    insert(w, 50, 5);
    start(w, "run");
    await(holds(w, "(SELECT count(*) = 3 FROM pgcrier.failure WHERE announced)") &&
          pending(w) == 33);
    assert_int_equal(number(w, "SELECT sum(attempts) FROM pgcrier.failure"), 5);
    assert_int_equal(judge_far_end(w).waiting, 33);
    const struct arrival *letter = far_end_find(w->far_end, 11);
    assert_string_equal(letter->topic, expand(w, "@T.dead"));
    assert_has(letter->headers, "pgcrier_tag: refused\n");

    sql(w, "UPDATE outbox SET payload = '1' WHERE id = 11; UPDATE truth SET payload = '1' WHERE id "
           "= 11");
    command(w, 0, "quarantine retry 11");
    command(w, 0, "quarantine discard 12 13");
    judge_arrived(w);
}

CASE(leaves_an_unroutable_topic_waiting_and_no_other)
{
    stage_sink(w, sink, 0, "max_attempts: 1");
    const char *rows = "INSERT INTO outbox (topic, key, payload) SELECT CASE WHEN i % 2 = 0 THEN "
                       "'@T.late' END, 'k' || i % 6, '1' FROM generate_series(1, 60) i";
    sql(w, rows);
    struct process *sidecar = start(w, "run");
    await(pending(w) == 30 && cause_has(w, expand(w, "@T.late")));
    sql(w, rows);
    await_within(HEALTHY_ROW_MS, pending(w) == 60);
    assert_int_equal(judge_far_end(w).waiting, 60);
    assert_true(logged(sidecar, expand(w, "@T.late")));
    far_end_add_topic(w->far_end, expand(w, "@T.late"), 0);
    judge_resends(w, sink);
    await(cause_has(w, NULL));
}

static struct process *run_with(struct world *w, const struct far_access *access, const char *cause)
{
    configure(w, text("table: outbox\nlayout: events\ntopic: '@T'\nmax_attempts: 1\n%s",
                      w->far_end->type->settings(access)));
    struct process *sidecar = start(w, "run");
    await(strcasestr(log_of(sidecar), cause));
    assert_int_equal(pending(w), 20);
    return sidecar;
}

/* The settings at hand name another authority, and `right` is as it should be. */
static void try_other_faults_of_tls(struct world *w, struct far_access right)
{
    const struct far_end_type *type = w->far_end->type;
    assert_has(output_of(command(w, 1, "check")), "TLS");
    struct far_access wrong = right;
    wrong.host = "localhost";
    stop(run_with(w, &wrong, "TLS"));
    wrong = right;
    wrong.key_file = w->far_end->certificate.key;
    stop(run_with(w, &wrong,
                  strcmp(type->sink, "rabbitmq") == 0 ? "with the key in" : "private key"));
    wrong.cert_file = NULL;
    stop(run_with(w, &wrong, strcmp(type->sink, "webhook") == 0 ? "403" : "certificate"));
    /* The system's authorities have not signed it either. */
    configure(w, text("table: outbox\nlayout: events\n%s",
                      replace_all(type->settings(&right), text("%s.ca_file", type->sink), "#")));
    assert_has(output_of(command(w, 1, "check")), "TLS");
}

CASE(verifies_tls_and_waits_for_the_right_password)
{
    stage_sink(w, sink, 0, "");
    struct far_end *end = w->far_end;
    if (end->type->demand_tls)
        end->type->demand_tls(end);
    bool is_kafka = strcmp(sink, "kafka") == 0;
    const char *password = text("%s/password", end->folder);
    const char *stranger = certificate_make(w->folder, "stranger").file;
    const char *failure = is_kafka ? "kafka: " : "TLS";
    insert(w, 20, 4);
    struct far_access access = {"127.0.0.1",
                                end->tls_port,
                                stranger,
                                password,
                                end->certificate.client_file,
                                end->certificate.client_key};
    stop(run_with(w, &access, failure));
    access.ca_file = end->certificate.file;
    if (!is_kafka) /* Its check takes long to give up, and its certificate has more names. */
        try_other_faults_of_tls(w, access);

    file_write(password, "wr0ng-s3cret");
    run_with(w, &access, strcmp(sink, "webhook") == 0 ? "401" : is_kafka ? "authenticat" : "login");
    assert_int_equal(far_end_collect(end), 0);
    file_write(password, "\xef\xbb\xbf" FAR_END_PASSWORD "\r\n");
    judge_resends(w, sink);
    command(w, 0, "check");
    for (size_t i = 0; i < w->process_count; i++)
        assert_lacks(text("%s%s", log_of(&w->processes[i]), output_of(&w->processes[i])), "s3cret");
}

/* Kafka has scenarios of its own for each format. */
CASE_BUT_KAFKA(carries_captured_changes_in_other_formats)
{
    open_far_end(w, sink, 0);
    struct far_end *end = w->far_end;
    bool is_amqp = strcmp(sink, "rabbitmq") == 0;
    sql(w, "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (7)");
    configure(w,
              text("table: outbox\ntopic: '@T'\nentity: {capture: orders, snapshot: initial}\n%s",
                   far_end_settings(end, end->port)));
    struct process *sidecar = start(w, "run --format cloudevents");
    await(far_end_collect(end) == 1 && pending(w) == 0);
    stop(sidecar);
    assert_string_equal(end->arrivals->value.data, "{\"id\":7}");
    assert_has(end->arrivals->headers,
               is_amqp ? "\ncloudevents_subject: 7\n" : "\nce-subject: 7\n");
    assert_has(end->arrivals->headers, "content-type: application/json\n");

    sql(w, "DELETE FROM orders");
    command(w, 0, "run --drain --format debezium");
    assert_int_equal(far_end_collect(end), 2); /* No tombstone follows. */
    assert_has(end->arrivals[1].value.data, "\"op\":\"d\"");

    sql(w, "INSERT INTO orders VALUES (8)");
    command(w, 0, "run --drain --encoding msgpack --compression gzip");
    assert_int_equal(far_end_collect(end), 3);
    assert_has(end->arrivals[2].headers, "\ncontent-encoding: gzip\n");
    assert_memory_equal(end->arrivals[2].value.data, "\x1f\x8b", 2);
}

CASE(is_paused_replayed_and_watched_like_any)
{
    static const char TRACE[] = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    stage_sink(w, sink, 0, "");
    int port = port_take();
    start(w, text("run --http 127.0.0.1:%d", port));
    sql(w, text("INSERT INTO outbox (key, payload, headers) VALUES ('k', '{\"a\": 1}', "
                "'{\"traceparent\": \"%s\", \"tracestate\": \"a=1,b=2\"}'), (NULL, NULL, NULL)",
                TRACE));
    await(pending(w) == 0);
    assert_has(far_end_find(w->far_end, 1)->headers, text("\ntraceparent: %s\n", TRACE));
    assert_has(far_end_find(w->far_end, 1)->headers, "\ntracestate: a=1,b=2\n");
    assert_int_equal(far_end_find(w->far_end, 2)->value.size, 0);
    await(strstr(http_get(port, "/metrics").body,
                 "pgcrier_published_total{table=\"public.outbox\"} 2"));
    assert_has(http_get(port, "/metrics").body, "pgcrier_broker_up 1");
    assert_has(http_get(port, "/readyz").body, text("\"%s\":\"up\"", sink));

    command(w, 0, "pause");
    insert(w, 8, 3);
    uv_sleep(300);
    assert_int_equal(pending(w), 8);
    command(w, 0, "resume");
    assert_int_equal(judge_arrived(w), 0);
    assert_has(output_of(command(w, 0, "replay --id 3-7")), "5 rows were sent again");
    assert_int_equal(judge_arrived(w), 5);
    if (strcmp(sink, "kafka") != 0)
        assert_has(log_of(command(w, 2, "verify")), "cannot be read back");
}
