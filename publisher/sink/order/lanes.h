/* The lanes of a sequencer, by route and key. Pure logic. */
#pragma once

#include "publisher/sink/order/route.h"

/* A zeroed set is an empty one. */
struct lanes {
    struct lane *index;
    struct lane *spare;
};

/* The key's lane, or else a new one, which sets `is_new`. No key always gets a new one. */
struct lane *lanes_get(struct lanes *lanes, struct route *route, struct slice key, bool *is_new);
/* It must have no records. */
void lanes_remove(struct lanes *lanes, struct lane *lane);
/* All must have been removed. */
void lanes_free(struct lanes *lanes);
