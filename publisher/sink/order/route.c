#include "publisher/sink/order/route.h"

#include "runtime/random.h"

#define FAILURES_TO_AIL 4
#define AILING_MS 1000
#define FIRST_PAUSE_MS 64
#define LONGEST_PAUSE_MS 4096
/* While one event alone has failed, rows of other keys may well go through, and must not wait long.
 */
#define LONGEST_PAUSE_FOR_ONE_MS 1024
/* If more keys than this share a read and none gets through, the server is taken to be at fault. */
#define FEW_KEYS 16

struct route *route_new(const char *name)
{
    return memory_copy(&(struct route){.name = memory_text(name)}, sizeof(struct route));
}

void route_free(struct route *route)
{
    free(route->name);
    free(route->ready);
    free(route->cause);
    free(route);
}

static bool is_older(struct ready_lane a, struct ready_lane b)
{
    return a.age - b.age > INT32_MAX;
}

/* Puts the lane into the heap, which has a hole at that place. */
static void place(struct route *route, size_t hole, struct ready_lane lane)
{
    struct ready_lane *heap = route->ready;
    for (; hole > 0 && is_older(lane, heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap[hole] = heap[(hole - 1) / 2];
    for (size_t child; (child = 2 * hole + 1) < route->ready_count; hole = child) {
        child += child + 1 < route->ready_count && is_older(heap[child + 1], heap[child]);
        if (!is_older(heap[child], lane))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = lane;
}

void route_add_ready(struct route *route, struct lane *lane)
{
    if (route->ready_count == route->ready_room) {
        route->ready_room = 2 * route->ready_room + 4;
        route->ready = memory_resize(route->ready, route->ready_room, sizeof *route->ready);
    }
    place(route, route->ready_count++,
          (struct ready_lane){lane, (uint32_t)lane->waiting.first->partition});
}

bool route_is_open(const struct route *route, uint64_t now)
{
    return route->ready_count && now >= route->resume_at &&
           (route->health == ROUTE_HEALTHY || route->flying == 0);
}

struct lane *route_take_ready(struct route *route)
{
    size_t index = 0;
    if (route->health != ROUTE_HEALTHY) {
        index = (size_t)(random_fraction() * (double)route->ready_count);
        if (route->ready[index].lane->hash == route->last_culprit)
            index = (index + 1) % route->ready_count;
    }
    struct lane *lane = route->ready[index].lane;
    if (index < --route->ready_count)
        place(route, index, route->ready[route->ready_count]);
    return lane;
}

static size_t count_waiting(const struct lane *lane)
{
    size_t count = 0;
    for (const struct record *record = lane->waiting.first; record; record = record->next)
        count++;
    return count;
}

bool route_is_crowded_by(const struct route *route, const struct lane *lane)
{
    size_t own = 1 + count_waiting(lane);
    size_t all = own;
    for (size_t i = 0; i < route->ready_count; i++)
        all += count_waiting(route->ready[i].lane);
    return own * FEW_KEYS >= all;
}

void route_delivered(struct route *route, uint64_t sent_at, uint64_t now)
{
    route->worked_at = sent_at > route->worked_at ? sent_at : route->worked_at;
    route->failures = 0;
    if (now < route->hold_until)
        return;
    route->health = ROUTE_HEALTHY;
    route->pauses = 0;
    route->resume_at = 0;
}

/* Pauses of one length end together, since each try costs the outbox a new scan. */
static void begin_pause(struct route *route, uint64_t now)
{
    uint64_t longest = route->first_culprit ? LONGEST_PAUSE_FOR_ONE_MS : LONGEST_PAUSE_MS;
    uint64_t pause = (uint64_t)FIRST_PAUSE_MS << route->pauses;
    if (pause < longest)
        route->pauses++;
    else
        pause = longest;
    route->resume_at = (now + pause / 2) / pause * pause + pause;
}

void route_failed(struct route *route, const struct route_failure *failure, uint64_t now)
{
    if (route->failures++ == 0)
        route->first_culprit = failure->event;
    if (route->first_culprit != failure->event || failure->verdict != ROUTE_DOUBT)
        route->first_culprit = 0;
    route->last_culprit = failure->lane;
    free(route->cause);
    route->cause = memory_text(failure->reason);
    if (route->health == ROUTE_HEALTHY) {
        if (failure->verdict == ROUTE_DOUBT && route->failures < FAILURES_TO_AIL)
            return;
        route->health = ROUTE_AILING;
        route->ailing_since = now;
    }
    if (now >= route->resume_at)
        begin_pause(route, now);
    if (now + failure->wait_ms > route->resume_at)
        route->resume_at = now + failure->wait_ms;
    if (failure->verdict == ROUTE_SLOW_DOWN)
        route->hold_until = route->resume_at;
    if (failure->verdict == ROUTE_BLOCK || route->health == ROUTE_ON_TRIAL ||
        route->resume_at > route->ailing_since + AILING_MS)
        route->health = ROUTE_BLOCKED;
}
