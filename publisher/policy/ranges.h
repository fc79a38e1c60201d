/* A set of row ids, as ascending ranges that do not touch. A zeroed one is empty. Pure logic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
    int64_t first;
    int64_t last;
};

struct ranges {
    struct range *items;
    size_t count;
};

/* `first` must not be below the start of the last range. */
void ranges_append(struct ranges *ranges, int64_t first, int64_t last);
void ranges_add(struct ranges *ranges, int64_t first, int64_t last);
void ranges_subtract(struct ranges *ranges, const struct ranges *removed);
void ranges_remove(struct ranges *ranges, int64_t first, int64_t last);
bool ranges_have(const struct ranges *ranges, int64_t id);
void ranges_free(struct ranges *ranges);
