/* What the metrics say about an inbox's source or a mirror. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct feed_stats {
    bool owned;
    bool stalled;
    uint64_t consumed;
    int64_t lag; /* -1 if it is not known. */
};
