/* Virtual time, chance and the trace. One seed decides all that happens in a run. */
#pragma once

#include "runtime/memory.h"

#include <stdbool.h>
#include <stdint.h>

#define MS UINT64_C(1000)
#define SECOND (1000 * MS)

/* A process, as far as time is concerned. What is meant for it waits while it is frozen, and is
 * dropped once it is dead. */
struct actor {
    char name[8];
    bool dead;
    uint64_t frozen_until;
};

typedef void happening_fn(void *data);

void world_begin(uint64_t seed, bool tracing);
/* In microseconds. */
uint64_t world_now(void);
/* `actor` is NULL for what happens outside the sidecars. */
void world_after(uint64_t delay, struct actor *actor, happening_fn *happen, void *data);
/* Lets things happen until that much time has passed. */
void world_run(uint64_t duration);
/* Zeroed memory that lasts until the next run. */
void *world_allocate(size_t size);

uint64_t draw_bits(void);
/* A number below `limit`. */
uint64_t draw(uint64_t limit);
uint64_t draw_between(uint64_t least, uint64_t most);
/* True once in so many times; never for 0. */
bool once_in(uint64_t times);
#define PICK(...)                                                                                  \
    ((const uint64_t[]){__VA_ARGS__}[draw(COUNT_OF(((const uint64_t[]){__VA_ARGS__})))])

void trace(const char *format, ...) PRINTF_LIKE(1, 2);
/* Ends the process with status 1. If it is tracing, it prints the end of the trace first. */
_Noreturn void fail(const char *format, ...) PRINTF_LIKE(1, 2);
/* How many lines of the trace are printed. */
void world_show_lines(size_t lines);
