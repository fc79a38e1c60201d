#include "runtime/kafka/expansion.h"

#include "runtime/invariant.h"

#include <dlfcn.h>
#include <lz4frame.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define EXPORTED __attribute__((visibility("default")))
/* What lz4 and zstd both take for an error of no particular kind. */
#define GENERIC_ERROR ((size_t)-1)

/* The libraries' own functions. The program need not link zstd, so its header is not used. */
typedef int inflate_fn(z_streamp stream, int flush);
typedef size_t lz4_fn(LZ4F_dctx *context, void *out, size_t *made, const void *in, size_t *taken,
                      const LZ4F_decompressOptions_t *options);
typedef size_t zstd_fn(void *out, size_t room, const void *in, size_t size);
EXPORTED zstd_fn ZSTD_decompress;

static _Thread_local struct {
    size_t limit; /* 0 on a thread that has none. */
    size_t budget;
    _Atomic uint64_t *deferrals;
    const void *gzip_batch; /* Where the last one began. */
    bool gzip_again;        /* librdkafka expands gzip twice, first to learn its size. */
    size_t response;        /* What the finished batches of this response have expanded to. */
    size_t lz4_batch;       /* What the unfinished one has. */
    inflate_fn *inflate;
    lz4_fn *lz4;
    zstd_fn *zstd;
} thread;

static void find_original(void *function, const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
    INVARIANT(found);
    memcpy(function, &found, sizeof found);
}

static bool defer(void)
{
    bool spent = thread.budget && thread.response >= thread.budget;
    if (spent)
        ++*thread.deferrals;
    return spent;
}

EXPORTED int inflate(z_streamp strm, int flush)
{
    if (!thread.inflate)
        find_original(&thread.inflate, "inflate");
    if (thread.limit && strm->total_in == 0) {
        thread.gzip_again = strm->next_in == thread.gzip_batch;
        if (!thread.gzip_again && defer())
            return Z_MEM_ERROR;
        thread.gzip_batch = strm->next_in;
    }
    int status = thread.inflate(strm, flush);
    if (thread.limit && strm->total_out > thread.limit)
        return Z_MEM_ERROR;
    thread.response += status == Z_STREAM_END && !thread.gzip_again ? strm->total_out : 0;
    return status;
}

EXPORTED size_t LZ4F_decompress(LZ4F_dctx *dctx, void *dstBuffer, size_t *dstSizePtr,
                                const void *srcBuffer, size_t *srcSizePtr,
                                const LZ4F_decompressOptions_t *dOptPtr)
{
    if (!thread.lz4)
        find_original(&thread.lz4, "LZ4F_decompress");
    if (!thread.limit)
        return thread.lz4(dctx, dstBuffer, dstSizePtr, srcBuffer, srcSizePtr, dOptPtr);
    if (defer())
        return GENERIC_ERROR;
    size_t room = thread.limit + 1 - thread.lz4_batch;
    *dstSizePtr = *dstSizePtr < room ? *dstSizePtr : room;
    size_t wanted = thread.lz4(dctx, dstBuffer, dstSizePtr, srcBuffer, srcSizePtr, dOptPtr);
    thread.lz4_batch += *dstSizePtr;
    wanted = thread.lz4_batch > thread.limit ? GENERIC_ERROR : wanted;
    thread.response += wanted == 0 ? thread.lz4_batch : 0;
    thread.lz4_batch = wanted == 0 || LZ4F_isError(wanted) ? 0 : thread.lz4_batch;
    return wanted;
}

size_t ZSTD_decompress(void *out, size_t room, const void *in, size_t size)
{
    if (!thread.zstd)
        find_original(&thread.zstd, "ZSTD_decompress");
    if (defer())
        return GENERIC_ERROR;
    bool narrowed = thread.limit && room > thread.limit;
    room = narrowed ? thread.limit : room;
    size_t made = thread.zstd(out, room, in, size);
    if (made > room)
        return narrowed ? GENERIC_ERROR : made;
    thread.response += made;
    return made;
}

void kafka_expansion_limit(size_t limit, _Atomic uint64_t *deferrals)
{
    thread.limit = limit;
    thread.deferrals = deferrals;
}

void kafka_expansion_begin_response(size_t budget)
{
    thread.budget = thread.limit ? budget : 0;
    thread.response = thread.lz4_batch = 0;
    thread.gzip_batch = NULL;
}
