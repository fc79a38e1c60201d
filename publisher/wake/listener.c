#include "publisher/wake/listener.h"

#include "runtime/pg/result.h"
#include "runtime/random.h"

#include <inttypes.h>

#define HEARTBEAT_MS 2000
#define DEADLINE_MS 5000
/* A fault of the whole database is the pool's to report; this is time for it to notice. */
#define REPORT_AFTER_MS 300
/* A process that has missed two heartbeats is evicted, and its doorbells with it. */
#define EVICT "SELECT set_config('idle_session_timeout', '5s', false)"

enum state { WAITING, CONNECTING, PROBING, HEARING, GIVEN_UP };

struct listener {
    uv_loop_t *loop;
    const struct listener_settings *settings;
    struct pg_target target;
    struct pg_pool *pool;
    struct doorbell *doorbells;
    const struct listener_events *events;
    void *data;
    enum state state;
    struct pg_connection *ear;
    struct pg_connection *bell;
    bool ear_evictable, bell_evictable;
    bool prepared_transactions;
    char probe[24];
    uint64_t failures;
    uint64_t reconnects;
    struct error cause;
    struct outage outage;
    struct timer *timer; /* the next step of the state */
    struct timer *report;
};

static void on_report(void *data)
{
    struct listener *listener = data;
    if (listener->state != HEARING && !outage_is_on(pg_pool_outage(listener->pool)))
        outage_begin(&listener->outage, &listener->cause);
}

static void drop(struct listener *listener, enum state next)
{
    pg_connection_close(listener->ear);
    pg_connection_close(listener->bell);
    listener->ear = listener->bell = NULL;
    listener->ear_evictable = listener->bell_evictable = false;
    listener->state = next;
    timer_at(listener->timer, TIMER_NEVER);
    doorbells_lost(listener->doorbells);
    listener->events->changed(listener->data);
}

static void give_up(struct listener *listener, const char *reason)
{
    drop(listener, GIVEN_UP);
    log_write(listener->target.log, LOG_LEVEL_WARNING, "listen",
              "polling instead of listening from now on: %s", reason);
}

static void fail(struct listener *listener, const struct error *error)
{
    const struct listener_settings *settings = listener->settings;
    listener->failures++;
    if (!settings->reconnects ||
        (settings->max_attempts && listener->failures > settings->max_attempts)) {
        char *reason =
            memory_format("listen_reconnect allows no further attempt: %s", error->message);
        give_up(listener, reason);
        free(reason);
        return;
    }
    listener->cause = *error;
    error_wrap(&listener->cause, "polling until LISTEN is back");
    drop(listener, WAITING);
    uint64_t delay = backoff_delay(&settings->backoff, listener->failures, random_fraction());
    log_write(listener->target.log, LOG_LEVEL_DEBUG, "listen", "reconnecting in %" PRIu64 " ms",
              delay);
    timer_after(listener->timer, delay);
    timer_by(listener->report, timer_now() + REPORT_AFTER_MS);
}

static void on_lost(struct pg_connection *connection, const struct error *error, void *data)
{
    struct listener *listener = data;
    (void)connection;
    if (listener->state == HEARING && !*error->sqlstate && !listener->settings->url)
        pg_pool_distrust(listener->pool);
    fail(listener, error);
}

static void send_sql(struct pg_connection *connection, const char *sql)
{
    struct pg_request *request = pg_request_new(NULL, NULL);
    request->vital = true;
    request->bare = !sql;
    if (sql)
        pg_request_add(request, sql, PG_PLAIN);
    pg_connection_send(connection, request);
}

static void on_probe_sent(struct pg_request *request)
{
    struct listener *listener = request->data;
    if (listener->state != PROBING)
        return;
    if (request->error.class != ERROR_NONE)
        fail(listener, &request->error);
    else
        timer_after(listener->timer, DEADLINE_MS);
}

static void on_listening(struct pg_request *answer)
{
    struct listener *listener = answer->data;
    if (answer->error.class != ERROR_NONE)
        return;
    listener->prepared_transactions = pg_bool(pg_result(answer, 1), 0, "prepared");
    listener->state = PROBING;
    snprintf(listener->probe, sizeof listener->probe, "probe %016" PRIx64, random_bits());
    struct pg_request *request = pg_request_new(on_probe_sent, listener);
    pg_request_add(request,
                   "SELECT set_config('synchronous_commit', 'off', true), pg_notify('pgcrier', $1)",
                   PG_PLAIN);
    pg_bind_text(request, listener->probe);
    pg_pool_send(listener->pool, request);
}

static void on_ear_idle(struct pg_connection *connection, void *data)
{
    struct listener *listener = data;
    if (listener->state == HEARING && !listener->ear_evictable) {
        listener->ear_evictable = true;
        send_sql(connection, EVICT);
    } else if (listener->state != CONNECTING) {
        return;
    } else if (!pg_connection_is_direct(connection) && !listener->settings->url) {
        /* Even trying would leave a LISTEN behind on somebody else's session. */
        give_up(listener,
                "database_url leads to a pooler; set listen_url to reach the server itself");
    } else {
        struct pg_request *request = pg_request_new(on_listening, listener);
        request->vital = true;
        pg_request_add(request, "LISTEN pgcrier", PG_PLAIN);
        pg_request_add(request,
                       "SELECT current_setting('max_prepared_transactions') <> '0' AS prepared",
                       PG_PLAIN);
        pg_connection_send(connection, request);
    }
}

static void on_notified(const char *payload, void *data)
{
    struct listener *listener = data;
    if (strcmp(payload, "lease") == 0) {
        listener->events->lease_released(listener->data);
    } else if (listener->state != PROBING || strcmp(payload, listener->probe) != 0) {
        listener->events->rung(listener->data, (unsigned)strtoul(payload, NULL, 10));
    } else {
        listener->state = HEARING;
        listener->failures = 0;
        outage_end(&listener->outage);
        log_write(listener->target.log, LOG_LEVEL_DEBUG, "listen", "listening");
        timer_after(listener->timer, 0);
        listener->events->changed(listener->data);
    }
}

static void on_bell_idle(struct pg_connection *connection, void *data)
{
    struct listener *listener = data;
    if (listener->bell_evictable) {
        listener_update(listener);
    } else {
        listener->bell_evictable = true;
        send_sql(connection, EVICT);
    }
}

void listener_update(struct listener *listener)
{
    static const struct pg_events EVENTS = {.idle = on_bell_idle, .lost = on_lost};
    if (!listener_hears(listener) || !doorbells_differ(listener->doorbells))
        return;
    if (!listener->bell)
        listener->bell = pg_connection_open(listener->loop, &listener->target, &EVENTS, listener);
    else if (pg_connection_is_idle(listener->bell))
        doorbells_update(listener->doorbells, listener->bell);
}

static void on_timer(void *data)
{
    static const struct pg_events EVENTS = {
        .idle = on_ear_idle, .lost = on_lost, .notified = on_notified};
    struct listener *listener = data;
    if (listener->state == WAITING) {
        listener->state = CONNECTING;
        listener->reconnects += listener->failures > 0;
        listener->ear = pg_connection_open(listener->loop, &listener->target, &EVENTS, listener);
    } else if (listener->state == HEARING) {
        if (pg_connection_is_idle(listener->ear))
            send_sql(listener->ear, NULL);
        if (listener->bell && pg_connection_is_idle(listener->bell))
            send_sql(listener->bell, NULL);
        timer_after(listener->timer, HEARTBEAT_MS);
    } else if (pg_connection_is_direct(listener->ear)) {
        struct error error;
        error_set(&error, ERROR_CONNECTION, "a test notification did not arrive");
        error_hint(&error, "listen_url must lead to the same database as database_url");
        fail(listener, &error);
    } else {
        give_up(listener, "listen_url leads to a pooler that does not pass notifications on");
    }
}

struct listener *listener_new(uv_loop_t *loop, const struct listener_settings *settings,
                              const struct pg_target *database, struct pg_pool *pool,
                              struct doorbell *doorbells, const struct listener_events *events,
                              void *data)
{
    struct listener *listener = memory_zeroed(1, sizeof *listener);
    *listener = (struct listener){.loop = loop,
                                  .settings = settings,
                                  .target = *database,
                                  .pool = pool,
                                  .doorbells = doorbells,
                                  .events = events,
                                  .data = data,
                                  .outage = {.log = database->log, .subject = "listen"},
                                  .timer = timer_new(loop, on_timer, listener),
                                  .report = timer_new(loop, on_report, listener)};
    listener->target.url = settings->url ? settings->url : database->url;
    listener->target.timeout_ms = DEADLINE_MS;
    timer_after(listener->timer, 0);
    return listener;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    pg_connection_close(listener->ear);
    pg_connection_close(listener->bell);
    timer_free(listener->timer);
    timer_free(listener->report);
    free(listener);
}

bool listener_hears(const struct listener *listener)
{
    return listener && listener->state == HEARING;
}

bool listener_is_watched(const struct listener *listener)
{
    return listener_hears(listener) && pg_connection_is_direct(listener->ear);
}

bool listener_endangers_prepare(const struct listener *listener)
{
    return listener && listener->prepared_transactions;
}

uint64_t listener_reconnects(const struct listener *listener)
{
    return listener ? listener->reconnects : 0;
}
