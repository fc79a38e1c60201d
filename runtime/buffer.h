/* Bytes that grow, and views of bytes. A zeroed buffer is an empty one. */
#pragma once

#include "runtime/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Somebody else's bytes. NULL data means "no value", which is not the same as an empty one. */
struct slice {
    const char *data;
    size_t size;
};

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

static inline bool slice_is(struct slice slice, const char *text)
{
    return slice.data && slice.size == strlen(text) && memcmp(slice.data, text, slice.size) == 0;
}

void buffer_grow(struct buffer *buffer, size_t room);

/* Returns space for `room` more bytes; add what was used to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t room)
{
    if (buffer->capacity - buffer->size <= room)
        buffer_grow(buffer, room);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
    char *end = buffer_room(buffer, size);
    if (bytes)
        memcpy(end, bytes, size);
    buffer->size += size;
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

static inline void buffer_add_char(struct buffer *buffer, char c)
{
    buffer_add(buffer, &c, 1);
}

static inline struct slice buffer_slice(struct buffer *buffer)
{
    buffer_room(buffer, 0);
    return (struct slice){buffer->data, buffer->size};
}

/* Adds `separator` unless the buffer is empty. */
void buffer_separate(struct buffer *buffer, const char *separator);
void buffer_add_integer(struct buffer *buffer, int64_t value);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer);
/* The contents as a C string for the caller to free; the buffer is empty again. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
