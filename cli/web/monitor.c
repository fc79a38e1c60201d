#include "cli/web/monitor.h"

#include "cli/feeds/status.h"
#include "cli/settings/values.h"
#include "cli/sql.h"

#include <math.h>

/* Sampling may take this share of a connection's time at most, unless that would make the figures
 * older than this. */
#define SAMPLE_SHARE 20
#define LONGEST_PAUSE_MS 10000
#define STALE_AFTER_MS 5000
/* A sample may take this long for each outbox, if that comes to more than query_timeout. */
#define MS_PER_OUTBOX 60

static bool is_fresh(const struct monitor *monitor)
{
    return monitor->sampled_at && monitor_database_is_up(monitor) &&
           !outage_is_on(&monitor->outage) &&
           timer_now() <
               monitor->sample_at + MONITOR_SAMPLE_MS + STALE_AFTER_MS + 2 * monitor->took_ms;
}

bool monitor_database_is_up(const struct monitor *monitor)
{
    return monitor->migrated && !outage_is_on(pg_pool_outage(monitor->surroundings->pool));
}

const char *monitor_text(const struct monitor *monitor, size_t outbox, const char *column)
{
    return is_fresh(monitor) ? pg_text(monitor->status, (int)outbox, column) : NULL;
}

const char *monitor_feed_text(const struct monitor *monitor, size_t feed, const char *column)
{
    return is_fresh(monitor) ? pg_text(monitor->feeds, (int)feed, column) : NULL;
}

static double figure_of(const char *text)
{
    return !text ? NAN : *text == 't' ? 1 : strtod(text, NULL);
}

double monitor_figure(const struct monitor *monitor, size_t outbox, const char *column)
{
    return figure_of(monitor_text(monitor, outbox, column));
}

double monitor_feed_figure(const struct monitor *monitor, size_t feed, const char *column)
{
    return figure_of(monitor_feed_text(monitor, feed, column));
}

struct publisher_health monitor_health(const struct monitor *monitor)
{
    struct publisher_health health = publisher_health(monitor->publisher);
    if (health.sinks[SINK_KAFKA] == SINK_OFF && monitor->surroundings->declared->feed_count)
        health.sinks[SINK_KAFKA] =
            monitor->migrated && !outage_is_on(monitor->surroundings->brokers) ? SINK_UP
                                                                               : SINK_DOWN;
    return health;
}

bool monitor_sinks_are_up(const struct monitor *monitor)
{
    struct publisher_health health = monitor_health(monitor);
    for (int kind = 0; kind < SINK_KINDS; kind++)
        if (health.sinks[kind] == SINK_DOWN)
            return false;
    return true;
}

static void plot(struct monitor *monitor, size_t outbox, double seconds)
{
    struct history *history = &monitor->histories[outbox];
    const struct outbox_stats *stats = publisher_stats(monitor->publisher, outbox);
    double published = (double)(stats->published - history->published);
    const double values[PLOT_COUNT] = {
        [PLOT_BACKLOG] = monitor_figure(monitor, outbox, "pending") +
                         monitor_figure(monitor, outbox, "processing"),
        [PLOT_RATE] = published / seconds,
        [PLOT_DELAY] = published > 0 ? (stats->delay.sum - history->delay_sum) / published : NAN,
    };
    for (size_t i = 0; i < PLOT_COUNT; i++) {
        memmove(history->points[i], history->points[i] + 1, (MONITOR_POINTS - 1) * sizeof(float));
        history->points[i][MONITOR_POINTS - 1] = (float)values[i];
    }
    history->published = stats->published;
    history->delay_sum = stats->delay.sum;
}

static void drop_sample(struct monitor *monitor)
{
    PQclear(monitor->status);
    PQclear(monitor->failures);
    PQclear(monitor->feeds);
    monitor->status = monitor->failures = monitor->feeds = NULL;
}

static void sample(struct monitor *monitor);

static void on_sampled(struct pg_request *request)
{
    struct monitor *monitor = request->data;
    monitor->sampling = false;
    if (monitor->sample_is_void) {
        sample(monitor);
        return;
    }
    if (request->error.class != ERROR_NONE) {
        if (request->error.class != ERROR_CONNECTION)
            outage_begin(&monitor->outage, &request->error);
        return;
    }
    outage_end(&monitor->outage);
    monitor->sampled_at = timer_now();
    monitor->took_ms = monitor->sampled_at - monitor->asked_at;
    double pause = SAMPLE_SHARE * pg_real(pg_result(request, 3), 0, "ms");
    monitor->sample_at = monitor->asked_at + (uint64_t)fmin(pause, LONGEST_PAUSE_MS);
    drop_sample(monitor);
    monitor->feeds = pg_result_take(request, 2);
    monitor->status = pg_result_take(request, 0);
    monitor->failures = pg_result_take(request, 1);
}

static void sample(struct monitor *monitor)
{
    const struct declared *declared = monitor->surroundings->declared;
    struct list names = {0};
    for (size_t i = 0; i < declared->outbox_count; i++)
        list_add(&names, declared->outboxes[i].queue.sql);
    struct pg_request *request = pg_request_new(on_sampled, monitor);
    if (names.count * MS_PER_OUTBOX > monitor->surroundings->database->timeout_ms)
        request->timeout_ms = names.count * MS_PER_OUTBOX;
    pg_request_add(request, sql_sample_status, PG_PREPARED);
    pg_bind_list(request, &names);
    pg_request_add(request, sql_sample_failures, PG_PREPARED);
    pg_bind_list(request, &names);
    pg_request_add(request, sql_feeds_sample, PG_PREPARED);
    feeds_bind(request, declared);
    pg_request_add(request, "SELECT 1000 * date_part('epoch', clock_timestamp() - now()) AS ms",
                   PG_PREPARED);
    list_free(&names);
    monitor->sampling = true;
    monitor->sample_is_void = false;
    monitor->asked_at = timer_now();
    pg_pool_send(monitor->surroundings->pool, request);
}

static void on_timer(void *data)
{
    struct monitor *monitor = data;
    uint64_t now = timer_now();
    for (size_t i = 0; monitor->plotted_at && i < monitor->surroundings->declared->outbox_count;
         i++)
        plot(monitor, i, (double)(now - monitor->plotted_at) / 1000);
    monitor->plotted_at = now;
    if (!monitor->sampling && now >= monitor->sample_at)
        sample(monitor);
    timer_after(monitor->timer, MONITOR_SAMPLE_MS);
}

/* That it answers at all is the proof. */
static void answer_health(void *data, struct http_response *response)
{
    (void)data;
    buffer_add_text(&response->body, "ok\n");
}

static void answer_readiness(void *data, struct http_response *response)
{
    const struct monitor *monitor = data;
    static const char *const REACH[] = {[SINK_OFF] = "off", [SINK_UP] = "up", [SINK_DOWN] = "down"};
    struct publisher_health health = monitor_health(monitor);
    bool database = monitor_database_is_up(monitor);
    bool ready = database && monitor_sinks_are_up(monitor);
    bool away = outage_is_on(pg_pool_outage(monitor->surroundings->pool));
    response->status = ready ? 200 : 503;
    response->type = "application/json";
    buffer_format(&response->body, "{\"ready\":%s,\"database\":\"%s\"", ready ? "true" : "false",
                  database ? "up"
                  : away   ? "down"
                           : "migrating");
    for (int kind = 0; kind < SINK_KINDS; kind++)
        if (kind == SINK_KAFKA || health.sinks[kind] != SINK_OFF)
            buffer_format(&response->body, ",\"%s\":\"%s\"", SINK_NAMES[kind],
                          REACH[health.sinks[kind]]);
    buffer_format(&response->body, ",\"listen\":\"%s\"}\n",
                  !health.listens ? "off"
                  : health.hears  ? "up"
                                  : "down");
}

/* `origins` may be NULL, if all are new. */
static void make_histories(struct monitor *monitor, const size_t *origins)
{
    size_t count = monitor->surroundings->declared->outbox_count;
    struct history *histories = memory_zeroed(count, sizeof *histories);
    for (size_t i = 0; i < count; i++) {
        const struct outbox_stats *stats = publisher_stats(monitor->publisher, i);
        histories[i].published = stats->published;
        histories[i].delay_sum = stats->delay.sum;
        for (size_t point = 0; point < PLOT_COUNT * (size_t)MONITOR_POINTS; point++)
            histories[i].points[point / MONITOR_POINTS][point % MONITOR_POINTS] = NAN;
        if (origins && origins[i] != SIZE_MAX)
            histories[i] = monitor->histories[origins[i]];
    }
    free(monitor->histories);
    monitor->histories = histories;
}

struct monitor *monitor_start(const char *address, const struct surroundings *surroundings,
                              const struct publisher *publisher, const struct consumer *consumer,
                              struct error *error)
{
    static const struct http_route ROUTES[] = {{"/healthz", answer_health, true},
                                               {"/readyz", answer_readiness, true},
                                               {"/metrics", metrics_answer, false},
                                               {"/", page_answer, false},
                                               {NULL, NULL, false}};
    struct monitor *monitor = memory_zeroed(1, sizeof *monitor);
    *monitor = (struct monitor){.surroundings = surroundings,
                                .publisher = publisher,
                                .consumer = consumer,
                                .outage = {.log = surroundings->log, .subject = "metrics"}};
    struct sockaddr_storage parsed;
    value_address(address, &parsed);
    monitor->http =
        http_start(surroundings->loop, (struct sockaddr *)&parsed, ROUTES, monitor, error);
    if (!monitor->http) {
        free(monitor);
        error_wrap(error, "http %s", address);
        return NULL;
    }
    monitor->timer = timer_new(surroundings->loop, on_timer, monitor);
    make_histories(monitor, NULL);
    return monitor;
}

void monitor_begin_sampling(struct monitor *monitor)
{
    monitor->migrated = true;
    timer_after(monitor->timer, 0);
}

void monitor_follow(struct monitor *monitor, const size_t *origins)
{
    make_histories(monitor, origins);
    drop_sample(monitor);
    monitor->sampled_at = 0;
    monitor->sample_is_void = true;
    if (!monitor->sampling)
        sample(monitor);
}

void monitor_stop(struct monitor *monitor)
{
    http_stop(monitor->http);
    timer_free(monitor->timer);
    drop_sample(monitor);
    free(monitor->histories);
    free(monitor);
}
