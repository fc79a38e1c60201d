/* Poolers, TLS, logins and secrets. */
#include "scenarios/world.h"

#include <sys/stat.h>
#include <unistd.h>

#define DATABASE_PASSWORD "p4ss w0rd/@x"

static const char *start_pooler(struct world *w)
{
    int port = port_take();
    const char *path = text("%s/bouncer.ini", w->folder);
    file_write(path, text("[databases]\npostgres = host=127.0.0.1 port=%d "
                          "user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
                          "listen_port = %d\nunix_socket_dir =\nauth_type = any\npool_mode = "
                          "transaction\ndefault_pool_size = 2\n",
                          w->postgres.port, port));
    w->helper =
        process_start(AS_NOT_ROOT, text("%s/bouncer", w->folder), text("pgbouncer %s", path));
    await(port_is_open(port));
    const char *url = text("postgresql://postgres@127.0.0.1:%d/postgres", port);
    w->environment = text("%s PGCRIER_DATABASE_URL=%s", w->environment, url);
    return url;
}

static void assert_sessions_are_clean(const char *url)
{
    PGconn *sessions[2];
    for (int i = 0; i < 2; i++) {
        sessions[i] = db_connect(url);
        assert_string_equal(
            db_run(sessions[i],
                   "BEGIN; SELECT concat((SELECT string_agg(name, ' ') FROM pg_settings WHERE "
                   "source = 'session' AND name NOT IN ('application_name', 'client_encoding')), "
                   "(SELECT string_agg(c, ' ') FROM pg_listening_channels() c),(SELECT max(name) "
                   "FROM pg_prepared_statements), (SELECT max(locktype) FROM pg_locks WHERE "
                   "locktype = 'advisory' AND pid = pg_backend_pid()))"),
            "");
    }
    PQfinish(sessions[0]);
    PQfinish(sessions[1]);
}

SCENARIO(three_sidecars_work_through_a_transaction_pooler_and_leave_nothing_on_it)
{
    const char *url = start_pooler(w);
    sql(w,
        "ALTER DATABASE postgres SET default_transaction_isolation = serializable;"
        "CREATE TABLE outbox (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, payload json)");
    stage_events(w, "", "lease: 2s");
    sql(w, "ALTER DATABASE postgres RESET default_transaction_isolation");
    struct process *sidecars[] = {start(w, "run"), start(w, "run"),
                                  start(w, "run --delivery exactly-once")};
    struct writers *writers =
        writers_start((struct writing){w->postgres.url, 3, WRITE_EVENTS("outbox"), .keys = 20,
                                       .most_rows = 5, .pause_ms = 5, .erratic = true});
    sql(w, "INSERT INTO outbox (key, payload, headers) VALUES ('bad', '1', '1')");
    await(holds(w, "EXISTS (SELECT pgcrier.discard('outbox'))"));
    await(writers_commits(writers) > 200);
    for (size_t i = 0; i < COUNT_OF(sidecars); i++) {
        await(logged(sidecars[i], "leads to a pooler"));
        assert_lacks(log_of(sidecars[i]), "error database");
    }
    process_end(owner(w), SIGKILL);
    await(writers_commits(writers) > 400);
    assert_unharmed(writers_stop(writers));
    judge_delivered(w);
    assert_has(output_of(command(w, 0, "status --json")), "\"wake\":\"poll\"");
    assert_has(output_of(command(w, 0, "check")), "leads to a pooler");
    command(w, 1, "quarantine retry 1 --table nowhere");
    assert_sessions_are_clean(url);
}

SCENARIO(listen_url_goes_around_a_transaction_pooler)
{
    const char *url = start_pooler(w);
    stage_events(w, "", "poll_interval: 1h\nlease: 1h");
    const char *around = text("run --listen-url %s", w->postgres.url);
    struct process *sidecar = start(w, around);
    await_asleep(w);
    insert(w, 10, 2);
    await(pending(w) == 0);
    await(holds(w, "SELECT watched FROM pgcrier.lease"));
    process_end(sidecar, SIGKILL);
    sidecar = start(w, around);
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
    assert_lacks(log_of(sidecar), " warning ");
    assert_sessions_are_clean(url);
    assert_has(output_of(command(w, 1, text("check --listen-url %s", url))),
               "a test notification did not arrive");
}

/* Swaps a secret as Kubernetes does: the path is a link, and the link is replaced. */
static const char *put_secret(struct world *w, const char *secret)
{
    const char *path = text("%s/secret", w->folder);
    const char *file = text("%s-%lu", path, (unsigned long)uv_hrtime());
    file_write(file, text("%s\r\n", secret));
    assert_int_equal(symlink(file, text("%s.new", path)), 0);
    assert_int_equal(rename(text("%s.new", path), path), 0);
    return path;
}

SCENARIO(postgresql_is_reached_over_tls_with_scram_and_a_password_that_changes)
{
    stage_events(w, "", "log_level: debug");
    sql(w, "CREATE ROLE relay LOGIN SUPERUSER PASSWORD '" DATABASE_PASSWORD "'");
    file_write(
        text("%s/pg_hba.conf", w->postgres.folder),
        "host all postgres 127.0.0.1/32 trust\nhostssl all relay 127.0.0.1/32 scram-sha-256\n");
    world_reconfigure(w, text("ssl = on\nssl_cert_file = '%s'\nssl_key_file = '%s'",
                              w->broker->certificate, w->broker->key));
    const char *flags =
        text("--database-url 'host=127.0.0.1 port=%d dbname=postgres user=relay "
             "sslmode=verify-full sslrootcert=%s' "
             "--database-password-file %s",
             w->postgres.port, w->broker->certificate, put_secret(w, DATABASE_PASSWORD));
    assert_has(output_of(command(w, 0, text("check %s", flags))), "database TLS: TLSv1.");
    struct process *sidecar = start(w, text("run %s", flags));
    for (int i = 0; i < 20; i++)
        sql(w, text("INSERT INTO outbox (key, payload) VALUES ('k', %s)", noise(16000 + i * 777)));
    await(pending(w) == 0);

    sql(w, "ALTER ROLE relay PASSWORD 'r0tated'");
    sql(w, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'relay'");
    insert(w, 10, 2);
    await(logged(sidecar, "password authentication failed"));
    put_secret(w, "r0tated");
    assert_int_equal(judge_delivered(w), 0);
    assert_lacks(log_of(sidecar), "w0rd");
    assert_lacks(log_of(sidecar), "r0tated");
}

static const char *sasl(const struct world *w, const char *mechanism)
{
    return text("--brokers 127.0.0.1:%d -X security.protocol=SASL_SSL -X ssl.ca.location=%s -X "
                "sasl.mechanism=%s",
                w->broker->sasl_tls_port, w->broker->certificate, mechanism);
}

SCENARIO(kafka_is_reached_over_tls_only_with_a_trusted_certificate)
{
    stage_events(w, "", "");
    insert(w, 10, 2);
    const char *flags =
        text("--brokers 127.0.0.1:%d -X security.protocol=SSL", w->broker->tls_port);
    assert_has(output_of(command(w, 1, text("check %s", flags))), "certificate");
    command(w, 0, text("run --drain %s -X ssl.ca.location=%s", flags, w->broker->certificate));
    assert_int_equal(judge_delivered(w), 0);
}

static void log_in_after_failing(struct world *w, const char *flags, const char *wrong,
                                 const char *right)
{
    stage_events(w, "", "log_level: debug\nmax_attempts: 1\nretry_delay: 1ms");
    insert(w, 100, 5);
    struct process *sidecar =
        start(w, text("run %s %s -X debug=security", flags, put_secret(w, wrong)));
    await(count_of(log_of(sidecar), "giving the producer up") >= 4);
    assert_int_equal(pending(w), 100);
    assert_int_equal(count_of(log_of(sidecar), " warning "), 1);
    put_secret(w, right);
    assert_int_equal(judge_delivered(w), 0);
    assert_lacks(log_of(sidecar), wrong);
    assert_lacks(log_of(sidecar), right);
}

SCENARIO(a_wrong_plain_password_costs_no_attempt_and_the_right_one_is_picked_up)
{
    log_in_after_failing(w,
                         text("%s -X sasl.username=alice --kafka-password-file", sasl(w, "PLAIN")),
                         "wr0ng-secret", BROKER_PASSWORD);
}

SCENARIO(an_oauthbearer_token_comes_from_a_file)
{
    /* Unsigned tokens for subject dave: one that expired in 2001, and one that does in 2100. */
    log_in_after_failing(w, text("%s --kafka-token-file", sasl(w, "OAUTHBEARER")),
                         "eyJhbGciOiJub25lIn0.eyJzdWIiOiJkYXZlIiwiZXhwIjoxMDAwMDAwMDAwfQ.",
                         "eyJhbGciOiJub25lIn0.eyJzdWIiOiJkYXZlIiwiZXhwIjo0MTAyNDQ0ODAwfQ.");
}

SCENARIO(scram_works_or_else_the_age_of_librdkafka_is_named)
{
    stage_events(w, "", "");
    insert(w, 10, 2);
    const char *flags = text("%s -X sasl.username=carol -X sasl.password=" BROKER_PASSWORD,
                             sasl(w, "SCRAM-SHA-256"));
    struct process *sidecar = start(w, text("run %s", flags));
    if (rd_kafka_version() >= 0x020601ff) {
        assert_int_equal(judge_delivered(w), 0);
        return;
    }
    await(logged(sidecar, "cannot log in to Kafka 4 with SCRAM"));
    assert_has(output_of(command(w, 1, text("check %s", flags))), "use librdkafka 2.6.1 or later");
}

SCENARIO(no_password_or_payload_shows_anywhere)
{
    stage_events(w, "", "log_level: debug\nlog_format: json");
    sql(w, text("INSERT INTO outbox (key, payload, headers) VALUES ('a', "
                "json_build_array('MARKER', %s), NULL), ('b', '\"MARKER\"', '\"MARKER\"')",
                noise(2000000)));
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(strstr(http_get(port, "/").body, "bad_") ||
          strstr(http_get(port, "/").body, "JSON object"));
    const char *seen = text("%s%s%s", http_get(port, "/").body, http_get(port, "/metrics").body,
                            sql(w, "SELECT json_agg(f) FROM pgcrier.failure f"));
    stop(sidecar);
    command(w, 0, "status");
    command(w, 0, "status --key a");
    command(w, 0, "quarantine list --json");
    command(w, 1,
            text("check --database-url postgresql://nobody:MARKER@127.0.0.1:%d/x %s -X "
                 "sasl.username=alice -X sasl.password=MARKER",
                 w->postgres.port, sasl(w, "PLAIN")));
    static const char *const MISTAKES[] = {"--database-url postgresql://app:x@MARKER@127.0.0.1/x",
                                           "--database-url postgresql://app:MARKER/x@127.0.0.1/x",
                                           "--database-url postgresql://app:MARKER%zz@127.0.0.1/x",
                                           "--database-url 'password=x MARKER'",
                                           "postgresql://app:MARKER@127.0.0.1/x",
                                           "--databse-url postgresql://app:MARKER@127.0.0.1/x",
                                           "-X sasl.pasword=MARKER",
                                           "-X MARKER",
                                           "--password=MARKER"};
    for (size_t i = 0; i < COUNT_OF(MISTAKES); i++)
        command(w, 2, text("run %s", MISTAKES[i]));
    for (size_t i = 0; i < w->process_count; i++)
        seen = text("%s%s%s", seen, log_of(&w->processes[i]), output_of(&w->processes[i]));
    assert_lacks(seen, "MARKER");
}

SCENARIO(a_port_without_an_address_is_served_over_ipv4_and_ipv6)
{
    int port = port_take();
    stage_events(w, "", "");
    start(w, text("run --http :%d", port));
    await(http_get(port, "/healthz").status == 200);
    const struct sockaddr_in6 loopback = {
        .sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port), .sin6_addr = in6addr_loopback};
    int client = socket(AF_INET6, SOCK_STREAM, 0);
    require(client >= 0, "this test needs IPv6 on loopback");
    assert_int_equal(connect(client, (const struct sockaddr *)&loopback, sizeof loopback), 0);
    close(client);
}
