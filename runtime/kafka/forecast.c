#include "runtime/kafka/forecast.h"

#include <lz4.h>
#include <strings.h>

/* for the difference between the broker's clock and ours */
#define CLOCK_MARGIN_MS 60000

enum batch_codec forecast_codec(const struct pairs *properties)
{
    enum batch_codec codec = BATCH_CODEC_LZ4;
    size_t settings = 0;
    for (const struct pair *pair = properties->items; pair < properties->items + properties->count;
         pair++) {
        if (!strstr(pair->name, "compression."))
            continue;
        settings++;
        codec = strcasecmp(pair->value, "none") == 0  ? BATCH_CODEC_NONE
                : strcasecmp(pair->value, "lz4") == 0 ? BATCH_CODEC_LZ4
                                                      : BATCH_CODEC_OTHER;
    }
    return settings > 1 ? BATCH_CODEC_OTHER : codec;
}

/* The record's own bytes, in the order in which a batch has them. */
static void add_content(struct buffer *content, const struct record *record)
{
    buffer_add(content, record->key.data, record->key.size);
    buffer_add(content, record->value.data, record->value.size);
    struct slice rest = record->headers;
    for (struct slice name, value; record_next_header(&rest, &name, &value);) {
        buffer_add(content, name.data, name.size);
        buffer_add(content, value.data, value.size);
    }
}

/* The library's own run of lz4 sees other framing, and can do slightly better or worse. */
static size_t least_lz4_size(struct slice content)
{
    if (content.size > LZ4_MAX_INPUT_SIZE)
        return 0;
    int room = LZ4_compressBound((int)content.size);
    char *compressed = memory_resize(NULL, (size_t)room, 1);
    size_t size = (size_t)LZ4_compress_default(content.data, compressed, (int)content.size, room);
    free(compressed);
    size = size < content.size ? size : content.size;
    /* Bytes that do not compress at all leave no doubt. */
    size_t doubt = size == content.size ? size / 64 : size / 8;
    return size - doubt;
}

bool forecast_too_large(const struct record *record, enum batch_codec codec, size_t max_batch_bytes)
{
    if (record_size(record) <= max_batch_bytes || codec == BATCH_CODEC_OTHER)
        return false;
    struct buffer content = {0};
    add_content(&content, record);
    size_t size = codec == BATCH_CODEC_LZ4 ? least_lz4_size(buffer_slice(&content)) : content.size;
    buffer_free(&content);
    return size > max_batch_bytes;
}

bool forecast_untimely(const struct record *record, int64_t now_ms, int64_t max_ahead_ms,
                       int64_t max_behind_ms)
{
    if (record->time_ms <= 0)
        return false;
    int64_t ahead = record->time_ms - now_ms;
    return (max_ahead_ms && ahead - CLOCK_MARGIN_MS > max_ahead_ms) ||
           (max_behind_ms && -ahead - CLOCK_MARGIN_MS > max_behind_ms);
}
