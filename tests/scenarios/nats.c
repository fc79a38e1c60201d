/* What only NATS does. */
#include "scenarios/sinking.h"
#include "support/nats_operator.h"
#include "support/nats_server.h"

static void claim_success(natsConnection *connection, natsSubscription *subscription,
                          natsMsg *request, void *data)
{
    (void)subscription;
    (void)data;
    natsConnection_PublishString(connection, natsMsg_GetReply(request), "{\"ok\": true}");
    natsMsg_Destroy(request);
}

SCENARIO(only_a_stream_of_nats_can_acknowledge)
{
    stage_sink(w, "nats", 0, "nats.timeout: 300ms\nmax_attempts: 1");
    natsConnection *bystander = nats_server_connect(w->far_end);
    natsSubscription *subscription;
    nats_check(natsConnection_Subscribe(&subscription, bystander, "plain", claim_success, NULL));
    nats_check(natsConnection_Flush(bystander));
    sql(w, "INSERT INTO outbox (topic, key, headers) VALUES ('plain', 'k', NULL), ('is" NATS_DENIED
           "', 'k', NULL), (NULL, 'k', '{\"Nats-Msg-Id\": \"x\", \"nats-rollup\": \"all\"}'), "
           "('$JS.API.STREAM.DELETE.s0', 'k', NULL), ('a b', 'k', NULL), ('a.*', 'k', NULL)");
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "topic plain: NATS has not acknowledged") &&
          logged(sidecar, "topic is" NATS_DENIED ": NATS does not permit") && pending(w) == 5);
    assert_string_equal(
        sql(w, "SELECT string_agg(row_id || tag, ' ' ORDER BY row_id) FROM pgcrier.failure"),
        "4bad_topic 5bad_topic 6bad_topic");
    const char *headers = far_end_find(w->far_end, 3)->headers;
    assert_has(headers,
               text("\nnats-msg-id: %s\n", sql(w, "SELECT event_id FROM truth WHERE id = 3")));
    assert_has(headers, "\npgcrier-nats-rollup: all\n");
    assert_has(output_of(command(w, 1, "check")), "subject plain: no JetStream stream");
    natsSubscription_Destroy(subscription);
    natsConnection_Destroy(bystander);
}

/* The letter must not make the stream take the event for a resend. */
SCENARIO(a_dead_letter_in_nats_has_an_id_of_its_own)
{
    stage_sink(w, "nats", 0, "dead_letter_topic: '@T'");
    sql(w, "INSERT INTO outbox (key, payload, headers) VALUES ('k', '1', '[]')");
    start(w, "run");
    await(far_end_collect(w->far_end) == 1);
    sql(w, "UPDATE outbox SET headers = NULL");
    command(w, 0, "quarantine retry 1");
    judge_arrived(w);
}

SCENARIO(no_text_of_a_row_keeps_nats_from_dropping_a_resend)
{
    stage_sink(w, "nats", 0, "progress: column");
    sql(w, "INSERT INTO outbox (key, headers) SELECT 'k', json_build_object(name, value) FROM "
           "generate_series(1, 40) i, LATERAL (VALUES ('Nats-Msg-Id', 'a'), "
           "(i || '-Nats-Msg-Id', 'b'), ('h' || i, 'Nats-Msg-Id: c')) h (name, value)");
    command(w, 0, "run --drain");
    sql(w, "UPDATE outbox SET published = false");
    command(w, 0, "run --drain");
    assert_int_equal(judge_arrived(w), 0);
    assert_has(far_end_find(w->far_end, 3)->headers, "\nh1: Nats%2DMsg-Id: c\n");
}

/* The server would close the connection for it, and so hold up every key. */
SCENARIO(an_event_that_only_its_headers_take_beyond_the_max_payload_of_nats_is_refused)
{
    stage_sink(w, "nats", 0, "payload_type: text\nmax_attempts: 1");
    sql(w, text("INSERT INTO outbox (key, payload) VALUES ('big', repeat('x', %d))",
                NATS_MAX_MESSAGE - 10));
    insert(w, 10, 2);
    command(w, 1, "run --drain");
    assert_has(sql(w, "SELECT error FROM pgcrier.failure"), "max_payload");
    assert_int_equal(judge_far_end(w).waiting, 1);
}

SCENARIO(check_warns_of_a_stream_of_nats_that_can_drop_events)
{
    static const char *const STREAMS[][2] = {
        {"\"max_msgs\": 9", "drops its oldest messages"},
        {"\"max_bytes\": 90000", "drops its oldest messages"},
        {"\"storage\": \"memory\"", "keeps its messages in memory"},
        {"\"max_msgs\": 9, \"discard\": \"new\"", "takes it\n"},
        {"\"max_msgs\": -1", "takes it\n"}};
    stage_sink(w, "nats", 0, "");
    natsConnection *admin = nats_server_connect(w->far_end);
    for (size_t i = 0; i < COUNT_OF(STREAMS); i++) {
        natsMsg *answer;
        nats_check(natsConnection_RequestString(
            &answer, admin, text("$JS.API.STREAM.CREATE.t%zu", i),
            text("{\"name\": \"t%zu\", %s}", i, STREAMS[i][0]), PATIENCE_MS));
        natsMsg_Destroy(answer);
        assert_has(output_of(command(w, 0, text("check --topic t%zu", i))),
                   text("stream t%zu %s", i, STREAMS[i][1]));
    }
    natsConnection_Destroy(admin);
}

/* The login's file is `login` in the scenario's folder. */
static void stage_login(struct world *w, const struct nats_door *door, const char *setting)
{
    w->far_end = far_nats_behind(w->folder, door);
    far_end_add_topic(w->far_end, w->topic, 0);
    w->environment = text("PGCRIER_DATABASE_URL=%s", w->postgres.url);
    configure(w, text("table: outbox\nlayout: events\ntopic: '@T'\nmax_attempts: 1\nlog_level: "
                      "debug\nsink: nats\nnats: {url: 'nats://127.0.0.1:%d', %s: %s/login}",
                      w->far_end->port, setting, w->folder));
    command(w, 0, "migrate");
    checker_watch(w->db, "outbox", w->topic, false);
    insert(w, 10, 2);
}

static void expect_refusal(struct world *w, const char *login, const char *cause)
{
    file_write(text("%s/login", w->folder), login);
    assert_has(output_of(command(w, 1, "check")), cause);
}

/* A sidecar that has been refused gets through once the file is mended, as Windows would save it.
 */
static void expect_recovery(struct world *w, const char *login, const char *secret)
{
    struct process *sidecar = start(w, "run");
    await(logged(sidecar, "NATS has refused the login"));
    assert_int_equal(pending(w), 10);
    file_write(text("%s/login", w->folder),
               text("\xef\xbb\xbf%s\r\n", replace_all(login, "\n", "\r\n")));
    judge_arrived(w);
    assert_no_failure(w);
    for (size_t i = 0; i < w->process_count; i++)
        assert_lacks(text("%s%s", log_of(&w->processes[i]), output_of(&w->processes[i])), secret);
}

SCENARIO(a_credentials_file_logs_in_to_nats)
{
    struct nats_operator trusted = nats_operator_make();
    struct nats_door door = {trusted.settings, text("%s/admin.creds", w->folder)};
    file_write(door.credentials_file, trusted.credentials);
    stage_login(w, &door, "credentials_file");
    assert_has(output_of(command(w, 1, "check")), "/login (No such file");
    expect_refusal(w, trusted.seed, "holds no user's JWT");
    expect_refusal(w, replace_all(trusted.credentials, trusted.seed, ""), "holds no user's seed");
    expect_refusal(w, replace_all(trusted.credentials, trusted.seed + 50, "AAAAAAAA"),
                   "the seed in nats.credentials_file is damaged");
    expect_refusal(w, nats_operator_make().credentials, "NATS has refused the login");
    expect_recovery(w, trusted.credentials, trusted.seed);
}

SCENARIO(a_token_logs_in_to_nats)
{
    stage_login(w,
                &(struct nats_door){"authorization {timeout: 10, token: 'r1ght-s3cret'}\n",
                                    .token = "r1ght-s3cret"},
                "token_file");
    expect_refusal(w, "wr0ng-s3cret", "NATS has refused the login");
    expect_recovery(w, "r1ght-s3cret", "s3cret");
}
