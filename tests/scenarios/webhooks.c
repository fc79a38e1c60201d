/* What only webhooks do. */
#include "scenarios/sinking.h"

#include <jansson.h>
#include <stdatomic.h>

#define OLD_SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define NEW_SECRET "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LTMyYnk="
#define PRIVATE "the-reply-is-private"

static const char *header_of(const struct arrival *arrival, const char *name)
{
    struct slice value = receiver_header(arrival->headers, name);
    return value.data ? text("%.*s", (int)value.size, value.data) : NULL;
}

static const struct arrival *send_one(struct world *w)
{
    int64_t id = number(w, "INSERT INTO outbox (payload) VALUES ('{\"é\": 1}') RETURNING id");
    await(far_end_find(w->far_end, id));
    return far_end_find(w->far_end, id);
}

static void note_request(struct buffer *out, const struct arrival *arrival, const char *suffix)
{
    buffer_format(out, "%s\t%s\t%s\t%s%s\n", header_of(arrival, "webhook-id"),
                  header_of(arrival, "webhook-timestamp"), header_of(arrival, "webhook-signature"),
                  arrival->value.data, suffix);
}

SCENARIO(webhook_signatures_satisfy_the_standard_verifier_through_a_rotation)
{
    const char *secrets = text("%s/secrets", w->folder);
    stage_sink(w, "webhook", 0, text("webhook.secret_file: %s", secrets));
    file_write(secrets, "whsec_dG9vLXNob3J0LXMzY3JldA==");
    struct process *refused = command(w, 2, "run");
    assert_has(log_of(refused), "base64 of 24 to 64 bytes");
    assert_lacks(log_of(refused), "dG9v");

    struct buffer requests = {0};
    file_write(secrets, OLD_SECRET "\n");
    struct process *sidecar = start(w, "run --log-level debug");
    const struct arrival *arrival = send_one(w);
    assert_string_equal(header_of(arrival, "webhook-id"), sql(w, "SELECT event_id FROM truth"));
    assert_string_equal(header_of(arrival, "content-type"), "application/json");
    note_request(&requests, arrival, "");
    note_request(&requests, arrival, " ");
    file_write(secrets, "\xef\xbb\xbf" NEW_SECRET "\r\n" OLD_SECRET "\r\n");
    await(strchr(header_of(arrival = send_one(w), "webhook-signature"), ' '));
    note_request(&requests, arrival, "");
    file_write(secrets, NEW_SECRET);
    await(!strchr(header_of(arrival = send_one(w), "webhook-signature"), ' '));
    note_request(&requests, arrival, "");
    file_write(secrets, "half a file");
    await((arrival = send_one(w)) && logged(sidecar, "earlier secrets stay in use"));
    note_request(&requests, arrival, "");

    file_write(text("%s/requests", w->folder), keep(buffer_take(&requests)));
    assert_string_equal(
        process_run(AS_ME, text("%s/verifier", w->folder),
                    text("java -XX:TieredStopAtLevel=1 -cp '%s/*' " SOURCE_DIR
                         "/tests/support/VerifyWebhooks.java %s/requests " OLD_SECRET
                         " " NEW_SECRET,
                         setting("TEST_WEBHOOK_JARS"), w->folder)),
        "yn nn yy ny ny ");
    assert_lacks(log_of(sidecar), "MfKQ9r8G");
}

struct mood {
    struct receiver_answer answer;
    const char *victim; /* A header line of the requests that get it; NULL for all. */
    atomic_uint requests;
    _Atomic uint64_t first_at, last_at;
};

static struct receiver_answer in_mood(void *data, const struct receiver_request *request)
{
    struct mood *mood = data;
    if (mood->victim && !strstr(request->headers, mood->victim) &&
        !strstr(request->body.data, mood->victim))
        return (struct receiver_answer){0};
    mood->last_at = timer_now();
    if (mood->requests++ == 0)
        mood->first_at = mood->last_at;
    return mood->answer;
}

SCENARIO(a_webhook_in_trouble_costs_no_attempts)
{
    static struct mood moods[] = {{{500, .body = PRIVATE}},
                                  {{503, .endless = true}},
                                  {{307, "Location", "/hooks/elsewhere"}},
                                  {{404}},
                                  {{429}},
                                  {{RECEIVER_HANG_UP}},
                                  {{RECEIVER_STAY_SILENT}}};
    stage_sink(w, "webhook", 0, "max_attempts: 1\nwebhook.timeout: 1s");
    far_end_add_topic(w->far_end, "elsewhere", 0);
    struct process *sidecar = start(w, "run --log-level debug");
    for (size_t i = 0; i < COUNT_OF(moods); i++) {
        far_webhook_script(w->far_end, in_mood, &moods[i]);
        insert(w, 6, 2);
        await(moods[i].requests >= 4);
        assert_int_equal(pending(w), 6);
        far_webhook_script(w->far_end, NULL, NULL);
        judge_arrived(w);
    }

    static struct mood busy = {{429, "Retry-After", "2"}};
    far_webhook_script(w->far_end, in_mood, &busy);
    insert(w, 1, 1);
    await(busy.requests == 2);
    assert_true(busy.last_at - busy.first_at >= 2000);
    far_webhook_script(w->far_end, NULL, NULL);
    await(pending(w) == 0);

    static struct mood talkative = {{200, .endless = true}};
    far_webhook_script(w->far_end, in_mood, &talkative);
    insert(w, 3, 1);
    await(pending(w) == 0);
    assert_int_equal(talkative.requests, 3);
    assert_no_failure(w);
    assert_lacks(log_of(sidecar), PRIVATE);
}

SCENARIO(a_webhook_that_is_gone_pauses_its_own_topic_only)
{
    static struct mood gone = {{410}, "\npgcrier-topic: gone\n"};
    stage_sink(w, "webhook", 0, "max_attempts: 1");
    far_webhook_script(w->far_end, in_mood, &gone);
    sql(w, "INSERT INTO outbox (topic, key) SELECT 'gone', 'k' FROM generate_series(1, 5)");
    start(w, "run");
    await(cause_has(w, "HTTP 410"));
    insert(w, 20, 4);
    await(pending(w) == 5);
    assert_true(gone.requests <= 1 + (gone.last_at - gone.first_at) / 9000);
    assert_no_failure(w);
}

SCENARIO(an_event_that_crashes_a_webhook_holds_only_its_key)
{
    static struct mood crash = {{500, .body = PRIVATE}, "\nsequence: 3\n"};
    stage_sink(w, "webhook", 0, "max_attempts: 1\nretry_delay: 100ms");
    far_webhook_script(w->far_end, in_mood, &crash);
    insert(w, 3, 3);
    struct process *sidecar = start(w, "run");
    await(crash.requests >= 2);
    insert(w, 300, 3);
    await(pending(w) == 101 && holds(w, "EXISTS (SELECT FROM pgcrier.failure)"));
    assert_true(holds(w, "(SELECT (row_id, attempts, tag) = (3, 0, 'deferred') AND next_try_at IS "
                         "NOT NULL AND error LIKE '%HTTP 500' FROM pgcrier.failure)"));
    await(holds(w, "(SELECT next_try_at - failed_at > '350ms' FROM pgcrier.failure)"));
    insert(w, 30, 3);
    await_within(HEALTHY_ROW_MS, pending(w) == 111);
    far_webhook_script(w->far_end, NULL, NULL);
    judge_arrived(w);
    assert_lacks(log_of(sidecar), PRIVATE);
}

/* No read reaches the healthy rows, and the newest rows are of the failing key too. */
SCENARIO(a_long_run_of_a_key_that_crashes_a_webhook_holds_up_no_other)
{
    static struct mood crash = {{500}, "\npgcrier-key: bad\n"};
    const char *run = "INSERT INTO outbox (key, payload) SELECT 'bad', '1' FROM "
                      "generate_series(1, 1000)";
    stage_sink(w, "webhook", 0, "max_attempts: 1");
    far_webhook_script(w->far_end, in_mood, &crash);
    sql(w, run);
    insert(w, 20, 4);
    sql(w, run);
    start(w, "run --window-size 256KiB");
    await(pending(w) == 2000);
    assert_true(holds(w, "(SELECT (row_id, attempts, tag) = (1, 0, 'deferred') FROM "
                         "pgcrier.failure)"));
    far_webhook_script(w->far_end, NULL, NULL);
    assert_int_equal(judge_arrived(w), 0);
}

static struct receiver_answer note_target(void *data, const struct receiver_request *request)
{
    buffer_format(data, "%s%s", request->target, request->headers);
    return (struct receiver_answer){200};
}

SCENARIO(a_row_cannot_steer_a_webhook_request)
{
    static struct buffer seen;
    open_far_end(w, "webhook", 0);
    far_webhook_script(w->far_end, note_target, &seen);
    configure(w,
              text("table: outbox\nlayout: events\nsink: webhook\nmax_attempts: 1\nwebhook: {url: "
                   "'http://127.0.0.1:%d/a/{topic}/{key}?id={id}', headers: {X-Team: shop}}",
                   w->far_end->port));
    command(w, 0, "migrate");
    sql(w,
        "INSERT INTO outbox (topic, key, headers) VALUES ('../b?c#d é', '@e/%2e', "
        "json_build_object("
        "'Host', 'h', 'content-length', '9', 'webhook-id', 'i', 'X-Team', 't', 'pgcrier-key', 'k', "
        "'two', E'a\\r\\nInjected: 1', 'a b:', ' c', 'empty', '', 'Content-Type', 'text/csv')), "
        "('t', '..', NULL), ('..', 'k', NULL), ('t', NULL, NULL)");
    command(w, 1, "run --drain");
    far_webhook_script(w->far_end, NULL, NULL);
    const char *request = keep(buffer_take(&seen));
    static const char *const PARTS[] = {
        "/a/..%2Fb%3Fc%23d%20%C3%A9/%40e%2F%252e?id=1\nhost: 127.0.0.1",
        "\npgcrier-host: h\n",
        "\npgcrier-content-length: 9\n",
        "\npgcrier-webhook-id: i\n",
        "\nx-team: shop\n",
        "\npgcrier-x-team: t\n",
        "\npgcrier-key: @e/%2e\n",
        "\npgcrier-pgcrier-key: k\n",
        "\ntwo: a%0D%0AInjected:%201\n",
        "\na%20b%3a: %20c\n",
        "\nempty: \n",
        "\ncontent-type: text/csv\n"};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        assert_has(request, PARTS[i]);
    assert_int_equal(count_of(request, "\nhost:"), 1);
    assert_lacks(request, "pgcrier-url");
    assert_string_equal(sql(w, "SELECT string_agg(tag, ' ' ORDER BY row_id) FROM pgcrier.failure"),
                        "refused bad_topic refused");
}

static const char *string_in(const json_t *object, const char *name)
{
    const char *value = json_string_value(json_object_get(object, name));
    return value ? value : "(none)";
}

static void show_batches(struct events *seen, void *data)
{
    struct far_end *end = data;
    for (size_t i = 0, count = far_end_collect(end); i < count; i++) {
        json_t *batch = json_loads(end->arrivals[i].value.data, JSON_REJECT_DUPLICATES, NULL);
        assert_in_range(json_array_size(batch), 1, 25);
        for (size_t e = 0; e < json_array_size(batch); e++) {
            const json_t *event = json_array_get(batch, e);
            const json_t *value = json_object_get(event, "value");
            const char *payload = value ? keep(json_dumps(value, 0)) : "1},{";
            if (!value)
                assert_string_equal(string_in(event, "value_base64"), "MX0sew==");
            checker_see(seen, slice_of(string_in(event, "id")), slice_of(string_in(event, "topic")),
                        slice_of(string_in(event, "key")),
                        slice_of(string_in(json_object_get(event, "headers"), "sequence")),
                        slice_of(payload));
        }
        json_decref(batch);
    }
}

SCENARIO(webhook_batches_keep_order_and_single_out_a_bad_event)
{
    static struct mood picky = {{422}, "poison"};
    stage_sink(w, "webhook", 0, "payload_type: text\nmax_attempts: 1\nwebhook.batch: 25");
    far_webhook_script(w->far_end, in_mood, &picky);
    sql(w, "INSERT INTO outbox (key, payload) SELECT 'k' || i % 5, CASE i WHEN 500 THEN "
           "'[\"poison\"]' "
           "WHEN 7 THEN '1},{' ELSE format('{\"n\": %s}', i) END FROM generate_series(1, 1000) i");
    command(w, 1, "run --drain");
    assert_string_equal(sql(w, "SELECT string_agg(row_id::text, ' ') FROM pgcrier.failure"), "500");
    struct verdict verdict = checker_run_with(w->db, show_batches, w->far_end);
    assert_int_equal(verdict.lost + verdict.invented + verdict.disordered + verdict.duplicates, 0);
    assert_int_equal(verdict.waiting, 101);
    assert_in_range(w->far_end->arrival_count, 36, 100);
    assert_has(w->far_end->arrivals->headers, "\nwebhook-id: batch_");
}

static const struct arrival *send_cloudevent(struct world *w, const char *flags)
{
    sql(w, "INSERT INTO outbox (entity_id, change_type, state_trace) VALUES ('é \"7\"', 'Created', "
           "'00-ab')");
    command(w, 0, text("run --drain %s", flags));
    size_t count = far_end_collect(w->far_end);
    return &w->far_end->arrivals[count - 1];
}

SCENARIO(cloudevents_reach_a_webhook_in_each_mode_of_the_http_binding)
{
    open_far_end(w, "webhook", 0);
    configure(w, text("table: outbox\ntopic: '@T'\nformat: cloudevents\nheaders: {traceparent: "
                      "state_trace}\nentity: {type: Order, state: {trace: text}}\n%s",
                      far_end_settings(w->far_end, w->far_end->port)));
    command(w, 0, "migrate");
    const struct arrival *binary = send_cloudevent(w, "");
    assert_string_equal(header_of(binary, "ce-specversion"), "1.0");
    assert_string_equal(header_of(binary, "ce-id"), header_of(binary, "webhook-id"));
    assert_string_equal(header_of(binary, "ce-subject"), "%C3%A9%20%227%22");
    assert_string_equal(header_of(binary, "content-type"), "application/json");
    assert_string_equal(binary->value.data, "{\"trace\":\"00-ab\"}");

    for (int batched = 0; batched < 2; batched++) {
        const struct arrival *arrival =
            send_cloudevent(w, batched ? "--webhook-batch 5" : "--webhook-structured");
        assert_string_equal(header_of(arrival, "content-type"),
                            batched ? "application/cloudevents-batch+json"
                                    : "application/cloudevents+json");
        assert_null(header_of(arrival, "ce-id"));
        json_t *body = json_loads(arrival->value.data, JSON_REJECT_DUPLICATES, NULL);
        const json_t *event = batched ? json_array_get(body, 0) : body;
        assert_string_equal(string_in(event, "specversion"), "1.0");
        assert_string_equal(string_in(event, "type"), "Order.Created");
        assert_string_equal(string_in(event, "subject"), "é \"7\"");
        assert_string_equal(string_in(event, "traceparent"), "00-ab");
        assert_string_equal(string_in(json_object_get(event, "data"), "trace"), "00-ab");
        json_decref(body);
    }
}
