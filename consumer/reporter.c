#include "consumer/reporter.h"

#include "runtime/pg/result.h"
#include "runtime/text.h"
#include "schema/lease.h"

/* A partition that has not moved for this long, and is not known to be idle, is stalled. */
#define STALL_MS 20000
/* An owner that has lasted this long would have reported a stall. */
#define TRIAL_MS 25000

struct reporter {
    const struct surroundings *surroundings;
    const struct feed_settings *settings;
    struct partitions *partitions;
    struct feed_stats *stats;
    struct timer *timer;
    const struct reporter_events *events;
    void *data;
    struct outage registration, standstill;
    struct lease lease;
    bool beating;
    bool troubled; /* The last beat said so. */
    bool proved;   /* The last beat said that this owner hides no stall. */
    bool watched;  /* The last beat said that its sessions show whether this sidecar lives. */
    uint64_t beat_at;
    uint64_t owned_at;
};

struct reporter *reporter_new(const struct surroundings *surroundings,
                              struct partitions *partitions, struct feed_stats *stats,
                              struct timer *timer, const struct reporter_events *events, void *data)
{
    const struct feed_settings *settings = partitions->settings;
    struct outage outage = {.log = surroundings->log, .subject = settings->name};
    struct reporter reporter = {
        .surroundings = surroundings,
        .settings = settings,
        .partitions = partitions,
        .stats = stats,
        .timer = timer,
        .events = events,
        .data = data,
        .registration = outage,
        .standstill = outage,
        .lease = lease_new(surroundings->log, settings->name, settings->lease_ms)};
    return memory_copy(&reporter, sizeof reporter);
}

bool reporter_has_lease(const struct reporter *reporter)
{
    return lease_is_held(&reporter->lease);
}

/* It judges by what has moved, and needs no error to go by. */
static void watch_progress(struct reporter *r, struct condition condition, uint64_t now)
{
    const struct partition *idlest = partitions_idlest(r->partitions, now);
    uint64_t idle_ms = idlest ? partition_idle_ms(idlest, now) : now - r->owned_at;
    if (!lease_is_held(&r->lease) || idle_ms < STALL_MS || (!idlest && condition.lacks_topics)) {
        outage_end(&r->standstill);
        return;
    }
    const char *complaint = condition.reader ? reader_complaint(condition.reader) : "";
    struct error error;
    error_set(&error, ERROR_TRANSIENT,
              "nothing has been taken in from partition %d of topic %s for over %d s, and it is "
              "not known to be empty%s%s",
              idlest ? partition_number(idlest) : 0,
              idlest ? partition_topic(idlest) : r->settings->topics.items[0], STALL_MS / 1000,
              *complaint ? ": " : "", complaint);
    outage_begin(&r->standstill, &error);
}

static const char *find_trouble(const struct reporter *r, struct condition condition)
{
    if (outage_is_on(&r->registration))
        return r->registration.cause.message;
    if (condition.trouble)
        return condition.trouble;
    return outage_is_on(&r->standstill) ? r->standstill.cause.message : NULL;
}

static bool is_proved(const struct reporter *r)
{
    return lease_is_held(&r->lease) && (r->proved || partitions_are_tried(r->partitions) ||
                                        timer_now() >= r->owned_at + TRIAL_MS);
}

static void announce(const struct reporter *r)
{
    struct buffer window = {0};
    if (r->partitions->context.forgets) {
        buffer_add_text(
            &window,
            "; retention forgets a processed message, and takes a resend of it for new, after ");
        text_add_duration(&window, r->settings->retention_ms);
    }
    log_write(r->surroundings->log, window.size ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
              r->settings->name, "consuming%s", buffer_text(&window));
    buffer_free(&window);
}

static void on_beaten(struct pg_request *request)
{
    struct reporter *r = request->data;
    r->beating = false;
    timer_by(r->timer, 0);
    if (request->error.class != ERROR_NONE) {
        r->events->failed(r->data, &r->registration, &request->error);
        return;
    }
    outage_end(&r->registration);
    const PGresult *result = pg_result(request, 0);
    r->stats->owned = pg_bool(result, 0, "owned");
    if (!r->stats->owned) {
        r->stats->lag = pg_text(result, 0, "lag") ? pg_integer(result, 0, "lag") : -1;
        lease_lost(&r->lease, "another sidecar holds it");
        r->events->lost(r->data);
    } else if (!lease_is_held(&r->lease)) {
        r->owned_at = timer_now();
        lease_granted(&r->lease);
        announce(r);
    }
}

/* Until every partition has been tried, the stops that the last owner has found stay as they are.
 * A lease of 0 ms releases it. */
static void send_beat(struct reporter *r, struct condition condition, uint64_t lease_ms,
                      pg_done_fn *done)
{
    bool held = lease_is_held(&r->lease);
    watch_progress(r, condition, timer_now());
    const char *trouble = find_trouble(r, condition);
    char *safe = trouble ? log_redact(r->surroundings->log, trouble) : NULL;
    char *stops = partitions_take_stops(r->partitions);
    bool stopped = partitions_have_stop(r->partitions);
    if (held)
        r->stats->lag = condition.reader ? reader_lag(condition.reader) : -1;
    r->troubled = trouble != NULL;
    r->proved = is_proved(r);
    r->watched = pg_pool_is_direct(r->surroundings->pool);
    r->stats->stalled = trouble || stopped;
    struct pg_request *request = pg_request_new(done, r);
    request->urgent = true;
    pg_request_add(request,
                   "SELECT * FROM pgcrier.feed_beat($1::text::regclass, $2, $3, $4, $5, "
                   "nullif($6::int8, -1), $7, $8, $9)",
                   PG_PREPARED);
    pg_bind_text(request, r->settings->table.sql);
    pg_bind_text(request, r->settings->source);
    pg_bind_text(request, r->surroundings->name);
    pg_bind_bool(request, r->watched);
    pg_bind_integer(request, (int64_t)lease_ms);
    pg_bind_integer(request, held ? r->stats->lag : -1);
    pg_bind_text(request, safe);
    pg_bind_text(request, stopped || partitions_are_tried(r->partitions) ? stops : NULL);
    pg_bind_bool(request, r->proved);
    free(stops);
    free(safe);
    r->beating = true;
    pg_pool_send(r->surroundings->pool, request);
}

bool reporter_is_due(struct reporter *reporter, struct condition condition)
{
    struct reporter *r = reporter;
    if (r->beating)
        return false;
    /* The first beat can be made before the pool has had a connection to judge by. */
    bool news = r->watched != pg_pool_is_direct(r->surroundings->pool) ||
                r->partitions->context.stops_changed ||
                r->troubled != (find_trouble(r, condition) != NULL) || r->proved != is_proved(r);
    if (news || timer_now() >= r->beat_at)
        return true;
    timer_by(r->timer, r->beat_at);
    return false;
}

void reporter_beat(struct reporter *reporter, struct condition condition)
{
    reporter->beat_at = timer_now() + lease_beat_interval(&reporter->lease);
    send_beat(reporter, condition, reporter->settings->lease_ms, on_beaten);
}

void reporter_hurry(struct reporter *reporter)
{
    reporter->beat_at = 0;
}

static void on_released(struct pg_request *request)
{
    struct reporter *r = request->data;
    r->beating = false;
    lease_released(&r->lease);
    timer_by(r->timer, 0);
}

bool reporter_leave(struct reporter *reporter, struct condition condition)
{
    struct reporter *r = reporter;
    if (r->beating)
        return false;
    if (!lease_is_held(&r->lease) || outage_is_on(pg_pool_outage(r->surroundings->pool)))
        return true;
    lease_yield(&r->lease, timer_now(), "it has been told to leave");
    lease_releasing(&r->lease);
    send_beat(r, condition, 0, on_released);
    return false;
}

void reporter_free(struct reporter *reporter)
{
    free(reporter);
}
