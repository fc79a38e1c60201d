#include "consumer/arrival.h"

#include "runtime/codec.h"
#include "runtime/kafka/probe.h"
#include "runtime/text.h"

static bool get_header(const rd_kafka_message_t *message, size_t index, struct slice *name,
                       struct slice *value)
{
    rd_kafka_headers_t *headers;
    const char *text;
    const void *bytes;
    if (rd_kafka_message_headers(message, &headers) ||
        rd_kafka_header_get_all(headers, index, &text, &bytes, &value->size))
        return false;
    *name = slice_of(text);
    value->data = bytes;
    return true;
}

static void expand(struct arrival *arrival, struct slice encoding, size_t max_size)
{
    arrival->unreadable = !codec_expand(encoding, arrival->value, max_size, &arrival->expanded);
    if (arrival->unreadable) {
        buffer_free(&arrival->expanded);
        return;
    }
    arrival->expanded.data = memory_resize(arrival->expanded.data, arrival->expanded.size, 1);
    arrival->value = (struct slice){arrival->expanded.data, arrival->expanded.size};
}

struct arrival *arrival_new(rd_kafka_message_t *message, size_t max_size)
{
    struct arrival *arrival = memory_resize(NULL, 1, sizeof *arrival);
    *arrival = (struct arrival){.message = message,
                                .value = {message->payload, message->len},
                                .unreadable = message->len > max_size,
                                .envelope = message->key_len};
    struct slice encoding = {0};
    struct slice name;
    struct slice value;
    for (size_t i = 0; get_header(message, i, &name, &value); i++) {
        arrival->envelope += name.size + value.size + 1;
        encoding = slice_is(name, "content-encoding") ? value : encoding;
    }
    if (arrival->value.data && codec_is_known(encoding))
        expand(arrival, encoding, max_size);
    arrival->size = arrival->envelope + message->len + arrival->expanded.size;
    return arrival;
}

void arrival_free(struct arrival *arrival)
{
    buffer_free(&arrival->expanded);
    rd_kafka_message_destroy(arrival->message);
    free(arrival);
}

static uint64_t hash_more(uint64_t hash, struct slice bytes)
{
    return text_hash(hash + bytes.size + (bytes.data != NULL), bytes);
}

/* The hash is stored, so this must never change. */
struct anchor arrival_anchor(const rd_kafka_message_t *message)
{
    int64_t time_ms = rd_kafka_message_timestamp(message, NULL);
    uint64_t hash = hash_more((uint64_t)time_ms, (struct slice){message->key, message->key_len});
    hash = hash_more(hash, (struct slice){message->payload, message->len});
    struct slice name;
    struct slice value;
    for (size_t i = 0; get_header(message, i, &name, &value); i++)
        hash = hash_more(hash_more(hash, name), value);
    return (struct anchor){message->offset, (int64_t)(hash >> 1 | 1), time_ms};
}

bool fetch_is_out_of_range(rd_kafka_resp_err_t code)
{
    /* librdkafka 2.1 added the last, which it calls _LOG_TRUNCATION. */
    return code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
           code == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE ||
           code == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET + 1;
}

bool fetch_is_bad_batch(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__BAD_COMPRESSION || code == RD_KAFKA_RESP_ERR__BAD_MSG ||
           code == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED;
}
