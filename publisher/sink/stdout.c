/* A record counts as delivered once its line has been written. A thread does the writing, so a slow
 * reader holds up the rows and not the loop. */
#include "publisher/sink/stdout.h"

#include "runtime/job.h"
#include "runtime/text.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define WRITE_SIZE 65536

/* Every outbox has the same sink. */
struct output {
    struct destination destination;
    struct sink sink;
    uv_loop_t *loop;
    struct timer *timer;
    struct record_queue waiting;
    struct record_queue writing;
    bool busy;
    int failure; /* an errno; the writing thread's while it is busy */
    bool dead;
    void (*broken)(void *data, const struct error *error);
    void *data;
};

/* Text is a string, and other bytes are {"base64":"..."}. */
static void add_bytes(struct buffer *out, struct slice bytes)
{
    if (!bytes.data) {
        buffer_add_text(out, "null");
    } else if (text_utf8_prefix(bytes) == bytes.size) {
        text_add_json(out, bytes);
    } else {
        buffer_add_text(out, "{\"base64\":\"");
        text_add_base64(out, bytes);
        buffer_add_text(out, "\"}");
    }
}

void sink_add_line(struct buffer *out, const struct record *record)
{
    buffer_add_text(out, "{\"topic\":");
    text_add_json(out, slice_of(record->topic));
    buffer_add_text(out, ",\"key\":");
    add_bytes(out, record->key);
    buffer_add_text(out, ",\"headers\":{");
    struct slice rest = record->headers;
    for (struct slice name, value; record_next_header(&rest, &name, &value);) {
        text_add_json(out, name);
        buffer_add_char(out, ':');
        add_bytes(out, value);
        buffer_add_text(out, rest.size ? "," : "");
    }
    buffer_add_text(out, "},\"value\":");
    add_bytes(out, record->value);
    buffer_add_text(out, "}\n");
}

/* It holds no lock of the C library's while it waits, so the process can exit meanwhile. */
static void write_blocking(void *data)
{
    struct output *output = data;
    struct buffer lines = {0};
    for (const struct record *record = output->writing.first; record && !output->failure;
         record = record->next) {
        sink_add_line(&lines, record);
        if (record->next && lines.size < WRITE_SIZE)
            continue;
        for (size_t done = 0; done < lines.size && !output->failure;) {
            ssize_t written = write(STDOUT_FILENO, lines.data + done, lines.size - done);
            if (written >= 0)
                done += (size_t)written;
            else if (errno == EAGAIN) /* Whoever shares the descriptor can make it non-blocking. */
                poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
            else if (errno != EINTR)
                output->failure = errno;
        }
        lines.size = 0;
    }
    buffer_free(&lines);
}

static void resolve_all(struct record_queue *queue, enum record_outcome outcome)
{
    for (struct record *record; (record = record_queue_take(queue));)
        record->sender->resolved(record, outcome, NULL);
}

static void on_written(void *data)
{
    struct output *output = data;
    output->busy = false;
    output->dead = output->failure != 0;
    resolve_all(&output->writing, output->dead ? RECORD_RETURNED : RECORD_DELIVERED);
    timer_after(output->timer, 0);
    if (output->dead) {
        struct error error;
        error_set(&error, ERROR_FATAL, "cannot write to standard output: %s",
                  strerror(output->failure));
        output->broken(output->data, &error);
    }
}

static void on_timer(void *data)
{
    struct output *output = data;
    if (output->dead)
        resolve_all(&output->waiting, RECORD_RETURNED);
    if (output->busy || !output->waiting.first)
        return;
    output->writing = output->waiting;
    output->waiting = (struct record_queue){0};
    output->busy = true;
    job_start(output->loop, write_blocking, on_written, output);
}

static struct output *output_of(struct sink *sink)
{
    return (struct output *)((char *)sink - offsetof(struct output, sink));
}

static struct sink_status status(struct sink *sink)
{
    return (struct sink_status){.ready = !output_of(sink)->dead};
}

static enum topic_state topic(struct sink *sink, const char *name, const char **why)
{
    (void)sink;
    (void)name;
    (void)why;
    return TOPIC_READY;
}

static void send_record(struct sink *sink, struct record *record)
{
    record_queue_add(&output_of(sink)->waiting, record);
    timer_by(output_of(sink)->timer, 0);
}

static void abort_output(struct sink *sink)
{
    resolve_all(&output_of(sink)->waiting, RECORD_RETURNED);
}

static struct sink *attach(struct destination *destination, const struct outbox_settings *outbox,
                           callback_fn *changed, void *data)
{
    (void)outbox;
    (void)changed;
    (void)data;
    return &((struct output *)destination)->sink;
}

static void free_output(struct destination *destination)
{
    timer_free(((struct output *)destination)->timer);
    free(destination);
}

struct destination *stdout_open(const struct destination_setup *setup, struct error *error)
{
    static const struct sink_type TYPE = {
        .status = status, .topic = topic, .send = send_record, .abort = abort_output};
    const struct surroundings *surroundings = setup->surroundings;
    (void)error;
    struct output *output = memory_zeroed(1, sizeof *output);
    /* It takes what Kafka would, so that a trial shows the same failures. */
    *output = (struct output){
        .destination = {.attach = attach, .free = free_output},
        .sink = {&TYPE, {.max_record = kafka_settings_max_record(surroundings->kafka)}},
        .loop = surroundings->loop,
        .timer = timer_new(surroundings->loop, on_timer, output),
        .broken = setup->broken,
        .data = setup->data};
    return &output->destination;
}
