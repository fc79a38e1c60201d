#include "consumer/arrival.h"

#include "runtime/codec.h"
#include "runtime/text.h"

/* It stands before each header's name and value. */
struct header_sizes {
    uint32_t name, value;
};

#define NO_VALUE UINT32_MAX

static bool get_header(const rd_kafka_headers_t *headers, size_t index, struct slice *name,
                       struct slice *value)
{
    const char *text;
    const void *bytes;
    if (!headers || rd_kafka_header_get_all(headers, index, &text, &bytes, &value->size))
        return false;
    *name = slice_of(text);
    value->data = bytes;
    return true;
}

static struct slice put(char **at, struct slice bytes)
{
    if (!bytes.data)
        return (struct slice){0};
    struct slice copy = {memcpy(*at, bytes.data, bytes.size), bytes.size};
    *at += bytes.size;
    return copy;
}

static void expand(struct arrival *arrival, struct slice encoding, size_t max_size)
{
    struct buffer expanded = {0};
    arrival->unreadable = !codec_expand(encoding, arrival->sent, max_size, &expanded);
    if (arrival->unreadable) {
        buffer_free(&expanded);
        return;
    }
    arrival->expanded = memory_resize(expanded.data, expanded.size, 1);
    arrival->value = (struct slice){arrival->expanded, expanded.size};
    arrival->size += expanded.size;
}

struct arrival *arrival_new(const rd_kafka_message_t *message, size_t max_size)
{
    rd_kafka_headers_t *headers = NULL;
    if (rd_kafka_message_headers(message, &headers))
        headers = NULL;
    struct slice name;
    struct slice value;
    size_t count = 0;
    size_t envelope = message->key_len;
    for (; get_header(headers, count, &name, &value); count++)
        envelope += name.size + value.size + 1;
    size_t size = envelope + count * sizeof(struct header_sizes) + message->len;
    struct arrival *arrival = memory_resize(NULL, sizeof *arrival + size, 1);
    *arrival = (struct arrival){.offset = message->offset,
                                .size = size,
                                .topic = rd_kafka_topic_name(message->rkt),
                                .partition = message->partition,
                                .unreadable = message->len > max_size,
                                .time_ms = rd_kafka_message_timestamp(message, NULL),
                                .envelope = envelope};
    char *at = (char *)(arrival + 1);
    arrival->key = put(&at, (struct slice){message->key, message->key_len});
    arrival->value = arrival->sent = put(&at, (struct slice){message->payload, message->len});
    arrival->headers.data = at;
    struct slice encoding = {0};
    for (size_t i = 0; get_header(headers, i, &name, &value); i++) {
        struct header_sizes sizes = {(uint32_t)name.size,
                                     value.data ? (uint32_t)value.size : NO_VALUE};
        put(&at, (struct slice){(const char *)&sizes, sizeof sizes});
        put(&at, name);
        put(&at, value);
        encoding = slice_is(name, "content-encoding") ? value : encoding;
    }
    arrival->headers.size = (size_t)(at - arrival->headers.data);
    if (arrival->value.data && encoding.data && codec_is_known(encoding))
        expand(arrival, encoding, max_size);
    return arrival;
}

void arrival_free(struct arrival *arrival)
{
    free(arrival->digest);
    free(arrival->expanded);
    free(arrival);
}

bool arrival_next_header(struct slice *rest, struct slice *name, struct slice *value)
{
    struct header_sizes sizes;
    if (rest->size == 0)
        return false;
    memcpy(&sizes, rest->data, sizeof sizes);
    *name = (struct slice){rest->data + sizeof sizes, sizes.name};
    *value = sizes.value == NO_VALUE ? (struct slice){0}
                                     : (struct slice){name->data + name->size, sizes.value};
    size_t taken = sizeof sizes + name->size + value->size;
    *rest = (struct slice){rest->data + taken, rest->size - taken};
    return true;
}

struct slice arrival_header(const struct arrival *arrival, const char *name)
{
    size_t size = strlen(name);
    struct slice found = {0};
    for (struct slice rest = arrival->headers, its, value;
         arrival_next_header(&rest, &its, &value);)
        if (its.size == size && memcmp(its.data, name, size) == 0)
            found = value;
    return found;
}

static uint64_t hash_more(uint64_t hash, struct slice bytes)
{
    return text_hash(hash + bytes.size + (bytes.data != NULL), bytes);
}

/* The hash is stored, so this must never change. */
struct anchor arrival_anchor(const struct arrival *arrival)
{
    uint64_t hash = hash_more(hash_more((uint64_t)arrival->time_ms, arrival->key), arrival->sent);
    for (struct slice rest = arrival->headers, name, value;
         arrival_next_header(&rest, &name, &value);)
        hash = hash_more(hash_more(hash, name), value);
    return (struct anchor){arrival->offset, (int64_t)(hash >> 1 | 1), arrival->time_ms};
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
