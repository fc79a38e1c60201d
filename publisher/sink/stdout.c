/* A record counts as delivered once its line has been written. A thread does the writing, so a slow
 * reader holds up the rows and not the loop. */
#include "publisher/sink/sink.h"

#include "runtime/job.h"
#include "runtime/text.h"

#include <errno.h>

struct output {
    uv_loop_t *loop;
    struct timer *timer;
    struct record_queue waiting;
    struct record_queue writing;
    bool busy;
    int failure; /* an errno; the writing thread's while it is busy */
    bool dead;
    struct list no_topics;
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

static void write_blocking(void *data)
{
    struct output *output = data;
    struct buffer line = {0};
    for (const struct record *record = output->writing.first; record; record = record->next) {
        line.size = 0;
        sink_add_line(&line, record);
        if (fwrite(line.data, 1, line.size, stdout) != line.size)
            break;
    }
    if (ferror(stdout) || fflush(stdout) != 0)
        output->failure = errno ? errno : EIO;
    buffer_free(&line);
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

static bool is_ready(void *state)
{
    return !((struct output *)state)->dead;
}

static enum topic_state topic(void *state, const char *name)
{
    (void)state;
    (void)name;
    return TOPIC_READY;
}

static const struct list *blocked(void *state, uint64_t *revision)
{
    *revision = 0;
    return &((struct output *)state)->no_topics;
}

static const struct error *why_blocked(void *state, const char *name)
{
    (void)state;
    (void)name;
    return NULL;
}

static void send_record(void *state, struct record *record, kafka_partitioner_fn *partitioner)
{
    struct output *output = state;
    (void)partitioner;
    record_queue_add(&output->waiting, record);
    timer_by(output->timer, 0);
}

static void abort_output(void *state)
{
    resolve_all(&((struct output *)state)->waiting, RECORD_RETURNED);
}

static void free_output(void *state)
{
    timer_free(((struct output *)state)->timer);
    free(state);
}

struct sink sink_stdout(uv_loop_t *loop, void (*broken)(void *data, const struct error *error),
                        void *data)
{
    static const struct sink_type TYPE = {is_ready,    topic,        blocked,    why_blocked,
                                          send_record, abort_output, free_output};
    struct output *output = memory_zeroed(1, sizeof *output);
    *output = (struct output){
        .loop = loop, .timer = timer_new(loop, on_timer, output), .broken = broken, .data = data};
    return (struct sink){&TYPE, output};
}
