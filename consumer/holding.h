/* The records that one partition holds, oldest first. It does no I/O.
 *
 * Of them the first `vouched` may be written, and an open look speaks for the next `vouching`. */
#pragma once

#include "consumer/arrival.h"

/* Of all the partitions of a subscription. */
struct holding_sums {
    size_t records, bytes;
};

/* Only the functions below change it. Start with {sums}. */
struct holding {
    struct holding_sums *sums;
    struct arrival *oldest, *newest;
    size_t count, vouched, vouching;
    struct anchor vouching_anchor; /* Of the last of those. */
};

/* Takes the arrival. */
void holding_add(struct holding *holding, struct arrival *arrival);
/* A look begins, which speaks for all that is held by now. */
void holding_begin_vouching(struct holding *holding);
/* It has found `anchor` in place. Moves that on to the newest record that it spoke for. */
void holding_vouch(struct holding *holding, struct anchor *anchor);
/* The record at that place, counted from 0. */
const struct arrival *holding_at(const struct holding *holding, size_t index);
/* Frees the oldest, which have been vouched for. */
void holding_release(struct holding *holding, size_t count);
void holding_clear(struct holding *holding);
