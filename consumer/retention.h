/* An inbox's retention: deleting processed messages in small chunks. Loop thread only. */
#pragma once

#include "consumer/target.h"
#include "schema/declared.h"

/* Only the functions below change it. */
struct retention {
    const struct surroundings *surroundings;
    const struct target *target;
    struct timer *timer; /* It is set whenever there is more to do. */
    uint64_t chunk_size;
    struct outage outage;
    bool purging;
    uint64_t purge_at;
};

/* All of these must outlive it, and it must not move. */
struct retention retention_new(const struct surroundings *surroundings, const struct target *target,
                               struct timer *timer, uint64_t chunk_size);
/* Sends a delete if one is due. It does nothing for a table that keeps everything. */
void retention_advance(struct retention *retention);
