/* Counts of values by size, as Prometheus wants them. Pure logic. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_MAX_BOUNDS 20

struct histogram {
    const double *bounds; /* ascending, ending with INFINITY */
    uint64_t counts[HISTOGRAM_MAX_BOUNDS];
    double sum;
};

extern const double HISTOGRAM_SECONDS[];
extern const double HISTOGRAM_ROWS[];

void histogram_add(struct histogram *histogram, double value);
