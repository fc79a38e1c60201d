#include "runtime/random.h"

#include <stdlib.h>
#include <uv.h>

uint64_t random_bits(void)
{
    uint64_t bits;
    if (uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL) != 0)
        abort();
    return bits;
}

double random_fraction(void)
{
    return (double)(random_bits() >> 11) / (double)(UINT64_C(1) << 53);
}
