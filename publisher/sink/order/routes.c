#include "publisher/sink/order/routes.h"

#include <utlist.h>

/* Routes without records are forgotten once there are so many more than last time. */
#define SPARE_ROUTES 1024
#define BLOCK_MEMORY_MS 60000

void routes_offer_turn(struct routes *routes, struct route *route, uint64_t now)
{
    if (route->has_turn || !route_is_open(route, now))
        return;
    route->has_turn = true;
    DL_APPEND(routes->turns, route);
}

static void end_turn(struct routes *routes, struct route *route)
{
    if (route->has_turn)
        DL_DELETE(routes->turns, route);
    route->has_turn = false;
}

struct route *routes_take_turn(struct routes *routes, uint64_t now)
{
    for (struct route *route; (route = routes->turns);) {
        route->has_turn = false;
        DL_DELETE(routes->turns, route);
        if (route_is_open(route, now))
            return route;
    }
    return NULL;
}

static void forget_idle(struct routes *routes, uint64_t now)
{
    struct route *route = routes->index;
    HASH_CLEAR(hh, routes->index);
    for (struct route *next; route; route = next) {
        next = route->hh.next;
        if (route->lanes || (route->resume_at && now < route->resume_at + BLOCK_MEMORY_MS)) {
            HASH_ADD_KEYPTR(hh, routes->index, route->name, strlen(route->name), route);
        } else {
            end_turn(routes, route);
            route_free(route);
        }
    }
    routes->latest = NULL;
    routes->kept = HASH_COUNT(routes->index);
}

struct route *routes_find(struct routes *routes, const char *name)
{
    if (!routes->latest || strcmp(routes->latest->name, name) != 0)
        HASH_FIND_STR(routes->index, name, routes->latest);
    return routes->latest;
}

struct route *routes_get(struct routes *routes, const char *name, uint64_t now)
{
    struct route *route = routes_find(routes, name);
    if (route)
        return route;
    if (HASH_COUNT(routes->index) >= 2 * routes->kept + SPARE_ROUTES)
        forget_idle(routes, now);
    route = route_new(name);
    HASH_ADD_KEYPTR(hh, routes->index, route->name, strlen(route->name), route);
    return routes->latest = route;
}

void routes_free(struct routes *routes)
{
    forget_idle(routes, UINT64_MAX);
}
