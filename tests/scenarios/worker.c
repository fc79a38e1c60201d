/* The inbox worker library. A message's event type is the SQL that its handler runs. */
#include "scenarios/world.h"

#include <pgcrier_inbox.h>
#include <stdatomic.h>

struct seen {
    atomic_int running, most_running, cancelled, lines;
};

static enum pgcrier_outcome obey(PGconn *db, const struct pgcrier_message *message, void *data)
{
    struct seen *seen = data;
    int running = ++seen->running;
    if (running > seen->most_running)
        seen->most_running = running;
    PQclear(PQexec(db, "INSERT INTO effect DEFAULT VALUES"));
    PGresult *result = PQexec(db, message->event_type);
    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        pgcrier_message_explain(message, "cannot reach https://bob:hunter2@bank");
    PQclear(result);
    seen->cancelled += pgcrier_message_is_cancelled(message);
    seen->running--;
    return PGCRIER_DONE;
}

static int64_t twice(const struct pgcrier_message *message, const char *error, void *data)
{
    (void)error;
    (void)data;
    return message->attempt == 0 ? 0 : PGCRIER_GIVE_UP;
}

static void count_line(const char *line, void *data)
{
    ((struct seen *)data)->lines += !strstr(line, "hunter2");
}

static struct pgcrier_worker *start_worker(struct world *w, struct pgcrier_worker_options options,
                                           const char *state, const char *statements)
{
    char error[256];
    configure(w, "inboxes: [{table: inbox, topics: [none]}]");
    options.database_url = w->postgres.url;
    options.inbox = "inbox";
    options.handler = obey;
    assert_null(pgcrier_worker_start(&options, error, sizeof error));
    assert_has(error, "does not exist");
    command(w, 0, "migrate");
    sql(w, text("CREATE TABLE effect (); INSERT INTO inbox (source, idempotency_key, payload, "
                "event_type, state, lease_expires_at) "
                "SELECT 's', n, '0', s, '%s', now() FROM string_to_table('%s', ';') WITH "
                "ORDINALITY AS t(s, n)",
                state, statements));
    struct pgcrier_worker *worker = pgcrier_worker_start(&options, error, sizeof error);
    require(worker, "%s", error);
    return worker;
}

static const char *states(struct world *w)
{
    return sql(w, "SELECT string_agg(state || attempt, ' ' ORDER BY sequence) FROM inbox");
}

SCENARIO(a_worker_renews_leases_runs_handlers_at_once_and_follows_its_retry_policy)
{
    struct seen seen = {0};
    struct pgcrier_worker *worker =
        start_worker(w,
                     (struct pgcrier_worker_options){.data = &seen,
                                                     .concurrency = 3,
                                                     .lease_ms = 2400,
                                                     .retry_policy = twice,
                                                     .logger = count_line},
                     "pending", "SELECT pg_sleep(4);SELECT pg_sleep(4);SELECT 1/0");
    await(strcmp(states(w), "processed0 processed0 dead2") == 0);
    assert_true(pgcrier_worker_stop(worker));
    assert_int_equal(number(w, "SELECT count(*) FROM effect"), 2);
    assert_string_equal(sql(w, "SELECT max(last_error) FROM inbox"),
                        "cannot reach https://bob:***@bank");
    assert_in_range(seen.most_running, 2, 3);
    assert_int_equal(seen.lines, 3);
}

SCENARIO(a_handler_is_cancelled_when_its_lease_is_lost)
{
    struct seen seen = {0};
    struct pgcrier_worker *worker =
        start_worker(w, (struct pgcrier_worker_options){.data = &seen, .lease_ms = 2400}, "pending",
                     "SELECT pg_sleep(100)");
    await(seen.running);
    sql(w, "UPDATE inbox SET claim_token = gen_random_uuid(), lease_expires_at = now() + '1h'");
    await(seen.cancelled);
    assert_true(pgcrier_worker_stop(worker));
    assert_string_equal(states(w), "processing0");
    assert_int_equal(number(w, "SELECT count(*) FROM effect"), 0);
}

SCENARIO(work_that_outlasts_the_grace_is_abandoned_at_no_cost)
{
    struct seen seen = {0};
    struct pgcrier_worker *worker =
        start_worker(w, (struct pgcrier_worker_options){.data = &seen, .shutdown_grace_ms = 300},
                     "pending", "SELECT pg_sleep(100);SELECT pg_sleep(100)");
    await(holds(w, "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')"));
    assert_true(pgcrier_worker_stop(worker));
    assert_string_equal(states(w), "pending0 pending0");
    assert_int_equal(seen.most_running, 1);
    assert_int_equal(number(w, "SELECT count(*) FROM effect"), 0);
}

SCENARIO(messages_that_may_have_killed_a_worker_run_alone)
{
    struct seen seen = {0};
    struct pgcrier_worker *worker =
        start_worker(w, (struct pgcrier_worker_options){.data = &seen, .concurrency = 3},
                     "processing", "SELECT pg_sleep(0.5);SELECT pg_sleep(0.5)");
    await(strcmp(states(w), "processed1 processed1") == 0);
    assert_true(pgcrier_worker_stop(worker));
    assert_int_equal(seen.most_running, 1);
}

struct batches {
    atomic_int largest, running;
};

/* Notes each message in table `effect`. One of event type `bad` fails the transaction. */
static enum pgcrier_outcome note_all(PGconn *db, const struct pgcrier_message *const *messages,
                                     size_t count, void *data)
{
    struct batches *batches = data;
    enum pgcrier_outcome outcome = PGCRIER_DONE;
    if ((int)count > batches->largest)
        batches->largest = (int)count;
    for (size_t i = 0; i < count; i++) {
        const struct pgcrier_message *m = messages[i];
        const char *values[] = {m->idempotency_key, m->aggregate_id, m->traceparent, m->tracestate};
        PQclear(PQexecParams(db, "INSERT INTO effect VALUES ($1, $2, $3, $4)", 4, NULL, values,
                             NULL, NULL, 0));
        if (strcmp(m->event_type, "later") == 0)
            outcome = pgcrier_message_postpone(m, 3600000);
        else if (strcmp(m->event_type, "dead") == 0)
            outcome = PGCRIER_DEAD;
        else if (*m->event_type) {
            batches->running++;
            PQclear(PQexec(db, m->event_type));
        }
    }
    return outcome;
}

/* `messages` selects a number, an aggregate, an event type and headers for each. */
static struct pgcrier_worker *start_batches(struct world *w, struct pgcrier_worker_options options,
                                            const char *messages)
{
    char error[256];
    configure(w, "inboxes: [{table: inbox, topics: [none], max_attempts: 1}]");
    command(w, 0, "migrate");
    sql(w, text("CREATE TABLE effect (n int, aggregate text, parent text, state text, turn serial);"
                "INSERT INTO inbox (source, payload, idempotency_key, aggregate_id, event_type, "
                "headers) SELECT 's', '0', n, a, t, h::jsonb FROM (%s) AS m(n, a, t, h)",
                messages));
    options.database_url = w->postgres.url;
    options.inbox = "inbox";
    struct pgcrier_worker *worker =
        pgcrier_worker_start_batches(&options, note_all, error, sizeof error);
    require(worker, "%s", error);
    return worker;
}

SCENARIO(a_batch_handler_commits_each_message_once_and_in_order_and_a_bad_one_fails_alone)
{
    struct batches batches = {0};
    struct pgcrier_worker *worker = start_batches(
        w, (struct pgcrier_worker_options){.data = &batches, .concurrency = 2, .batch_size = 50},
        "SELECT n, n % 120, CASE n WHEN 7 THEN 'SELECT 1/0' WHEN 300 THEN 'dead' WHEN 999 THEN "
        "'later' ELSE '' END, '{}' FROM generate_series(1, 1000) n");
    await(number(w, "SELECT count(*) FROM inbox WHERE state = 'processed'") == 997 &&
          holds(w, "EXISTS (SELECT FROM inbox WHERE scheduled_at > now())"));
    assert_true(pgcrier_worker_stop(worker));
    assert_int_equal(batches.largest, 50);
    assert_string_equal(sql(w, "SELECT string_agg(idempotency_key || state || attempt, ' ' ORDER "
                               "BY sequence) FROM inbox WHERE state <> 'processed' OR attempt > 0"),
                        "7dead1 300dead1 999pending0");
    assert_string_equal(sql(w, "SELECT count(*) || ' ' || count(DISTINCT n) FROM effect"),
                        "997 997");
    assert_false(holds(w, "SELECT bool_or(n < before) FROM (SELECT n, lag(n) OVER (PARTITION BY "
                          "aggregate ORDER BY turn) AS before FROM effect) e"));
}

SCENARIO(a_batch_commits_nothing_for_a_message_whose_lease_is_lost)
{
    struct batches batches = {0};
    sql(w, "SELECT pg_advisory_lock(7)");
    struct pgcrier_worker *worker =
        start_batches(w, (struct pgcrier_worker_options){.data = &batches},
                      "SELECT n, n, 'SELECT pg_advisory_xact_lock(7)', '{}' FROM "
                      "generate_series(1, 3) n");
    await(batches.running);
    sql(w, "UPDATE inbox SET claim_token = gen_random_uuid() WHERE aggregate_id = '2'");
    sql(w, "SELECT pg_advisory_unlock(7)");
    await(strcmp(states(w), "processed0 processing0 processed0") == 0);
    assert_true(pgcrier_worker_stop(worker));
    assert_string_equal(sql(w, "SELECT string_agg(n::text, ' ' ORDER BY n) FROM effect"), "1 3");
}

SCENARIO(a_handler_gets_the_trace_context_of_its_record)
{
#define TRACE "0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    static const char *const HEADERS[] = {
        "traceparent=00-" TRACE " tracestate=a=\"1\",b=2",
        "TraceParent=01-" TRACE "-more",
        "ce_traceparent=00-" TRACE " ce_tracestate=c=3",
        "traceparent=00-" TRACE "0 tracestate=a=1",
        "traceparent=00-00000000000000000000000000000000-b7ad6b7169203331-01",
        ""};
    struct batches batches = {0};
    struct pgcrier_worker *worker = start_batches(
        w, (struct pgcrier_worker_options){.data = &batches}, "SELECT 1, 1, '', '0' WHERE false");
    create_topic(w, "@T", 1, "");
    rd_kafka_t *producer = client_new(RD_KAFKA_PRODUCER, w->brokers, "");
    topic_size(producer, w->topic, 1);
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++)
        topic_produce(producer, w->topic, "k", slice_of("0"),
                      text("event_type= event_id=%zu %s", i, HEADERS[i]));
    rd_kafka_flush(producer, PATIENCE_MS);
    rd_kafka_destroy(producer);
    configure(w, "inboxes: [{table: inbox, topics: ['@T']}]");
    command(w, 0, "run --drain");
    await(number(w, "SELECT count(*) FROM effect") == COUNT_OF(HEADERS));
    assert_true(pgcrier_worker_stop(worker));
    assert_string_equal(
        sql(w, "SELECT string_agg(concat_ws(' ', parent, state), '|' ORDER BY n) FROM effect"),
        "00-" TRACE " a=\"1\",b=2|01-" TRACE "-more|00-" TRACE " c=3|||");
}

/* A cancel request needs the postmaster, and the sessions that are open do not. */
SCENARIO(a_cancel_request_that_hangs_holds_up_no_other_handler)
{
    struct seen seen = {0};
    struct pgcrier_worker *worker = start_worker(
        w, (struct pgcrier_worker_options){.data = &seen, .concurrency = 2, .lease_ms = 2400},
        "pending", "SELECT pg_sleep(100);SELECT");
    await(strcmp(states(w), "processing0 processed0") == 0);
    /* Every thread has connected once the first handler sleeps and its lease has been renewed. */
    await(holds(w, "EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')"));
    const char *expiry = "SELECT lease_expires_at FROM inbox WHERE state = 'processing'";
    const char *first = sql(w, expiry);
    await(strcmp(sql(w, expiry), first) != 0);
    signal_send(w->postgres.process.pid, SIGSTOP);
    sql(w, "UPDATE inbox SET claim_token = gen_random_uuid(), lease_expires_at = now() + '1h'");
    /* The next renewal finds the loss. */
    uv_sleep(1200);
    sql(w, "INSERT INTO inbox (source, idempotency_key, payload, event_type) VALUES ('s', 'late', "
           "'0', 'SELECT')");
    bool handled = false;
    for (uint64_t end = timer_now() + PATIENCE_MS; !handled && timer_now() < end; uv_sleep(20))
        handled = number(w, "SELECT count(*) FROM effect") == 2;
    signal_send(w->postgres.process.pid, SIGCONT);
    assert_true(handled);
    await(seen.cancelled);
    assert_true(pgcrier_worker_stop(worker));
}
