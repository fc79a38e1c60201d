/* The HTTP endpoints. */
#include "scenarios/world.h"

#include <unistd.h>

static bool metric_is(int port, const char *series)
{
    return strstr(http_get(port, "/metrics").body, text("\npgcrier_%s\n", series)) != NULL;
}

SCENARIO(health_readiness_and_metrics_follow_each_dependency)
{
    const char *detour;
    struct proxy *proxy = kafka_proxy(w, &detour);
    int port = port_take();
    stage_events(w, "", "");
    sql(w, "CREATE TABLE \"a\\\"\"b\" (LIKE outbox INCLUDING ALL)");
    struct process *sidecar = start(
        w, text("run %s --http 127.0.0.1:%d --table outbox --table '\"a\\\"\"b\"'", detour, port));
    await(metric_is(port, "oldest_pending_seconds{table=\"public.outbox\"} 0") &&
          strstr(http_get(port, "/readyz").body, "\"listen\":\"up\""));
    assert_true(metric_is(port, "failed_total{table=\"public.outbox\"} 0"));
    assert_true(metric_is(port, "rows{table=\"public.outbox\",state=\"quarantined\"} 0"));
    insert(w, 10, 2);
    await(metric_is(port, "published_total{table=\"public.outbox\"} 10"));
    assert_true(metric_is(port, "delay_seconds_bucket{table=\"public.outbox\",le=\"60\"} 10"));
    const char *scrape = text("%s/scrape", w->folder);
    file_write(scrape, http_get(port, "/metrics").body);
    process_run(AS_ME, scrape, text("sh -c 'promtool check metrics <%s'", scrape));
    assert_has(log_of(command(w, 1, text("run --http 127.0.0.1:%d", port))),
               "Address already in use");

    proxy_set(proxy, PROXY_DOWN);
    await(http_get(port, "/readyz").status == 503);
    assert_has(http_get(port, "/readyz").body, "\"database\":\"up\",\"kafka\":\"down\"");
    insert(w, 10, 2);
    await(metric_is(port, "rows{table=\"public.outbox\",state=\"pending\"} 10") &&
          metric_is(port, "broker_up 0"));
    postgres_stop(&w->postgres);
    await(metric_is(port, "database_up 0"));
    assert_true(metric_is(port, "oldest_pending_seconds{table=\"public.outbox\"} NaN"));
    assert_int_equal(http_get(port, "/healthz").status, 200);
    stop(sidecar);

    start(w, text("run %s --http 127.0.0.1:%d", detour, port));
    await(http_get(port, "/healthz").status == 200);
    assert_int_equal(http_get(port, "/readyz").status, 503);
    assert_has(http_get(port, "/").body, "database down");
    await(strstr(http_get(port, "/").body, "<p class=cause>The database: "));
    proxy_set(proxy, PROXY_PASS);
    postgres_start(&w->postgres);
    world_reconnect(w);
    await(http_get(port, "/readyz").status == 200);
    judge_delivered(w);
}

SCENARIO(slow_huge_and_many_requests_are_refused_and_publishing_goes_on)
{
    int port = port_take();
    stage_events(w, "", "");
    start(w, text("run --http 127.0.0.1:%d", port));
    await(http_get(port, "/healthz").status == 200);
    int idle[300];
    for (size_t i = 0; i < COUNT_OF(idle); i++) {
        idle[i] = port_connect(port);
        send(idle[i], "GET /met", 8, MSG_NOSIGNAL);
    }
    assert_int_equal(http_get(port, "/healthz").status, 200);
    insert(w, 10, 2);
    assert_int_equal(judge_delivered(w), 0);
    /* Even one that keeps sending is closed. */
    await(send(idle[COUNT_OF(idle) - 1], "x", 1, MSG_NOSIGNAL) < 0);
    for (size_t i = 0; i < COUNT_OF(idle); i++)
        close(idle[i]);

    assert_int_equal(http_get(port, "/nothing").status, 404);
    assert_int_equal(
        http_send(port, "POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999999\r\n\r\n")
            .status,
        405);
    int huge = http_get(port, text("/%0100000d", 0)).status;
    assert_true(huge == 414 || huge == 0);
    int answered = 0;
    while (http_get(port, "/metrics").status == 200)
        assert_in_range(++answered, 1, 20000);
    assert_int_equal(http_get(port, "/healthz").status, 200);
}

SCENARIO(a_sample_of_many_outboxes_has_at_least_the_query_timeout)
{
    stage_events(w, "", "query_timeout: 1h\nauto_migrate: false");
    sql(w, "CREATE TABLE seen (timeout interval); ALTER FUNCTION pgcrier.report RENAME TO plain;"
           "DO $$ DECLARE f oid = 'pgcrier.plain'::regproc; BEGIN EXECUTE format("
           "'CREATE FUNCTION pgcrier.report(%s) RETURNS %s LANGUAGE sql AS %L', "
           "pg_get_function_arguments(f), pg_get_function_result(f), "
           "'INSERT INTO public.seen SELECT current_setting(''statement_timeout'')::interval; "
           "SELECT * FROM pgcrier.plain($1, $2)'); END $$");
    const char *absent = sql(w, "SELECT string_agg('t' || i, ',') FROM generate_series(1, 300) i");
    start(w, text("run --http 127.0.0.1:%d --table outbox,%s", port_take(), absent));
    await(holds(w, "EXISTS (TABLE seen)"));
    assert_true(holds(w, "SELECT min(timeout) > '30min' FROM seen"));
}
