/* The events whose sending has failed, to tell an event that a server cannot handle from a server
 * that handles nothing. Pure logic. */
#pragma once

#include <stdint.h>

/* A zeroed set is an empty one. It forgets the oldest of very many. */
struct suspects {
    struct suspect *index;
};

enum suspicion {
    SUSPICION_NONE,  /* Nothing else has got through since it first failed. */
    SUSPICION_SOME,  /* Other events have. */
    SUSPICION_GRAVE, /* And it has gone on failing. */
};

/* Notes a failure. `delivered_at` is when its topic last took any event. */
enum suspicion suspects_add(struct suspects *suspects, uint64_t event, uint64_t delivered_at,
                            uint64_t now);
void suspects_free(struct suspects *suspects);
