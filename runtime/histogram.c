#include "runtime/histogram.h"

#include <math.h>

const double HISTOGRAM_SECONDS[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,  0.25,    0.5,
                                    1,     2.5,    5,     15,   60,    300,  1800, INFINITY};
const double HISTOGRAM_ROWS[] = {1, 4, 16, 64, 256, 1024, 4096, INFINITY};

void histogram_add(struct histogram *histogram, double value)
{
    size_t at = 0;
    while (value > histogram->bounds[at])
        at++;
    histogram->counts[at]++;
    histogram->sum += value;
}
