/* The events whose sending has failed, to tell an event that a server cannot handle from a server
 * that handles nothing. Pure logic. */
#pragma once

#include <stdint.h>

/* A zeroed set is an empty one. It forgets the oldest of very many. */
struct suspects {
    struct suspect *index;
};

enum suspicion {
    SUSPICION_NONE,  /* Nothing that was sent since it first failed has got through. */
    SUSPICION_SOME,  /* Other events have. */
    SUSPICION_GRAVE, /* And it has gone on failing. */
};

/* Notes a failure. `worked_at` is when the latest event that its topic took was sent. */
enum suspicion suspects_add(struct suspects *suspects, uint64_t event, uint64_t worked_at,
                            uint64_t now);
void suspects_free(struct suspects *suspects);
