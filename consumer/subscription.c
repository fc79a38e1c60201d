#include "consumer/subscription.h"

#include "consumer/reader.h"
#include "consumer/retention.h"
#include "consumer/writer.h"
#include "runtime/backoff.h"
#include "runtime/pg/result.h"
#include "runtime/state.h"
#include "runtime/text.h"
#include "schema/lease.h"

#define LONGEST_REST_MS 5000
/* A partition that has not moved for this long, and is not known to be idle, is stalled. */
#define STALL_MS 20000
/* An owner that has lasted this long would have reported a stall. */
#define TRIAL_MS 25000

enum state { UNSTARTED, STANDING_BY, WORKING, HALTING, RESTING, LEAVING, LEFT };

static const struct state_rule STATES[] = {
    [UNSTARTED] = {"unstarted", STATE_TO(STANDING_BY) | STATE_TO(LEAVING)},
    [STANDING_BY] = {"standing by", STATE_TO(WORKING) | STATE_TO(LEAVING)},
    [WORKING] = {"working", STATE_TO(HALTING)},
    [HALTING] = {"halting", STATE_TO(RESTING) | STATE_TO(STANDING_BY) | STATE_TO(LEAVING)},
    [RESTING] = {"resting", STATE_TO(WORKING) | STATE_TO(HALTING)},
    [LEAVING] = {"leaving", STATE_TO(LEFT)},
    [LEFT] = {"left", 0},
};

/* What the process wants of it. */
enum aim { AIM_RUN, AIM_DRAIN, AIM_LEAVE };

struct subscription {
    const struct surroundings *surroundings;
    const struct feed_settings *settings;
    const struct subscription_events *events;
    void *data;
    struct timer *timer;
    struct feed_stats stats;

    enum state state;
    enum aim aim;
    bool admitted;
    const char *reader_fault; /* Why the reader is to be closed, once it has halted. */
    uint64_t failures;        /* Since the last write. */
    uint64_t rest_until;
    struct outage database, topics, registration, standstill;

    struct lease lease;
    bool beating;
    bool troubled; /* The last beat said so. */
    bool proved;   /* The last beat said that this owner hides no stall. */
    uint64_t beat_at;
    uint64_t owned_at;

    struct target target;
    struct partitions partitions;
    struct reader *reader; /* NULL unless it has the lease. */
    struct writer *writer;
    struct retention retention;
};

static void move(struct subscription *s, enum state to, const char *reason)
{
    s->state = state_move(STATES, s->state, to, s->surroundings->log, s->settings->name, reason);
    timer_by(s->timer, 0);
}

static void halt(struct subscription *s, const char *reason)
{
    if (s->state == WORKING || s->state == RESTING)
        move(s, HALTING, reason);
}

/* The pool logs a lost connection. Offsets that have moved only mean that another has written. */
static void report_failure(struct subscription *s, struct outage *outage, const struct error *error)
{
    if (error->class != ERROR_CONNECTION && !error_is(error, "CR001"))
        outage_begin(outage, error);
    if (error_is(error, "CR002") || error_is(error, "3F000"))
        s->events->outdated(s->data);
}

static void on_failed(void *data, const struct error *error)
{
    struct subscription *s = data;
    report_failure(s, &s->database, error);
    s->rest_until =
        timer_now() + backoff_brief(++s->failures, error_passes(error) ? 1000 : LONGEST_REST_MS);
    halt(s, error->message);
}

static void on_committed(void *data, size_t records)
{
    struct subscription *s = data;
    s->stats.consumed += records;
    if (s->state != WORKING || !records)
        return;
    s->failures = 0;
    outage_end(&s->database);
    reader_progressed(s->reader);
}

/* It judges by what has moved, and needs no error to go by. */
static void watch_progress(struct subscription *s, uint64_t now)
{
    const struct partition *idlest = partitions_idlest(&s->partitions, now);
    uint64_t idle_ms = idlest ? partition_idle_ms(idlest, now) : now - s->owned_at;
    if (!lease_is_held(&s->lease) || idle_ms < STALL_MS || (!idlest && outage_is_on(&s->topics))) {
        outage_end(&s->standstill);
        return;
    }
    const char *complaint = s->reader ? reader_complaint(s->reader) : "";
    struct error error;
    error_set(&error, ERROR_TRANSIENT,
              "nothing has been taken in from partition %d of topic %s for over %d s, and it is "
              "not known to be empty%s%s",
              idlest ? partition_number(idlest) : 0,
              idlest ? partition_topic(idlest) : s->settings->topics.items[0], STALL_MS / 1000,
              *complaint ? ": " : "", complaint);
    outage_begin(&s->standstill, &error);
}

static const char *find_trouble(const struct subscription *s)
{
    const struct outage *const outages[] = {&s->registration,         &s->database,
                                            s->surroundings->brokers, &s->topics,
                                            &s->retention.outage,     &s->standstill};
    for (size_t i = 0; i < COUNT_OF(outages); i++)
        if (outage_is_on(outages[i]))
            return outages[i]->cause.message;
    return NULL;
}

static bool is_proved(const struct subscription *s)
{
    return lease_is_held(&s->lease) && (s->proved || partitions_are_tried(&s->partitions) ||
                                        timer_now() >= s->owned_at + TRIAL_MS);
}

static void announce(const struct subscription *s)
{
    struct buffer window = {0};
    if (s->partitions.context.forgets) {
        buffer_add_text(
            &window,
            "; retention forgets a processed message, and takes a resend of it for new, after ");
        text_add_duration(&window, s->settings->retention_ms);
    }
    log_write(s->surroundings->log, window.size ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
              s->settings->name, "consuming%s", buffer_text(&window));
    buffer_free(&window);
}

static void on_beaten(struct pg_request *request)
{
    struct subscription *s = request->data;
    s->beating = false;
    timer_by(s->timer, 0);
    if (request->error.class != ERROR_NONE) {
        report_failure(s, &s->registration, &request->error);
        return;
    }
    outage_end(&s->registration);
    const PGresult *result = pg_result(request, 0);
    s->stats.owned = pg_bool(result, 0, "owned");
    if (!s->stats.owned) {
        s->stats.lag = pg_text(result, 0, "lag") ? pg_integer(result, 0, "lag") : -1;
        lease_lost(&s->lease, "another sidecar holds it");
        halt(s, "the lease is lost");
    } else if (!lease_is_held(&s->lease)) {
        s->owned_at = timer_now();
        lease_granted(&s->lease);
        announce(s);
    }
}

/* The report goes with the lease. Until every partition has been tried, the stops that the last
 * owner has found stay as they are. A lease of 0 ms releases it. */
static void send_beat(struct subscription *s, uint64_t lease_ms, pg_done_fn *done)
{
    bool held = lease_is_held(&s->lease);
    watch_progress(s, timer_now());
    if (s->state == WORKING && reader_knows_topics(s->reader) &&
        partitions_are_drained(&s->partitions))
        outage_end(&s->database);
    const char *trouble = find_trouble(s);
    char *safe = trouble ? log_redact(s->surroundings->log, trouble) : NULL;
    char *stops = partitions_take_stops(&s->partitions);
    bool stopped = partitions_have_stop(&s->partitions);
    if (held)
        s->stats.lag = s->reader ? reader_lag(s->reader) : -1;
    s->troubled = trouble != NULL;
    s->proved = is_proved(s);
    s->stats.stalled = trouble || stopped;
    struct pg_request *request = pg_request_new(done, s);
    request->urgent = true;
    pg_request_add(request,
                   "SELECT * FROM pgcrier.feed_beat($1::text::regclass, $2, $3, $4, $5, "
                   "nullif($6::int8, -1), $7, $8, $9)",
                   PG_PREPARED);
    pg_bind_text(request, s->settings->table.sql);
    pg_bind_text(request, s->settings->source);
    pg_bind_text(request, s->surroundings->name);
    pg_bind_bool(request, pg_pool_is_direct(s->surroundings->pool));
    pg_bind_integer(request, (int64_t)lease_ms);
    pg_bind_integer(request, held ? s->stats.lag : -1);
    pg_bind_text(request, safe);
    pg_bind_text(request, stopped || partitions_are_tried(&s->partitions) ? stops : NULL);
    pg_bind_bool(request, s->proved);
    free(stops);
    free(safe);
    s->beating = true;
    pg_pool_send(s->surroundings->pool, request);
}

static void beat(struct subscription *s)
{
    if (s->beating)
        return;
    bool news = s->partitions.context.stops_changed || s->troubled != (find_trouble(s) != NULL) ||
                s->proved != is_proved(s);
    if (timer_now() < s->beat_at && !news) {
        timer_by(s->timer, s->beat_at);
        return;
    }
    s->beat_at = timer_now() + lease_beat_interval(&s->lease);
    send_beat(s, s->settings->lease_ms, on_beaten);
}

static void on_released(struct pg_request *request)
{
    struct subscription *s = request->data;
    s->beating = false;
    lease_released(&s->lease);
    timer_by(s->timer, 0);
}

static void leave(struct subscription *s)
{
    if (s->beating)
        return;
    if (!lease_is_held(&s->lease) || outage_is_on(pg_pool_outage(s->surroundings->pool))) {
        move(s, LEFT, "it has no lease to release");
        return;
    }
    lease_yield(&s->lease, timer_now(), "it has been told to leave");
    lease_releasing(&s->lease);
    send_beat(s, 0, on_released);
}

static void close_reader(struct subscription *s, const char *reason)
{
    if (s->reader)
        reader_close(s->reader, reason);
    s->reader = NULL;
    s->reader_fault = NULL;
}

static void finish_halting(struct subscription *s)
{
    if (!writer_is_idle(s->writer) || s->retention.purging)
        return;
    if (s->aim == AIM_LEAVE) {
        move(s, LEAVING, "no request is open");
    } else if (!lease_is_held(&s->lease)) {
        close_reader(s, "the lease is lost");
        partitions_clear(&s->partitions);
        outage_end(&s->database);
        outage_end(&s->topics);
        move(s, STANDING_BY, "the lease is lost");
    } else {
        if (s->reader_fault)
            close_reader(s, s->reader_fault);
        partitions_reset(&s->partitions, "the subscription starts again");
        move(s, RESTING, "no request is open");
    }
}

static void replace_reader(struct subscription *s, const char *reason)
{
    s->reader_fault = reason;
    s->rest_until = timer_now() + backoff_brief(++s->failures, 1000);
    halt(s, reason);
}

static void begin_working(struct subscription *s, const char *reason)
{
    move(s, WORKING, reason);
    if (!s->reader)
        s->reader = reader_open(s->surroundings, &s->partitions, &s->target, &s->topics, s->timer);
    if (!s->reader)
        replace_reader(s, "librdkafka refuses its settings");
}

static void work(struct subscription *s)
{
    /* The database gets its next batch first, and works on it while more records are taken. */
    writer_advance(s->writer, false);
    const char *fault = reader_advance(s->reader);
    if (fault) {
        replace_reader(s, fault);
        return;
    }
    writer_advance(s->writer, s->aim == AIM_DRAIN);
    retention_advance(&s->retention);
}

static void advance(void *data)
{
    struct subscription *s = data;
    if (s->state == STANDING_BY && lease_is_held(&s->lease))
        begin_working(s, "it has the lease");
    else if (s->state == RESTING && timer_now() >= s->rest_until)
        begin_working(s, "it has rested");
    else if (s->state == RESTING)
        timer_by(s->timer, s->rest_until);
    if (s->state == WORKING)
        work(s);
    if (s->state == HALTING)
        finish_halting(s);
    if (s->state == LEAVING)
        leave(s);
    else if (s->admitted && s->state != UNSTARTED && s->state != LEFT)
        beat(s);
    s->events->advanced(s->data);
}

struct subscription *subscription_new(const struct surroundings *surroundings,
                                      const struct feed_settings *settings, uint64_t consumed,
                                      uint64_t purge_batch_size,
                                      const struct subscription_events *events, void *data)
{
    static const struct writer_events WRITER = {on_committed, on_failed};
    struct outage outage = {.log = surroundings->log, .subject = settings->name};
    struct subscription *s = memory_zeroed(1, sizeof *s);
    *s = (struct subscription){
        surroundings,
        settings,
        events,
        data,
        timer_new(surroundings->loop, advance, s),
        .stats = {.consumed = consumed, .lag = -1},
        .database = outage,
        .topics = outage,
        .registration = outage,
        .standstill = outage,
        .lease = lease_new(surroundings->log, settings->name, settings->lease_ms),
        .target =
            target_new(settings->kind == FEED_INBOX ? &TARGET_INBOX : &TARGET_MIRROR, settings)};
    partitions_init(&s->partitions, settings, surroundings->log);
    s->writer = writer_new(surroundings, &s->partitions, &s->target, s->timer, &WRITER, s);
    s->retention = retention_new(surroundings, &s->target, s->timer, purge_batch_size);
    return s;
}

void subscription_start(struct subscription *subscription)
{
    move(subscription, STANDING_BY, "the schema is up to date");
}

void subscription_admit(struct subscription *subscription)
{
    subscription->admitted = true;
    timer_by(subscription->timer, 0);
}

void subscription_drain(struct subscription *subscription)
{
    subscription->aim = AIM_DRAIN;
    subscription->stats.lag = -1;
    subscription->beat_at = 0;
    if (subscription->reader)
        reader_resurvey(subscription->reader);
    halt(subscription, "a drain begins");
    timer_by(subscription->timer, 0);
}

bool subscription_is_drained(const struct subscription *subscription)
{
    const struct subscription *s = subscription;
    if (s->state == STANDING_BY)
        return !s->admitted || (!lease_is_held(&s->lease) && s->stats.lag == 0);
    return s->state == WORKING && reader_knows_topics(s->reader) && writer_is_idle(s->writer) &&
           partitions_are_drained(&s->partitions);
}

bool subscription_has_stop(const struct subscription *subscription)
{
    return partitions_have_stop(&subscription->partitions);
}

void subscription_leave(struct subscription *subscription)
{
    subscription->aim = AIM_LEAVE;
    if (subscription->state == UNSTARTED || subscription->state == STANDING_BY)
        move(subscription, LEAVING, "it has been told to leave");
    halt(subscription, "it has been told to leave");
}

bool subscription_has_left(const struct subscription *subscription)
{
    return subscription->state == LEFT;
}

const struct feed_stats *subscription_stats(const struct subscription *subscription)
{
    return &subscription->stats;
}

void subscription_free(struct subscription *subscription)
{
    writer_free(subscription->writer);
    close_reader(subscription, "it has left");
    partitions_free(&subscription->partitions);
    target_free(&subscription->target);
    timer_free(subscription->timer);
    free(subscription);
}
