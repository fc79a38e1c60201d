#include "runtime/log_writer.h"

#include "runtime/invariant.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define MAX_QUEUED_BYTES (1 << 20)
/* After a line has taken longer than this, no caller waits for a while. */
#define WAIT_MS 5
#define NO_WAITING_MS 1000
#define FLUSH_MS 500

struct log_writer {
    int descriptor;
    pthread_t thread;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t changed;
    struct buffer queued;
    uint64_t added, written; /* bytes so far */
    uint64_t wait_again_at;
    enum { WRITER_OPEN, WRITER_CLOSING, WRITER_LEFT_BEHIND } state;
};

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* One write for each line keeps it whole in a pipe that other processes write to. */
static void write_lines(int descriptor, struct slice lines)
{
    while (lines.size) {
        const char *end = memchr(lines.data, '\n', lines.size);
        ssize_t size =
            write(descriptor, lines.data, end ? (size_t)(end + 1 - lines.data) : lines.size);
        if (size >= 0)
            lines = (struct slice){lines.data + size, lines.size - (size_t)size};
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

static void destroy(struct log_writer *writer)
{
    pthread_cond_destroy(&writer->changed);
    pthread_mutex_destroy(&writer->mutex);
    buffer_free(&writer->queued);
    free(writer);
}

static void *run(void *data)
{
    struct log_writer *writer = data;
    pthread_mutex_lock(&writer->mutex);
    while (writer->state == WRITER_OPEN) {
        if (writer->queued.size == 0) {
            pthread_cond_wait(&writer->changed, &writer->mutex);
            continue;
        }
        struct buffer lines = writer->queued;
        writer->queued = (struct buffer){0};
        pthread_mutex_unlock(&writer->mutex);
        write_lines(writer->descriptor, buffer_slice(&lines));
        pthread_mutex_lock(&writer->mutex);
        writer->written += lines.size;
        buffer_free(&lines);
        pthread_cond_broadcast(&writer->changed);
    }
    bool left_behind = writer->state == WRITER_LEFT_BEHIND;
    pthread_mutex_unlock(&writer->mutex);
    if (left_behind)
        destroy(writer);
    return NULL;
}

struct log_writer *log_writer_new(int descriptor)
{
    struct log_writer *writer = memory_zeroed(1, sizeof *writer);
    writer->descriptor = descriptor;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&writer->mutex, NULL);
    int failure = pthread_create(&writer->thread, NULL, run, writer);
    INVARIANT(!failure);
    return writer;
}

/* With the mutex held. Returns whether all that has been added so far is written. */
static bool await_written(struct log_writer *writer, uint64_t timeout_ms)
{
    uint64_t goal = writer->added;
    uint64_t deadline = now_ms() + timeout_ms;
    const struct timespec until = {(time_t)(deadline / 1000), (long)(deadline % 1000) * 1000000};
    while (writer->written < goal)
        if (pthread_cond_timedwait(&writer->changed, &writer->mutex, &until) != 0)
            break;
    return writer->written >= goal;
}

bool log_writer_add(struct log_writer *writer, struct slice line)
{
    pthread_mutex_lock(&writer->mutex);
    bool fits = writer->added - writer->written + line.size <= MAX_QUEUED_BYTES;
    if (fits) {
        buffer_add(&writer->queued, line.data, line.size);
        writer->added += line.size;
        pthread_cond_broadcast(&writer->changed);
        if (now_ms() >= writer->wait_again_at && !await_written(writer, WAIT_MS))
            writer->wait_again_at = now_ms() + NO_WAITING_MS;
    }
    pthread_mutex_unlock(&writer->mutex);
    return fits;
}

void log_writer_flush(struct log_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    await_written(writer, FLUSH_MS);
    pthread_mutex_unlock(&writer->mutex);
}

void log_writer_free(struct log_writer *writer)
{
    pthread_t thread = writer->thread;
    pthread_mutex_lock(&writer->mutex);
    bool written = await_written(writer, FLUSH_MS);
    writer->state = written ? WRITER_CLOSING : WRITER_LEFT_BEHIND;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->mutex);
    if (!written) {
        pthread_detach(thread);
        return;
    }
    pthread_join(thread, NULL);
    destroy(writer);
}
