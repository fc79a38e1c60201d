/* A lane is ready, in flight, or resting after a failure. When its parcel is delivered, it is ready
 * again with its next record. Otherwise:
 *
 * - A refused record is resolved as such, and the rest of its lane comes back unsent. Other lanes
 *   go on. The records of a larger parcel are first sent one by one, to find the bad one.
 * - A failed record is sent again after a rest. If its whole route fails, the route is blocked and
 *   its records come back. If it alone goes on failing, it is deferred. So is one that fails a
 *   blocked route's trial while its key crowds the others out, since none of those can be tried.
 * - Without a connection, everything comes back. */
#include "publisher/sink/order/sequencer.h"

#include "publisher/sink/order/lanes.h"
#include "publisher/sink/order/routes.h"
#include "publisher/sink/order/suspects.h"
#include "runtime/backoff.h"
#include "runtime/invariant.h"
#include "runtime/timer.h"

#include <utlist.h>

#define LONGEST_REST_MS 1000
/* It wants this many records, and as many more as it has delivered lately. */
#define LEAST_APPETITE 1024
#define LATELY_MS 500

struct sequencer {
    struct sink sink;
    struct sequencer_setup setup;
    uint64_t now;
    uint64_t due_at;
    struct routes routes;
    struct lanes lanes;
    struct lane *resting;
    struct suspects suspects;
    uint32_t age;
    size_t held;
    size_t delivered[2]; /* In this period, and in the one before. */
    uint64_t period_ends_at;
    bool was_full, has_news;
};

static void set_due(struct sequencer *sequencer, uint64_t when)
{
    sequencer->due_at = when < sequencer->due_at ? when : sequencer->due_at;
}

static const char *route_name(const struct sequencer *sequencer, const char *topic)
{
    return sequencer->setup.one_route ? "" : topic;
}

static void make_ready(struct sequencer *sequencer, struct lane *lane)
{
    route_add_ready(lane->route, lane);
    routes_offer_turn(&sequencer->routes, lane->route, sequencer->now);
}

static void send_record(struct sink *sink, struct record *record)
{
    struct sequencer *sequencer = (struct sequencer *)sink;
    struct route *route =
        routes_get(&sequencer->routes, route_name(sequencer, record->topic), sequencer->now);
    bool is_new;
    struct lane *lane = lanes_get(&sequencer->lanes, route, record->key, &is_new);
    record->partition = (int32_t)sequencer->age++;
    sequencer->held++;
    record_queue_add(&lane->waiting, record);
    if (!is_new)
        return;
    make_ready(sequencer, lane);
    sequencer->setup.carrier->set_alarm(sequencer->setup.carrier, 0);
}

static void resolve(struct sequencer *sequencer, struct record *record, enum record_outcome outcome,
                    const char *reason)
{
    sequencer->held--;
    record->sender->resolved(record, outcome, reason);
}

/* Whatever it still has comes back. */
static void close_lane(struct sequencer *sequencer, struct lane *lane, const char *reason)
{
    for (struct record *record; (record = record_queue_take(&lane->waiting));)
        resolve(sequencer, record, RECORD_RETURNED, reason);
    lanes_remove(&sequencer->lanes, lane);
}

/* Returns the records that are not in flight. */
static void clear_route(struct sequencer *sequencer, struct route *route, const char *reason)
{
    while (route->ready_count)
        close_lane(sequencer, route->ready[--route->ready_count].lane, reason);
    for (struct lane **at = &sequencer->resting, *lane; route->lanes && (lane = *at);) {
        if (lane->route == route) {
            *at = lane->next;
            close_lane(sequencer, lane, reason);
        } else {
            at = &lane->next;
        }
    }
}

static void clear_all(struct sequencer *sequencer, const char *reason)
{
    for (struct route *route = sequencer->routes.index; route && sequencer->held;
         route = route->hh.next)
        clear_route(sequencer, route, reason);
}

struct record *sequencer_take(struct sequencer *sequencer, size_t most_records, size_t most_bytes)
{
    struct route *route = routes_take_turn(&sequencer->routes, sequencer->now);
    if (!route)
        return NULL;
    struct record_queue parcel = {0};
    size_t count = 0;
    size_t bytes = 0;
    for (bool fits = true; fits && count < most_records && route->ready_count;) {
        struct lane *lane = route_take_ready(route);
        if (count == 0 && (lane->alone || route->health != ROUTE_HEALTHY))
            most_records = 1;
        size_t before = count;
        lane->taken_at = sequencer->now;
        for (struct record *record;
             fits && count < most_records && (record = lane->waiting.first);) {
            bytes += record_size(record);
            fits = count == 0 || (!lane->alone && bytes <= most_bytes);
            if (fits) {
                record->route = lane;
                record_queue_add(&parcel, record_queue_take(&lane->waiting));
                count++;
            }
        }
        if (count == before)
            route_add_ready(route, lane);
    }
    route->flying++;
    routes_offer_turn(&sequencer->routes, route, sequencer->now);
    return parcel.first;
}

static void deliver(struct sequencer *sequencer, struct record *parcel)
{
    for (struct record *record = parcel, *next; record; record = next) {
        struct lane *lane = record->route;
        next = record->next;
        sequencer->delivered[0]++;
        resolve(sequencer, record, RECORD_DELIVERED, NULL);
        if (next && next->route == lane)
            continue;
        lane->failures = 0;
        lane->alone -= lane->alone > 0;
        if (lane->waiting.first && lane->route->health != ROUTE_BLOCKED)
            make_ready(sequencer, lane);
        else
            close_lane(sequencer, lane, NULL);
    }
}

static void rest(struct sequencer *sequencer, struct lane *lane)
{
    lane->wake_at = sequencer->now + backoff_brief(lane->failures, LONGEST_REST_MS);
    LL_PREPEND(sequencer->resting, lane);
    set_due(sequencer, lane->wake_at);
}

/* Puts each record back at the head of its lane. */
static void take_back(struct sequencer *sequencer, struct record *parcel,
                      const struct parcel_report *report)
{
    while (parcel) {
        struct lane *lane = parcel->route;
        struct record *last = parcel;
        size_t count = 1;
        for (; last->next && last->next->route == lane; last = last->next)
            count++;
        struct record *others = last->next;
        last->next = lane->waiting.first;
        lane->waiting = (struct record_queue){parcel, last->next ? lane->waiting.last : last};
        parcel = others;
        lane->failures += report->fate == PARCEL_FAILED;
        if ((report->fate == PARCEL_REFUSED || lane->failures > 1) && lane->alone < count)
            lane->alone = count;
        if (report->fate == PARCEL_ABANDONED || lane->route->health == ROUTE_BLOCKED)
            close_lane(sequencer, lane, report->reason);
        else if (report->fate == PARCEL_FAILED && lane->route->health == ROUTE_HEALTHY)
            rest(sequencer, lane);
        else
            make_ready(sequencer, lane);
    }
}

static void blame_route(struct sequencer *sequencer, const struct record *parcel, uint64_t event,
                        const struct parcel_report *report)
{
    const struct lane *lane = parcel->route;
    struct route *route = lane->route;
    enum route_health before = route->health;
    char cause[700];
    snprintf(cause, sizeof cause, "%s%s%s%s", *route->name ? "topic " : "", route->name,
             *route->name ? ": " : "", report->reason);
    route_failed(route,
                 &(struct route_failure){cause, event, lane->hash,
                                         report->fate == PARCEL_FAILED     ? ROUTE_DOUBT
                                         : report->fate == PARCEL_UNWANTED ? ROUTE_SLOW_DOWN
                                                                           : ROUTE_BLOCK,
                                         report->wait_ms},
                 sequencer->now);
    if (route->resume_at)
        set_due(sequencer, route->resume_at);
    if (route->health != ROUTE_BLOCKED || before == ROUTE_BLOCKED)
        return;
    log_write(sequencer->setup.log, before == ROUTE_ON_TRIAL ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
              sequencer->setup.name, "rows wait: %s", cause);
    sequencer->has_news = true;
    clear_route(sequencer, route, cause);
}

static void take_setback(struct sequencer *sequencer, struct record *parcel,
                         const struct parcel_report *report)
{
    struct lane *lane = parcel->route;
    uint64_t event = text_hash(0, parcel->headers) | 1;
    enum suspicion suspicion = SUSPICION_NONE;
    bool defers = false;
    if (report->fate == PARCEL_FAILED && !parcel->next) {
        suspicion =
            suspects_add(&sequencer->suspects, event, lane->route->worked_at, sequencer->now);
        defers = suspicion == SUSPICION_GRAVE ||
                 (lane->route->health == ROUTE_ON_TRIAL && parcel->is_of_full_read &&
                  route_is_crowded_by(lane->route, lane));
    }
    if (!suspicion && report->fate != PARCEL_REFUSED && report->fate != PARCEL_ABANDONED)
        blame_route(sequencer, parcel, event, report);
    if (defers || (report->fate == PARCEL_REFUSED && !parcel->next)) {
        resolve(sequencer, parcel, defers ? RECORD_DEFERRED : RECORD_REFUSED, report->reason);
        close_lane(sequencer, lane, NULL);
    } else {
        take_back(sequencer, parcel, report);
    }
}

void sequencer_report(struct sequencer *sequencer, struct record *parcel,
                      const struct parcel_report *report)
{
    struct route *route = ((struct lane *)parcel->route)->route;
    bool was_blocked = route->health >= ROUTE_BLOCKED;
    sequencer->now = timer_now();
    route->flying--;
    if (report->fate == PARCEL_DELIVERED) {
        route_delivered(route, ((struct lane *)parcel->route)->taken_at, sequencer->now);
        deliver(sequencer, parcel);
    } else {
        take_setback(sequencer, parcel, report);
    }
    if (was_blocked && route->health == ROUTE_HEALTHY) {
        log_write(sequencer->setup.log, LOG_LEVEL_INFO, sequencer->setup.name, "recovered from: %s",
                  route->cause);
        sequencer->has_news = true;
    }
    routes_offer_turn(&sequencer->routes, route, sequencer->now);
}

static void end_pauses(struct sequencer *sequencer)
{
    sequencer->due_at = TIMER_NEVER;
    for (struct lane **at = &sequencer->resting, *lane; (lane = *at);) {
        if (sequencer->now < lane->wake_at) {
            set_due(sequencer, lane->wake_at);
            at = &lane->next;
        } else {
            *at = lane->next;
            make_ready(sequencer, lane);
        }
    }
    for (struct route *route = sequencer->routes.index; route; route = route->hh.next) {
        if (sequencer->now < route->resume_at) {
            set_due(sequencer, route->resume_at);
        } else if (route->health == ROUTE_BLOCKED) {
            route->health = ROUTE_ON_TRIAL;
            sequencer->has_news = true;
        }
        routes_offer_turn(&sequencer->routes, route, sequencer->now);
    }
}

/* While the carrier has room, more rows may bring keys that can use it. */
static bool is_full(const struct sequencer *sequencer)
{
    bool queued = sequencer->routes.turns ||
                  (sequencer->routes.latest && sequencer->routes.latest->ready_count);
    return queued &&
           sequencer->held >= LEAST_APPETITE + sequencer->delivered[0] + sequencer->delivered[1];
}

void sequencer_advance(struct sequencer *sequencer)
{
    struct carrier *carrier = sequencer->setup.carrier;
    sequencer->now = timer_now();
    if (sequencer->now >= sequencer->period_ends_at) {
        sequencer->delivered[1] = sequencer->delivered[0];
        sequencer->delivered[0] = 0;
        sequencer->period_ends_at = sequencer->now + LATELY_MS;
    }
    if (sequencer->now >= sequencer->due_at)
        end_pauses(sequencer);
    struct sink_status status = carrier->status(carrier);
    if (status.ready)
        carrier->pump(carrier);
    else
        clear_all(sequencer, status.trouble);
    if (sequencer->due_at != TIMER_NEVER)
        carrier->set_alarm(carrier, sequencer->due_at);
    if (sequencer->has_news || (sequencer->was_full && !is_full(sequencer))) {
        sequencer->has_news = sequencer->was_full = false;
        carrier->changed(carrier);
    }
}

static struct sink_status status(struct sink *sink)
{
    struct sequencer *sequencer = (struct sequencer *)sink;
    struct sink_status status = sequencer->setup.carrier->status(sequencer->setup.carrier);
    const struct route *route = sequencer->routes.latest;
    if (!status.trouble && route && route->failures)
        status.trouble = route->cause;
    /* Every parcel has a deadline, so a silence needs no remedy from the core. */
    status.throttled = true;
    status.full = is_full(sequencer);
    sequencer->was_full = sequencer->was_full || status.full;
    return status;
}

static enum topic_state topic(struct sink *sink, const char *name, const char **why)
{
    struct sequencer *sequencer = (struct sequencer *)sink;
    const struct route *route = routes_find(&sequencer->routes, route_name(sequencer, name));
    if (route && route->health == ROUTE_BLOCKED) {
        if (why)
            *why = route->cause;
        return TOPIC_BLOCKED;
    }
    struct carrier *carrier = sequencer->setup.carrier;
    return carrier->status(carrier).ready ? TOPIC_READY : TOPIC_UNKNOWN;
}

static void abort_records(struct sink *sink)
{
    struct sequencer *sequencer = (struct sequencer *)sink;
    sequencer->setup.carrier->abort(sequencer->setup.carrier);
    clear_all(sequencer, NULL);
    sequencer->setup.carrier->set_alarm(sequencer->setup.carrier, 0);
}

struct sequencer *sequencer_new(const struct sequencer_setup *setup)
{
    static const struct sink_type TYPE = {
        .status = status, .topic = topic, .send = send_record, .abort = abort_records};
    struct sequencer sequencer = {
        .sink = {&TYPE,
                 {.lasting = true, .max_record = setup->max_record, .learns_by_sending = true}},
        .setup = *setup,
        .due_at = TIMER_NEVER};
    return memory_copy(&sequencer, sizeof sequencer);
}

void sequencer_free(struct sequencer *sequencer)
{
    INVARIANT(sequencer->held == 0);
    routes_free(&sequencer->routes);
    lanes_free(&sequencer->lanes);
    suspects_free(&sequencer->suspects);
    free(sequencer);
}

struct sink *sequencer_sink(struct sequencer *sequencer)
{
    return &sequencer->sink;
}
