#include "publisher/sink/link/wire.h"

#include "runtime/invariant.h"
#include "runtime/job.h"

#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A buffer that has grown beyond this is not kept for the next messages. */
#define KEPT_BYTES 262144
#define NO_VALUE SIZE_MAX

/* The topic with its NUL, the key, the value and the headers follow. */
struct envelope {
    uint64_t tag;
    size_t sizes[4];
};

struct wire {
    uv_async_t news;
    const struct wire_protocol *protocol;
    struct wire_setup setup;
    struct outbox_settings outbox; /* The thread may outlast a reload that removes the outbox. */
    int bell;
    struct error end; /* The thread's, until it has ended. */

    void (*heard)(void *data, const struct wire_news *news); /* These three are the loop's. */
    void *data;
    struct buffer added;

    pthread_mutex_t lock; /* For the rest. */
    bool is_up, is_closed;
    int socket;
    char throttle[200];
    struct buffer messages;
    struct wire_answer *answers;
    size_t answer_count;
};

static void tell(struct wire *wire, const struct error *end)
{
    char throttle[sizeof wire->throttle];
    pthread_mutex_lock(&wire->lock);
    struct wire_answer *answers = wire->answers;
    struct wire_news news = {wire->is_up, *wire->throttle ? throttle : NULL, answers,
                             wire->answer_count, end};
    memcpy(throttle, wire->throttle, sizeof throttle);
    wire->answers = NULL;
    wire->answer_count = 0;
    pthread_mutex_unlock(&wire->lock);
    if (wire->heard)
        wire->heard(wire->data, &news);
    for (size_t i = 0; i < news.answer_count; i++) {
        free(answers[i].topic);
        free(answers[i].reason);
    }
    free(answers);
}

static void on_news(uv_async_t *handle)
{
    tell(handle->data, NULL);
}

static void on_closed(uv_handle_t *handle)
{
    struct wire *wire = handle->data;
    close(wire->bell);
    share_drop(wire->outbox.share);
    pthread_mutex_destroy(&wire->lock);
    buffer_free(&wire->added);
    buffer_free(&wire->messages);
    free(wire);
}

static void on_ended(void *data)
{
    struct wire *wire = data;
    tell(wire, &wire->end);
    uv_close((uv_handle_t *)&wire->news, on_closed);
}

static void run(void *data)
{
    struct wire *wire = data;
    wire->protocol->run(wire, &wire->setup, &wire->end);
}

struct wire *wire_open(uv_loop_t *loop, const struct wire_protocol *protocol,
                       const struct wire_setup *setup,
                       void (*heard)(void *data, const struct wire_news *news), void *data)
{
    struct wire *wire = memory_zeroed(1, sizeof *wire);
    *wire = (struct wire){.protocol = protocol,
                          .setup = *setup,
                          .outbox = *setup->outbox,
                          .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          .heard = heard,
                          .data = data,
                          .socket = -1};
    wire->setup.outbox = &wire->outbox;
    share_hold(wire->outbox.share);
    int failure = uv_async_init(loop, &wire->news, on_news);
    INVARIANT(!failure && wire->bell >= 0);
    wire->news.data = wire;
    pthread_mutex_init(&wire->lock, NULL);
    job_start(loop, run, on_ended, wire);
    return wire;
}

void wire_close(struct wire *wire, bool abruptly)
{
    wire->heard = NULL;
    pthread_mutex_lock(&wire->lock);
    wire->is_closed = true;
    if (wire->socket >= 0 && abruptly)
        shutdown(wire->socket, SHUT_RDWR);
    pthread_mutex_unlock(&wire->lock);
    eventfd_write(wire->bell, 1);
}

void wire_add(struct wire *wire, uint64_t tag, const struct record *record)
{
    const struct slice parts[] = {
        {record->topic, strlen(record->topic) + 1}, record->key, record->value, record->headers};
    struct envelope envelope = {tag};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        envelope.sizes[i] = parts[i].data ? parts[i].size : NO_VALUE;
    buffer_add(&wire->added, &envelope, sizeof envelope);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add(&wire->added, parts[i].data, parts[i].size);
}

bool wire_next(struct slice *rest, uint64_t *tag, struct record *record)
{
    if (rest->size == 0)
        return false;
    struct envelope envelope;
    memcpy(&envelope, rest->data, sizeof envelope);
    const char *at = rest->data + sizeof envelope;
    struct slice parts[COUNT_OF(envelope.sizes)] = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (envelope.sizes[i] != NO_VALUE)
            parts[i] = (struct slice){at, envelope.sizes[i]};
        at += parts[i].size;
    }
    *rest = (struct slice){at, rest->size - (size_t)(at - rest->data)};
    *tag = envelope.tag;
    *record = (struct record){
        .topic = parts[0].data, .key = parts[1], .value = parts[2], .headers = parts[3]};
    return true;
}

static void swap(struct buffer *a, struct buffer *b)
{
    struct buffer first = *a;
    *a = *b;
    *b = first;
}

static void empty(struct buffer *buffer)
{
    buffer->size = 0;
    if (buffer->capacity > KEPT_BYTES)
        buffer_free(buffer);
}

void wire_flush(struct wire *wire)
{
    if (wire->added.size == 0)
        return;
    pthread_mutex_lock(&wire->lock);
    bool is_first = wire->messages.size == 0;
    if (is_first)
        swap(&wire->messages, &wire->added);
    else
        buffer_add(&wire->messages, wire->added.data, wire->added.size);
    pthread_mutex_unlock(&wire->lock);
    empty(&wire->added);
    if (is_first)
        eventfd_write(wire->bell, 1);
}

int wire_bell(const struct wire *wire)
{
    return wire->bell;
}

bool wire_take(struct wire *wire, struct buffer *messages)
{
    eventfd_t rings;
    eventfd_read(wire->bell, &rings);
    empty(messages);
    pthread_mutex_lock(&wire->lock);
    swap(&wire->messages, messages);
    bool is_open = !wire->is_closed;
    pthread_mutex_unlock(&wire->lock);
    return is_open;
}

void wire_set_socket(struct wire *wire, int socket)
{
    pthread_mutex_lock(&wire->lock);
    wire->socket = socket;
    pthread_mutex_unlock(&wire->lock);
}

void wire_up(struct wire *wire)
{
    pthread_mutex_lock(&wire->lock);
    wire->is_up = true;
    pthread_mutex_unlock(&wire->lock);
    uv_async_send(&wire->news);
}

void wire_throttle(struct wire *wire, const char *reason)
{
    pthread_mutex_lock(&wire->lock);
    snprintf(wire->throttle, sizeof wire->throttle, "%s", reason ? reason : "");
    pthread_mutex_unlock(&wire->lock);
    uv_async_send(&wire->news);
}

static void add_answer(struct wire *wire, struct wire_answer answer)
{
    pthread_mutex_lock(&wire->lock);
    bool is_first = wire->answer_count == 0;
    *APPEND(wire->answers, wire->answer_count) = answer;
    pthread_mutex_unlock(&wire->lock);
    if (is_first)
        uv_async_send(&wire->news);
}

void wire_answer(struct wire *wire, uint64_t tag, enum parcel_fate fate, const char *reason)
{
    add_answer(wire, (struct wire_answer){tag, NULL, fate, memory_text(reason)});
}

void wire_answer_topic(struct wire *wire, struct slice topic, enum parcel_fate fate,
                       const char *reason)
{
    add_answer(wire, (struct wire_answer){0, memory_copy(topic.data, topic.size), fate,
                                          memory_text(reason)});
}
