/* Counts the holders of something, and frees it with the last. One thread at a time may call. */
#pragma once

#include <stddef.h>

struct share {
    size_t holders;
    void (*release)(struct share *share);
};

/* Both take NULL, for something that outlives all who use it. */
static inline void share_hold(struct share *share)
{
    if (share)
        share->holders++;
}

static inline void share_drop(struct share *share)
{
    if (share && --share->holders == 0)
        share->release(share);
}
