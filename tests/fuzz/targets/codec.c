/* Any bytes round-trip, and any bytes can be offered for expansion. */
#include "runtime/codec.h"
#include "fuzz/fuzz.h"

void fuzz(struct slice input)
{
    for (enum compression kind = COMPRESSION_GZIP; kind <= COMPRESSION_LZ4_BLOCK; kind++) {
        struct compressor compressor = {.kind = kind};
        struct slice encoding = slice_of(codec_encoding(kind));
        struct buffer packed = {0};
        struct buffer out = {0};
        HOLDS(!codec_expand(encoding, input, 1000, &out) || out.size <= 1000);
        out.size = 0;
        compressor_run(&compressor, input, &packed);
        HOLDS(codec_expand(encoding, buffer_slice(&packed), input.size, &out));
        HOLDS(out.size == input.size && memcmp(out.data, input.data, input.size) == 0);
        compressor_free(&compressor);
        buffer_free(&packed);
        buffer_free(&out);
    }
}
