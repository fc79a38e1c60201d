/* Passwords and tokens that a command prints, and brokers that refuse how pgcrier produces. */
#include "scenarios/world.h"

#include <librdkafka/rdkafka_mock.h>

/* It notes each run, prints the secret on both streams, and hangs while there is a file `hang`. */
static const char *script(struct world *w, const char *making)
{
    const char *path = text("%s/login.sh", w->folder);
    file_write(path, text("cd %s; echo >>runs; [ ! -e hang ] || sleep 100\nsecret=$(%s)\n"
                          "echo \"$secret\"; echo \"$secret\" >&2",
                          w->folder, making));
    return text("sh %s", path);
}

static size_t runs(const struct world *w)
{
    return strlen(file_read(text("%s/runs", w->folder)));
}

static void set_password(struct world *w, const char *password)
{
    sql(w, text("ALTER ROLE relay PASSWORD '%s'", password));
    file_write(text("%s/password", w->folder), password);
}

SCENARIO(every_database_connection_gets_its_password_from_the_command)
{
    const char *url = text("postgresql://relay@127.0.0.1:%d/postgres", w->postgres.port);
    stage_events(w, "", "log_level: debug\nlogin_command_timeout: 2s");
    sql(w, "CREATE ROLE relay LOGIN SUPERUSER");
    set_password(w, "f1rst-w0rd");
    file_write(text("%s/pg_hba.conf", w->postgres.folder),
               "host all postgres 127.0.0.1/32 trust\nhost all relay 127.0.0.1/32 scram-sha-256\n");
    world_reconfigure(w, "");
    const char *flags = text("--database-url %s --listen-url %s --database-password-command '%s'",
                             url, url, script(w, "cat password"));
    assert_has(output_of(command(w, 0, text("check %s", flags))), "a notification arrived");
    assert_int_equal(runs(w), 1);
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d %s", port, flags));
    await_asleep(w);

    file_write(text("%s/hang", w->folder), "");
    set_password(w, "sec0nd-w0rd");
    sql(w, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'relay'");
    insert(w, 10, 2);
    await(logged(sidecar, "database_password_command has failed: it did not end within 2000 ms"));
    assert_int_equal(http_get(port, "/healthz").status, 200);
    assert_int_equal(remove(text("%s/hang", w->folder)), 0);
    assert_int_equal(judge_delivered(w), 0);
    await(count_of(log_of(sidecar), "listening") >= 2);
    assert_lacks(log_of(sidecar), "w0rd");
    assert_has(log_of(command(w, 2, text("run %s --database-password-file x", flags))), "keep one");
}

#define JWT_HEADER "eyJhbGciOiJub25lIn0"
#define OAUTH "-X security.protocol=SASL_PLAINTEXT -X sasl.mechanism=OAUTHBEARER"

static const char *oauth(const struct world *w)
{
    return text("--brokers 127.0.0.1:%d " OAUTH, w->broker->sasl_port);
}

SCENARIO(a_kafka_token_is_renewed_by_its_command_before_it_expires)
{
    create_topic(w, "@T", 1, "");
    configure(w, "outboxes: [{table: outbox, layout: events, topic: '@T', max_attempts: 1}]\n"
                 "inboxes: [{table: inbox, topics: ['@T']}]\nlog_level: debug");
    command(w, 0, "migrate");
    const char *making = script(w, "printf " JWT_HEADER
                                   ".%s. $(printf '{\"sub\":\"dave\",\"exp\":%d}' $(($(date +%s) + "
                                   "$(cat life))) | basenc --base64url -w0 | tr -d =)");
    file_write(text("%s/life", w->folder), "-100");
    insert(w, 10, 2);
    struct process *sidecar = start(w, text("run %s --kafka-token-command '%s'", oauth(w), making));
    await(logged(sidecar, "invalid_token"));
    file_write(text("%s/life", w->folder), "5");
    await(number(w, "SELECT count(*) FROM inbox") == 10);

    /* A refusal can set off a run too, so there must be more runs than those. */
    size_t refusals = count_of(log_of(sidecar), "invalid_token");
    size_t before = runs(w);
    await(runs(w) + refusals >= before + 2 + count_of(log_of(sidecar), "invalid_token"));
    insert(w, 10, 2);
    await(number(w, "SELECT count(*) FROM inbox") == 20);
    assert_lacks(log_of(sidecar), JWT_HEADER);
    file_write(text("%s/life", w->folder), "600");
    command(w, 0, text("verify --table outbox %s --kafka-token-command '%s'", oauth(w), making));
}

SCENARIO(sasl_extensions_go_with_the_token_and_a_failing_command_is_named)
{
    stage_events(w, "", "");
    const char *token =
        "--kafka-token-command 'echo " JWT_HEADER ".eyJzdWIiOiJkYXZlIiwiZXhwIjo0MTAyNDQ0ODAwfQ.'";
    const char *extensions = "-X sasl.oauthbearer.extensions=logicalCluster=lkc-1,pool=p";
    struct proxy *proxy = w->proxies[w->proxy_count++] =
        proxy_start(port_take(), w->broker->sasl_port);
    proxy_trap(proxy, "\1logicalCluster=lkc-1\1pool=p\1", PROXY_PASS);
    command(
        w, 0,
        text("check %s --brokers 127.0.0.1:%d %s %s", OAUTH, proxy_port(proxy), token, extensions));
    assert_true(proxy_has_sprung(proxy));
    assert_has(output_of(command(w, 1, text("check %s --kafka-token-command 'exit 7'", oauth(w)))),
               "kafka_token_command has failed: it exited with status 7");
    assert_has(log_of(command(w, 2, text("check %s", token))), "needs -X sasl.mechanism");
    assert_has(log_of(command(w, 2, text("check %s %s", oauth(w), extensions))), "needs a token");
    assert_has(log_of(command(w, 2, "check -X sasl.oauthbearer.extensions=auth=x")), "is not auth");
}

enum { PRODUCE = 0, INIT_PRODUCER_ID = 22 };

/* The mock answers every such request with that error, or with none has no such request. */
static void expect_fix(struct world *w, int16_t request, rd_kafka_resp_err_t code, const char *fix)
{
    rd_kafka_t *host = client_new(RD_KAFKA_PRODUCER, "", "");
    rd_kafka_mock_cluster_t *mock = rd_kafka_mock_cluster_new(host, 1);
    rd_kafka_mock_topic_create(mock, w->topic, 1, 1);
    for (int i = 0; code && i < 1000; i++)
        rd_kafka_mock_push_request_errors(mock, request, 1, code);
    if (!code)
        rd_kafka_mock_set_apiversion(mock, request, -1, -1);
    struct process *sidecar =
        start(w, text("run --brokers %s", rd_kafka_mock_cluster_bootstraps(mock)));
    await(logged(sidecar, fix));
    stop(sidecar);
    assert_int_equal(pending(w), 5);
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.failure"), 0);
    rd_kafka_mock_cluster_destroy(mock);
    rd_kafka_destroy(host);
}

SCENARIO(a_broker_that_refuses_compression_or_idempotence_is_answered_with_the_fix)
{
    stage_events(w, "", "max_attempts: 1");
    insert(w, 5, 2);
    expect_fix(w, PRODUCE, RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE, "compression.type=none");
    expect_fix(w, PRODUCE, RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT,
               "compression.type=none");
    expect_fix(w, INIT_PRODUCER_ID, RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED,
               "IdempotentWrite");
    expect_fix(w, INIT_PRODUCER_ID, RD_KAFKA_RESP_ERR_NO_ERROR, "has no idempotent producer");
}
