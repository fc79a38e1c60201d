/* What a failing message costs, and what is stored about its failure. */
#include "runtime/redact.h"
#include "scenarios/world.h"

#include <pgcrier_inbox.h>

static void stage_messages(struct world *w, const char *settings, int count)
{
    configure(w, text("inboxes: [{table: inbox, topics: [none], %s}]", settings));
    command(w, 0, "migrate");
    sql(w, text("INSERT INTO inbox (source, idempotency_key, aggregate_id, payload) "
                "SELECT 's', n, 'a', to_jsonb(n) FROM generate_series(1, %d) n",
                count));
}

static const char *on_next(struct world *w, const char *function, const char *arguments)
{
    return sql(w, text("CREATE TEMP TABLE held ON COMMIT DROP AS SELECT * FROM "
                       "pgcrier.inbox_claim('inbox', 1);"
                       "SELECT pgcrier.inbox_%s('inbox', id, claim_token, %s) FROM held",
                       function, arguments));
}

static const char *states(struct world *w)
{
    return sql(w, "SELECT string_agg(state || attempt, ' ' ORDER BY sequence) FROM inbox");
}

SCENARIO(a_retry_with_a_delay_counts_and_a_postponement_does_not)
{
    stage_messages(w, "max_attempts: 3", 2);
    assert_string_equal(on_next(w, "retry", "'no', '0s'"), "pending");
    assert_string_equal(on_next(w, "retry", "'no', '-1h'"), "pending");
    assert_string_equal(on_next(w, "retry", "'no', '1h'"), "dead");
    for (int i = 0; i < 5; i++)
        assert_string_equal(on_next(w, "postpone", "'0s'"), "t");
    assert_string_equal(on_next(w, "postpone", "'1h'"), "t");
    assert_null(on_next(w, "postpone", "'1h'"));
    assert_string_equal(states(w), "dead3 pending0");
}

static enum pgcrier_outcome dawdle(PGconn *db, const struct pgcrier_message *message, void *data)
{
    (void)db;
    if (++*(_Atomic int *)data <= 5)
        return pgcrier_message_postpone(message, 1);
    pgcrier_message_explain(message, "refused: api_key=hunter2");
    return PGCRIER_RETRY;
}

static int64_t at_once(const struct pgcrier_message *message, const char *error, void *data)
{
    (void)message;
    (void)error;
    (void)data;
    return 0;
}

SCENARIO(a_workers_retry_policy_cannot_outlast_max_attempts)
{
    stage_messages(w, "max_attempts: 3", 1);
    _Atomic int calls = 0;
    char error[256];
    struct pgcrier_worker *worker =
        pgcrier_worker_start(&(struct pgcrier_worker_options){.database_url = w->postgres.url,
                                                              .inbox = "inbox",
                                                              .handler = dawdle,
                                                              .retry_policy = at_once,
                                                              .data = (void *)&calls},
                             error, sizeof error);
    require(worker, "%s", error);
    await(strcmp(states(w), "dead3") == 0 || calls > 20);
    assert_true(pgcrier_worker_stop(worker));
    assert_int_equal(calls, 5 + 3);
    assert_string_equal(sql(w, "SELECT last_error FROM inbox"), "refused: api_key=***");
}

SCENARIO(stored_errors_and_logs_are_redacted_by_the_same_rules)
{
    static const char *const CASES[][2] = {
        {"password=x1 port=5", "password=*** port=5"},
        {"PGPASSWORD = 'x1 ''x2' user=me", "PGPASSWORD = *** user=me"},
        {"sent Bearer x1.y-z_ twice", "sent Bearer *** twice"},
        {"GET /a?api_key=x1&b=2&access_token=x2", "GET /a?api_key=***&b=2&access_token=***"},
        {"Basic dXNlcjpwYXNz or sk_live_abcdefgh", "Basic *** or ***"},
        {"pwd: x1", "pwd: ***"},
        {"{\"secret\":\"x1 \\\" x2\",\"n\":1}", "{\"secret\":***,\"n\":1}"},
        {"body {\\\"clientSecret\\\": \\\"x1 x2\\\"}", "body {\\\"clientSecret\\\": ***}"},
        {"{'X-Api-Key' => 'x1'}", "{'X-Api-Key' => ***}"},
        {"\"tokens\": [\"x1\", \"x2\"]", "\"tokens\": ***]"},
        {"Authorization: Basic eDE6eDI\nHost: h", "Authorization: ***\nHost: h"},
        {"Set-Cookie: a=x1; b=x2", "Set-Cookie: ***"},
        {"amqp://me:x1@x2@host/v and redis://:x3@h", "amqp://me:***@host/v and redis://:***@h"},
        {"AWS_SECRET_ACCESS_KEY=x1/x2 DB_PASS=x3", "AWS_SECRET_ACCESS_KEY=*** DB_PASS=***"},
        {"ALTER ROLE r PASSWORD 'x1 x2' failed", "ALTER ROLE r PASSWORD *** failed"},
        {"tool --token x1 -v", "tool --token *** -v"},
        {"<Password>x1</Password>", "<Password>***</Password>"},
        {"bad eyJhbGciOi.eyJzdWIi.c2ln here", "bad *** here"},
        {"-----BEGIN RSA PRIVATE KEY-----\nx1\n", "-----BEGIN RSA PRIVATE KEY-----***"},
        {"password=\"x1 cut short", "password=***"},
        {"password authentication failed; bypass: on; key=7; OAUTHBEARER at http://h:80/", NULL},
    };
    stage_messages(w, "max_attempts: 100", 1);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *expected = CASES[i][1] ? CASES[i][1] : CASES[i][0];
        struct buffer out = {0};
        on_next(w, "retry", text("$e$%s$e$, '0s'", CASES[i][0]));
        assert_string_equal(sql(w, "SELECT last_error FROM inbox"), expected);
        redact(&out, CASES[i][0], &(struct list){0});
        assert_string_equal(buffer_text(&out), expected);
        buffer_free(&out);
    }
    on_next(w, "dead", "repeat('.', 1985) || 'a://me:hunter2hunter2@host'");
    assert_lacks(sql(w, "SELECT last_error FROM inbox"), "hunter");
}

SCENARIO(a_stored_message_that_cannot_be_written_out_blocks_no_other)
{
    stage_messages(w, "", 0);
    sql(w, "INSERT INTO inbox (source, idempotency_key, payload) SELECT 's', n, "
           "('[' || repeat(number || ',', times) || '1]')::jsonb FROM (VALUES (1, '1e131071', "
           "10000), (2, '0e-16383', 70000), (3, '1e131071', 1)) v(n, number, times)");
    assert_string_equal(sql(w, "SELECT string_agg(idempotency_key || ':' || length(payload::text), "
                               "' ') FROM pgcrier.inbox_claim('inbox')"),
                        "3:131077");
    assert_string_equal(states(w), "dead1 dead1 processing0");
}

SCENARIO(kafka_settings_that_could_skip_or_invent_records_are_refused)
{
    static const char *const REFUSED[] = {
        "auto.offset.reset=latest",         "topic.auto.offset.reset=earliest",
        "isolation.level=read_uncommitted", "enable.partition.eof=false",
        "enable.auto.commit=true",          "api.version.request=false"};
    configure(w, "inboxes: [{table: inbox, topics: [none]}]");
    for (size_t i = 0; i < COUNT_OF(REFUSED); i++)
        assert_has(log_of(command(w, 2, text("migrate -X %s", REFUSED[i]))), "is refused");
    command(w, 0, "migrate -X isolation.level=read_committed");
}
