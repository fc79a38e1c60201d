/* Allocation that cannot fail: without memory the process aborts, and a successor recovers. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

/* Everything returned here is the caller's, to free(). */
void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *memory, size_t count, size_t size);
/* Copies `size` bytes and puts a NUL after them. */
void *memory_copy(const void *bytes, size_t size);
/* NULL stays NULL. */
char *memory_text(const char *text);
char *memory_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* Returns the array with room for a zeroed item at index `count`. It must only ever have been
 * allocated by this function, which doubles it at each power of two. */
void *memory_extend(void *items, size_t count, size_t size);

/* Adds a zeroed item to an array and gives its address. */
#define APPEND(items, count)                                                                       \
    ((items) = memory_extend((items), (count), sizeof *(items)), &(items)[(count)++])
