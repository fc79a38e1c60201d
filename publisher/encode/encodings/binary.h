/* The numbers that Avro and Protobuf write alike, and the texts of their schemas. Pure logic. */
#pragma once

#include "publisher/encode/typed/writer.h"

#include <endian.h>

#define MAX_VARINT 10

/* Returns its size. */
static inline size_t binary_put_varint(char *at, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        at[size++] = (char)(value | 0x80);
    at[size++] = (char)value;
    return size;
}

static inline void binary_add_varint(struct buffer *out, uint64_t value)
{
    char *at = buffer_room(out, MAX_VARINT);
    out->size += binary_put_varint(at, value);
}

static inline void binary_add_float(struct buffer *out, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = htole32(bits);
    buffer_add(out, &bits, sizeof bits);
}

static inline void binary_add_double(struct buffer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits);
    buffer_add(out, &bits, sizeof bits);
}

void avro_add_schema(struct buffer *out, const struct node *root, const char *topic, bool relaxed);
void protobuf_add_schema(struct buffer *out, const struct node *root, const char *topic,
                         bool relaxed);
void protobuf_add_merged(struct buffer *out, const char *schema, const char *latest);
