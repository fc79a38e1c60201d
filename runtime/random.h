/* Randomness from the operating system. */
#pragma once

#include <stdint.h>

uint64_t random_bits(void);
/* From 0 up to, but not including, 1. */
double random_fraction(void);
