/* The routes of a sequencer, by name. Those that have a lane to send take turns. Pure logic. */
#pragma once

#include "publisher/sink/order/route.h"

/* A zeroed set is an empty one. */
struct routes {
    struct route *index;  /* Go through all of them by `hh.next`. */
    struct route *latest; /* What the last lookup gave. */
    struct route *turns;  /* Those that may be open. */
    size_t kept;          /* How many were left when idle ones were last forgotten. */
};

/* NULL if there is none. */
struct route *routes_find(struct routes *routes, const char *name);
/* Makes it if there is none. That may forget routes that have no lanes and no recent pause. */
struct route *routes_get(struct routes *routes, const char *name, uint64_t now);
/* No route may have lanes. */
void routes_free(struct routes *routes);

/* Puts the route in line if it is open, and not in line yet. */
void routes_offer_turn(struct routes *routes, struct route *route, uint64_t now);
/* Takes the first open route out of the line. NULL if there is none. */
struct route *routes_take_turn(struct routes *routes, uint64_t now);
