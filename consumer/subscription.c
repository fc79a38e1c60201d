#include "consumer/subscription.h"

#include "consumer/reporter.h"
#include "consumer/retention.h"
#include "consumer/writer.h"
#include "runtime/backoff.h"
#include "runtime/state.h"

#define LONGEST_REST_MS 5000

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
    struct outage database, topics;

    struct target target;
    struct partitions partitions;
    struct reader *reader; /* NULL unless it has the lease. */
    struct writer *writer;
    struct reporter *reporter;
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
static void report_failure(void *data, struct outage *outage, const struct error *error)
{
    struct subscription *s = data;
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

static void on_lost(void *data)
{
    halt(data, "the lease is lost");
}

static struct condition condition_of(const struct subscription *s)
{
    const struct outage *const outages[] = {&s->database, s->surroundings->brokers, &s->topics,
                                            &s->retention.outage};
    struct condition condition = {NULL, outage_is_on(&s->topics), s->reader};
    for (size_t i = 0; !condition.trouble && i < COUNT_OF(outages); i++)
        condition.trouble = outage_is_on(outages[i]) ? outages[i]->cause.message : NULL;
    return condition;
}

static bool has_taken_all(const struct subscription *s)
{
    return s->state == WORKING && reader_knows_topics(s->reader) &&
           partitions_are_drained(&s->partitions);
}

static void beat(struct subscription *s)
{
    if (!reporter_is_due(s->reporter, condition_of(s)))
        return;
    if (has_taken_all(s))
        outage_end(&s->database);
    reporter_beat(s->reporter, condition_of(s));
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
    } else if (!reporter_has_lease(s->reporter)) {
        close_reader(s, "the lease is lost");
        partitions_clear(&s->partitions);
        outage_end(&s->database);
        outage_end(&s->topics);
        move(s, STANDING_BY, "the lease is lost");
    } else {
        /* A survey may just have found partitions gone, and the reader must not outlive them. */
        if (s->reader && !s->reader_fault)
            s->reader_fault = reader_breakage(s->reader);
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
    if (s->state == STANDING_BY && reporter_has_lease(s->reporter))
        begin_working(s, "it has the lease");
    else if (s->state == RESTING && timer_now() >= s->rest_until)
        begin_working(s, "it has rested");
    else if (s->state == RESTING)
        timer_by(s->timer, s->rest_until);
    if (s->state == WORKING)
        work(s);
    if (s->state == HALTING)
        finish_halting(s);
    if (s->state == LEAVING && reporter_leave(s->reporter, condition_of(s)))
        move(s, LEFT, "it has no lease to release");
    if (s->admitted && s->state != UNSTARTED && s->state != LEAVING && s->state != LEFT)
        beat(s);
    s->events->advanced(s->data);
}

struct subscription *subscription_new(const struct surroundings *surroundings,
                                      const struct feed_settings *settings, uint64_t consumed,
                                      uint64_t purge_batch_size,
                                      const struct subscription_events *events, void *data)
{
    static const struct writer_events WRITER = {on_committed, on_failed};
    static const struct reporter_events REPORTER = {report_failure, on_lost};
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
        .target =
            target_new(settings->kind == FEED_INBOX ? &TARGET_INBOX : &TARGET_MIRROR, settings)};
    partitions_init(&s->partitions, settings, surroundings->log);
    s->writer = writer_new(surroundings, &s->partitions, &s->target, s->timer, &WRITER, s);
    s->reporter = reporter_new(surroundings, &s->partitions, &s->stats, s->timer, &REPORTER, s);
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
    reporter_hurry(subscription->reporter);
    if (subscription->reader)
        reader_resurvey(subscription->reader);
    halt(subscription, "a drain begins");
    timer_by(subscription->timer, 0);
}

bool subscription_is_drained(const struct subscription *subscription)
{
    const struct subscription *s = subscription;
    if (s->state == STANDING_BY)
        return !s->admitted || (!reporter_has_lease(s->reporter) && s->stats.lag == 0);
    return writer_is_idle(s->writer) && has_taken_all(s);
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
    reporter_free(subscription->reporter);
    partitions_free(&subscription->partitions);
    target_free(&subscription->target);
    timer_free(subscription->timer);
    free(subscription);
}
