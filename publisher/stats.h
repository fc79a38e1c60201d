/* What this process has done for one outbox. */
#pragma once

#include "runtime/histogram.h"

#include <stdbool.h>

struct outbox_stats {
    bool owned;
    bool stalled; /* It holds the lease or tries to take it, and rows are not moving. */
    uint64_t published;
    uint64_t published_bytes;
    uint64_t failed;
    uint64_t lost_claims;
    uint64_t purged;
    uint64_t fired;
    uint64_t to_drain; /* about how many rows a drain began with */
    struct histogram batch_rows;
    struct histogram delay; /* seconds from a row's creation to its acknowledgement */
};
