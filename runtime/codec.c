#include "runtime/codec.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <brotli/encode.h>
#include <endian.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <zlib.h>

#define GZIP_FRAMING 16
#define EXPAND_STEP 65536

const char *const COMPRESSION_NAMES[] = {"none", "gzip", "lz4", "brotli", NULL};

/* With room for the worst case, compression fails only for want of memory. */
static void must(bool succeeded)
{
    if (!succeeded)
        abort();
}

/* libdeflate takes little over half of zlib's time for a small value, but cannot expand a stream.
 */
static void gzip_compress(void **state, struct slice value, struct buffer *out)
{
    *state = *state ? *state : libdeflate_alloc_compressor(1);
    must(*state != NULL);
    size_t room = libdeflate_gzip_compress_bound(*state, value.size);
    size_t size =
        libdeflate_gzip_compress(*state, value.data, value.size, buffer_room(out, room), room);
    must(size > 0);
    out->size += size;
}

static void gzip_free(void *state)
{
    libdeflate_free_compressor(state);
}

static bool gzip_expand(struct slice value, size_t end, struct buffer *out)
{
    z_stream stream = {.next_in = (const Bytef *)value.data, .avail_in = (uInt)value.size};
    int status = inflateInit2(&stream, MAX_WBITS + GZIP_FRAMING);
    while (status == Z_OK && out->size <= end) {
        stream.next_out = (Bytef *)buffer_room(out, EXPAND_STEP);
        stream.avail_out = EXPAND_STEP;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size += EXPAND_STEP - stream.avail_out;
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END && stream.avail_in == 0;
}

static void lz4_compress(void **state, struct slice value, struct buffer *out)
{
    (void)state;
    size_t room = LZ4F_compressFrameBound(value.size, NULL);
    size_t size = LZ4F_compressFrame(buffer_room(out, room), room, value.data, value.size, NULL);
    must(!LZ4F_isError(size));
    out->size += size;
}

static bool lz4_expand(struct slice value, size_t end, struct buffer *out)
{
    LZ4F_dctx *context;
    must(!LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    size_t wanted = 1;
    for (bool moved = true; moved && wanted && !LZ4F_isError(wanted) && out->size <= end;) {
        size_t made = EXPAND_STEP;
        size_t taken = value.size;
        wanted = LZ4F_decompress(context, buffer_room(out, made), &made, value.data, &taken, NULL);
        out->size += made;
        value = (struct slice){value.data + taken, value.size - taken};
        moved = made || taken;
    }
    LZ4F_freeDecompressionContext(context);
    return wanted == 0 && value.size == 0;
}

static void block_compress(void **state, struct slice value, struct buffer *out)
{
    (void)state;
    uint32_t length = htole32((uint32_t)value.size);
    buffer_add(out, &length, sizeof length);
    int room = LZ4_compressBound((int)value.size);
    int size =
        LZ4_compress_default(value.data, buffer_room(out, (size_t)room), (int)value.size, room);
    must(size > 0);
    out->size += (size_t)size;
}

static bool block_expand(struct slice value, size_t end, struct buffer *out)
{
    uint32_t length;
    if (value.size < sizeof length)
        return false;
    memcpy(&length, value.data, sizeof length);
    length = le32toh(length);
    if (length > INT32_MAX || out->size + length > end ||
        LZ4_decompress_safe(value.data + sizeof length, buffer_room(out, length),
                            (int)(value.size - sizeof length), (int)length) != (int)length)
        return false;
    out->size += length;
    return true;
}

static void brotli_compress(void **state, struct slice value, struct buffer *out)
{
    (void)state;
    size_t size = BrotliEncoderMaxCompressedSize(value.size);
    uint8_t *room = (uint8_t *)buffer_room(out, size);
    must(BrotliEncoderCompress(1, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, value.size,
                               (const uint8_t *)value.data, &size, room));
    out->size += size;
}

static bool brotli_expand(struct slice value, size_t end, struct buffer *out)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    must(state);
    const uint8_t *next = (const uint8_t *)value.data;
    BrotliDecoderResult status = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    while (status == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && out->size <= end) {
        size_t left = EXPAND_STEP;
        uint8_t *room = (uint8_t *)buffer_room(out, left);
        status = BrotliDecoderDecompressStream(state, &value.size, &next, &left, &room, NULL);
        out->size += EXPAND_STEP - left;
    }
    BrotliDecoderDestroyInstance(state);
    return status == BROTLI_DECODER_RESULT_SUCCESS && value.size == 0;
}

static const struct codec {
    const char *encoding;
    void (*compress)(void **state, struct slice value, struct buffer *out);
    /* Stops soon after `out` has grown past `end`. */
    bool (*expand)(struct slice value, size_t end, struct buffer *out);
    void (*free)(void *state);
} CODECS[] = {
    [COMPRESSION_GZIP] = {"gzip", gzip_compress, gzip_expand, gzip_free},
    [COMPRESSION_LZ4] = {"lz4", lz4_compress, lz4_expand, NULL},
    [COMPRESSION_BROTLI] = {"br", brotli_compress, brotli_expand, NULL},
    [COMPRESSION_LZ4_BLOCK] = {"lz4-block", block_compress, block_expand, NULL},
};

void compressor_run(struct compressor *compressor, struct slice value, struct buffer *out)
{
    CODECS[compressor->kind].compress(&compressor->state, value, out);
}

void compressor_free(struct compressor *compressor)
{
    if (compressor->state)
        CODECS[compressor->kind].free(compressor->state);
    compressor->state = NULL;
}

const char *codec_encoding(enum compression kind)
{
    return CODECS[kind].encoding;
}

static const struct codec *find(struct slice encoding)
{
    for (size_t i = COMPRESSION_NONE + 1; i < COUNT_OF(CODECS); i++)
        if (slice_is(encoding, CODECS[i].encoding))
            return &CODECS[i];
    return NULL;
}

bool codec_is_known(struct slice encoding)
{
    return find(encoding) != NULL;
}

bool codec_expand(struct slice encoding, struct slice value, size_t limit, struct buffer *out)
{
    size_t end = out->size + limit;
    const struct codec *codec = find(encoding);
    return codec && codec->expand(value, end, out) && out->size <= end;
}
