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
