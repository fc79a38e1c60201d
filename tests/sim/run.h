/* One run: writers and faults for a while, then calm, in which all must come right. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tally {
    uint64_t runs;
    uint64_t events;
    uint64_t sidecars;
    uint64_t virtual_seconds;
};

/* It returns only if every promise was kept. */
void run_seed(uint64_t seed, bool tracing, struct tally *tally);
