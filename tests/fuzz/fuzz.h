/* Each target is a program for libFuzzer. Besides the sanitizers, each checks a property. */
#pragma once

#include "runtime/buffer.h"

#include <stdlib.h>

#define HOLDS(condition) ((condition) ? (void)0 : abort())

/* The input is followed by a NUL. */
void fuzz(struct slice input);

/* Takes the part before the next 0xff off the input. */
struct slice fuzz_take(struct slice *input);
