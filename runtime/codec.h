/* Compression of single values. Any thread may call, each with its own compressor. */
#pragma once

#include "runtime/buffer.h"

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_LZ4, /* the frame format */
    COMPRESSION_BROTLI,
    COMPRESSION_LZ4_BLOCK, /* RayTree's: a 4-byte little-endian length, then one raw block */
};

/* As the settings name them; users get the last through format: raytree. */
extern const char *const COMPRESSION_NAMES[];

/* Keeps the library's state from one value to the next. Start with {.kind = kind}. */
struct compressor {
    enum compression kind;
    void *state;
};

/* Adds the compressed form of `value`, which is below 1 GiB, to `out`. */
void compressor_run(struct compressor *compressor, struct slice value, struct buffer *out);
void compressor_free(struct compressor *compressor);

/* The value of the content-encoding header; NULL for none. */
const char *codec_encoding(enum compression kind);
/* Whether a content-encoding header names one of ours. */
bool codec_is_known(struct slice encoding);

/* Undoes the compression that a content-encoding header names, adding to `out`. False if it is not
 * one of ours, the data is damaged, or the result is larger than `limit`. */
bool codec_expand(struct slice encoding, struct slice value, size_t limit, struct buffer *out);
