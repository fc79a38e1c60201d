#include "runtime/kafka/expansion.h"

#include "runtime/invariant.h"

#include <dlfcn.h>
#include <lz4frame.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define NAME "pgcrier"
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
    size_t limit;     /* 0 on a thread that has none. */
    size_t response;  /* What the finished batches of this response have expanded to. */
    size_t lz4_batch; /* What the unfinished one has. */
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

/* How large the present batch may become. librdkafka expands gzip twice, first to learn its size.
 */
static size_t allowance(void)
{
    size_t left = thread.response < 2 * thread.limit ? 2 * thread.limit - thread.response : 0;
    return left < thread.limit ? left : thread.limit;
}

EXPORTED int inflate(z_streamp strm, int flush)
{
    if (!thread.inflate)
        find_original(&thread.inflate, "inflate");
    int status = thread.inflate(strm, flush);
    if (thread.limit && strm->total_out > allowance())
        return Z_MEM_ERROR;
    thread.response += status == Z_STREAM_END ? strm->total_out : 0;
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
    size_t room = allowance() + 1 - thread.lz4_batch;
    *dstSizePtr = *dstSizePtr < room ? *dstSizePtr : room;
    size_t wanted = thread.lz4(dctx, dstBuffer, dstSizePtr, srcBuffer, srcSizePtr, dOptPtr);
    thread.lz4_batch += *dstSizePtr;
    wanted = thread.lz4_batch > allowance() ? GENERIC_ERROR : wanted;
    thread.response += wanted == 0 ? thread.lz4_batch : 0;
    thread.lz4_batch = wanted == 0 || LZ4F_isError(wanted) ? 0 : thread.lz4_batch;
    return wanted;
}

size_t ZSTD_decompress(void *out, size_t room, const void *in, size_t size)
{
    if (!thread.zstd)
        find_original(&thread.zstd, "ZSTD_decompress");
    bool narrowed = thread.limit && room > allowance();
    room = narrowed ? allowance() : room;
    size_t made = thread.zstd(out, room, in, size);
    if (made > room)
        return narrowed ? GENERIC_ERROR : made;
    thread.response += made;
    return made;
}

static rd_kafka_resp_err_t on_thread_started(rd_kafka_t *handle, rd_kafka_thread_type_t type,
                                             const char *name, void *data)
{
    (void)name;
    (void)data;
    char limit[24] = "";
    rd_kafka_conf_get(rd_kafka_conf(handle), "receive.message.max.bytes", limit,
                      &(size_t){sizeof limit});
    thread.limit = type == RD_KAFKA_THREAD_BROKER ? strtoul(limit, NULL, 10) : 0;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_response(rd_kafka_t *handle, int socket, const char *broker,
                                       int32_t broker_id, int16_t api, int16_t version,
                                       int32_t correlation, size_t size, int64_t took,
                                       rd_kafka_resp_err_t code, void *data)
{
    (void)handle, (void)socket, (void)broker, (void)broker_id, (void)api, (void)version;
    (void)correlation, (void)size, (void)took, (void)code, (void)data;
    thread.response = thread.lz4_batch = 0;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *handle, const rd_kafka_conf_t *conf, void *data,
                                  char *reason, size_t reason_size)
{
    (void)conf, (void)data, (void)reason, (void)reason_size;
    rd_kafka_interceptor_add_on_thread_start(handle, NAME, on_thread_started, NULL);
    return rd_kafka_interceptor_add_on_response_received(handle, NAME, on_response, NULL);
}

void kafka_expansion_bound(rd_kafka_conf_t *conf, void *unused)
{
    (void)unused;
    rd_kafka_conf_interceptor_add_on_new(conf, NAME, on_new, NULL);
}
