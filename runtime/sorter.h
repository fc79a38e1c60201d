/* Sorts any number of items of one size in a fixed amount of memory. What does not fit goes to a
 * file without a name in $TMPDIR, or /tmp. It blocks. */
#pragma once

#include "runtime/error.h"

typedef int sorter_order_fn(const void *left, const void *right);

struct sorter;

/* It keeps about `memory` bytes of items. */
struct sorter *sorter_new(size_t item_size, sorter_order_fn *order, size_t memory);
/* Copies the item. Not after sorter_next(). */
void sorter_add(struct sorter *sorter, const void *item);
/* Copies the next item in order to `item`. False after the last, and after a failure. */
bool sorter_next(struct sorter *sorter, void *item);
/* False if the file has failed, so that items are missing. */
bool sorter_check(const struct sorter *sorter, struct error *error);
void sorter_free(struct sorter *sorter);
