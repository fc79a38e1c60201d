/* Exponential backoff, as a value. */
#pragma once

#include <stdint.h>

struct backoff {
    uint64_t initial_ms;
    uint64_t max_ms;
    double factor;
    double jitter; /* 0.2 spreads each delay by a fifth either way */
};

/* The delay after `failures` failures in a row (1 or more). `fraction` is a random one. */
uint64_t backoff_delay(const struct backoff *backoff, uint64_t failures, double fraction);
/* The delay for faults that usually pass by themselves: 50 ms, doubling up to `max_ms`. */
uint64_t backoff_brief(uint64_t failures, uint64_t max_ms);
