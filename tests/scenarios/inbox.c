/* From a topic into an inbox table, and the pull contract on it. */
#include "runtime/codec.h"
#include "scenarios/world.h"
#include "support/web.h"

#include <signal.h>

#define COUNT "SELECT count(*) FROM inbox"

static void stage_inbox(struct world *w, const char *settings)
{
    create_topic(w, "@T", 3, "");
    configure(w, text("inboxes:\n  - {table: inbox, source: s, topics: ['@T'], %s}", settings));
    command(w, 0, "migrate");
}

static void receive(struct world *w, const char *aggregates)
{
    sql(w, text("INSERT INTO inbox (source, idempotency_key, aggregate_id, payload) "
                "SELECT 's', n, a, to_jsonb(n) FROM string_to_table('%s', ' ', '-') WITH "
                "ORDINALITY AS t(a, n)",
                aggregates));
}

/* The payloads of what is claimed. The claims are kept in table `held`. */
static const char *claim(struct world *w, const char *arguments)
{
    return sql(
        w, text("DROP TABLE IF EXISTS held; CREATE TABLE held AS SELECT * FROM "
                "pgcrier.inbox_claim('inbox'%s);"
                "SELECT coalesce(string_agg(payload::text, ' ' ORDER BY payload), '') FROM held",
                arguments));
}

SCENARIO(an_inbox_takes_each_event_once_through_resends_and_kills)
{
    create_topic(w, "@T", 3, "");
    configure(w, "outboxes: [{table: outbox, layout: events, topic: '@T', compression: "
                 "gzip}]\ninboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "migrate");
    insert(w, 30000, 50);
    command(w, 0, "run --drain --table outbox");
    command(w, 0, "replay --id 1-5000");
    for (int64_t before = 0, round = 0; round < 2; round++, before = number(w, COUNT)) {
        struct process *sidecar = start(w, "run --table inbox");
        await(number(w, COUNT) > before || before == 30000);
        process_end(sidecar, SIGKILL);
    }
    struct process *drain = command(w, 0, "run --drain");
    assert_lacks(log_of(drain), "migration");
    assert_int_equal(number(w, "SELECT sum(next_offset) FROM inbox_offsets"), 35000);
    assert_int_equal(number(w, COUNT), 30000);
    assert_int_equal(number(w, "SELECT count(*) FROM inbox i JOIN outbox o ON idempotency_key = "
                               "event_id::text AND aggregate_id = key AND i.payload = "
                               "o.payload::jsonb AND NOT i.headers ? 'content-encoding'"),
                     30000);
    assert_false(holds(
        w, "SELECT bool_or(n < before) FROM (SELECT (payload -> 'n')::int n, lag((payload -> "
           "'n')::int) OVER (PARTITION BY aggregate_id ORDER BY sequence) before FROM inbox) x"));
}

SCENARIO(an_inbox_keeps_any_record_with_its_bytes)
{
    stage_inbox(w, "idempotency_header: message-id, max_size: 1000, columns: {payload: Body, "
                   "state: '\"A {b}\"'}");
    struct compressor gzip = {.kind = COMPRESSION_GZIP};
    struct buffer bomb = {0};
    compressor_run(&gzip, slice_of(text("\"%5000s\"", "")), &bomb);
    compressor_free(&gzip);
    rd_kafka_t *producer = client_new(RD_KAFKA_PRODUCER, w->brokers, "");
    topic_produce(producer, w->topic, "a", slice_of("{\"n\": 9007199254740993}"),
                  "message-id=1 event_id=x event_type=Paid");
    topic_produce(producer, w->topic, "a", slice_of("2"), "message-id=1");
    topic_produce(producer, w->topic, "a", (struct slice){"\xff\0", 2}, "odd=\xfe");
    topic_produce(producer, w->topic, "a", (struct slice){0}, "");
    topic_produce(producer, w->topic, "a", slice_of("\"\\u0000\""), "");
    topic_produce(producer, w->topic, "a", buffer_slice(&bomb), "content-encoding=gzip");
    topic_produce(producer, w->topic, "a", slice_of("7"),
                  text("message-id=%s", replace_all(text("%9000s", ""), " ", "x")));
    rd_kafka_flush(producer, PATIENCE_MS);
    rd_kafka_destroy(producer);
    buffer_free(&bomb);
    command(w, 0, "run --drain");
    assert_string_equal(sql(w, "SELECT string_agg(concat_ws(' ', payload_kind, body, event_type, "
                               "substr(raw, 1, 2)), '|' ORDER BY sequence) FROM inbox"),
                        "json {\"n\": 9007199254740993} Paid|bytes null \\xff00|tombstone "
                        "null|bytes null \\x225c|bytes null \\x1f8b|json 7");
    assert_true(holds(w, "SELECT idempotency_key ~ '^@T:\\d:2$' AND headers ->> 'odd' = "
                         "'base64:/g==' FROM inbox WHERE length(raw) = 2"));
    assert_string_equal(claim(w, ""), "{\"n\": 9007199254740993}");
    assert_lacks(log_of(command(w, 0, "migrate")), "done");
}

SCENARIO(an_aggregate_waits_through_retries_and_a_lost_lease_rolls_back)
{
    stage_inbox(w, "max_attempts: 3");
    receive(w, "a a b - -");
    assert_string_equal(claim(w, ""), "1 3 4 5");
    sql(w,
        "SELECT pgcrier.inbox_complete('inbox', id, claim_token) FROM held WHERE payload <> '1'");
    assert_string_equal(sql(w, "SELECT pgcrier.inbox_retry('inbox', id, claim_token, 'no', '1h') "
                               "FROM held WHERE payload = '1'"),
                        "pending");
    assert_string_equal(claim(w, ""), "");
    sql(w, "UPDATE inbox SET scheduled_at = now() WHERE payload = '1'");
    assert_string_equal(claim(w, ", 10, '1h'"), "1");
    assert_true(holds(w, "SELECT pgcrier.inbox_renew('inbox', id, claim_token, '0s') FROM held"));
    assert_false(holds(w, "SELECT pgcrier.inbox_renew('inbox', id, claim_token) FROM held"));
    PGresult *late = PQexec(w->db, "CREATE TABLE effect (); SELECT pgcrier.inbox_complete('inbox', "
                                   "id, claim_token) FROM held");
    assert_string_equal(PQresultErrorField(late, PG_DIAG_SQLSTATE), "CR001");
    PQclear(late);
    assert_true(holds(w, "to_regclass('effect') IS NULL"));

    /* It kills its worker once more, and is dead. */
    assert_string_equal(claim(w, ", 10, '0s'"), "1");
    assert_string_equal(claim(w, ""), "2");
    assert_has(output_of(command(w, 0, "inbox list")), "its lease ended");
    assert_has(output_of(command(w, 0, "status --json")),
               "\"pending\":0,\"processing\":1,\"dead\":1");
    command(w, 0, "inbox retry --all");
    assert_int_equal(number(w, "SELECT count(*) FROM pgcrier.inbox_claim('inbox')"), 0);
    assert_true(holds(w, "SELECT pgcrier.inbox_dead('inbox', id, claim_token, 'never') FROM held"));
    assert_string_equal(claim(w, ""), "1");
}

SCENARIO(a_crowded_aggregate_does_not_hide_the_others)
{
    stage_inbox(w, "");
    receive(w, text("%sb c -", replace_all(text("%5000s", ""), " ", "a ")));
    assert_string_equal(claim(w, ""), "1 5001 5002 5003");
}

SCENARIO(inbox_retention_is_announced_and_spares_unfinished_messages)
{
    stage_inbox(w, "retention: 1h");
    receive(w, "a b c d");
    sql(w, "UPDATE inbox SET state = (ARRAY['processed', 'processed', 'dead', "
           "'pending'])[payload::int], processed_at = now() - CASE payload WHEN '2' THEN '0' ELSE "
           "interval '2h' END");
    int port = port_take();
    struct process *sidecar = start(w, text("run --http 127.0.0.1:%d", port));
    await(strstr(http_get(port, "/metrics").body,
                 "pgcrier_inbox_messages{table=\"public.inbox\",source=\"s\",state=\"dead\"} 1"));
    await(number(w, COUNT) == 3);
    assert_true(logged(sidecar, "takes a resend of it for new, after 1h"));
    assert_int_equal(http_get(port, "/readyz").status, 200);
    assert_has(http_get(port, "/").body, "public.inbox from s");
    assert_has(output_of(command(w, 0, "check")), "the role may use public.inbox from s");
    assert_false(holds(w, "EXISTS (SELECT FROM inbox WHERE payload = '1')"));
}

SCENARIO(retention_in_a_partitioned_inbox_takes_no_message_of_another_partition)
{
    stage_inbox(w, "retention: 1h");
    sql(w,
        "ALTER TABLE inbox RENAME TO model; CREATE TABLE inbox (LIKE model INCLUDING DEFAULTS "
        "INCLUDING IDENTITY) PARTITION BY LIST (source); DROP TABLE model; CREATE TABLE inbox_s "
        "PARTITION OF inbox FOR VALUES IN ('s'); CREATE TABLE inbox_t PARTITION OF inbox DEFAULT");
    command(w, 0, "migrate");
    sql(w, "INSERT INTO inbox (source, idempotency_key, payload, state, processed_at) VALUES ('s', "
           "1, '1', 'processed', now() - interval '2h'), ('t', 1, '1', 'pending', NULL)");
    start(w, "run");
    await(!number(w, COUNT " WHERE source = 's'"));
    assert_int_equal(number(w, COUNT), 1);
}

SCENARIO(the_example_workers_handle_each_message_once_and_in_order)
{
    stage_inbox(w, "");
    const char *ledger = "SELECT string_agg(key, ' ' ORDER BY aggregate, turn) FROM ledger";
    receive(w, "a b a b a");
    postgres_tool(&w->postgres, "psql",
                  "-v ON_ERROR_STOP=1 -f " SOURCE_DIR "/deploy/examples/inbox_worker.sql");
    assert_string_equal(sql(w, ledger), "1 3 5 2 4");
    sql(w, "TRUNCATE inbox, ledger");
    receive(w, "a b a b a");
    w->helper = process_start(AS_ME, text("%s/pgworker", w->folder),
                              text(BINARY_DIR "/tests/inbox_worker %s inbox", w->postgres.url));
    await(number(w, COUNT " WHERE state = 'processed'") == 5);
    assert_int_equal(process_end(&w->helper, SIGTERM), 0);
    assert_string_equal(sql(w, ledger), "1 3 5 2 4");
    assert_string_equal(log_of(&w->helper), "");
}

SCENARIO(the_same_messages_in_two_topics_are_taken_in_once_and_in_order)
{
    stage_events(w, "", "");
    create_topic(w, "@T-again", 1, "");
    insert(w, 20000, 1);
    command(w, 0, "run --drain");
    command(w, 0, "replay --all --to-topic @T-again");
    configure(w, "inboxes: [{table: inbox, topics: ['@T', '@T-again']}]");
    assert_lacks(log_of(command(w, 0, "run --drain")), "stopped at");
    assert_int_equal(number(w, "SELECT count(*) FROM inbox"), 20000);
    assert_int_equal(number(w, "SELECT sum(next_offset) FROM inbox_offsets"), 40000);
    assert_true(holds(w, "SELECT array_agg(n ORDER BY n) = array_agg(n ORDER BY sequence) FROM "
                         "(SELECT sequence, (headers ->> 'sequence')::int AS n FROM inbox) m"));
}
