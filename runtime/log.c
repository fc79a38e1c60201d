#include "runtime/log.h"

#include "runtime/log_writer.h"
#include "runtime/redact.h"
#include "runtime/text.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <time.h>

/* Tokens rotate for as long as the process lives, so only the newest are remembered. */
#define MAX_ROTATING_SECRETS 32

const char *const LOG_LEVEL_NAMES[] = {"debug", "info", "warning", "error", NULL};
const char *const LOG_FORMAT_NAMES[] = {"text", "json", NULL};

struct log {
    struct log_writer *writer;
    _Atomic uint64_t dropped;
    _Atomic uint64_t untold; /* of those, how many no line has told of */
    _Atomic enum log_level level;
    enum log_format format;
    pthread_mutex_t mutex; /* guards the secrets */
    struct list secrets;
    size_t next_replaced;
};

struct log *log_new(FILE *stream, enum log_level level, enum log_format format)
{
    struct log *log = memory_zeroed(1, sizeof *log);
    *log = (struct log){
        .writer = stream ? log_writer_new(fileno(stream)) : NULL, .level = level, .format = format};
    pthread_mutex_init(&log->mutex, NULL);
    return log;
}

void log_set_level(struct log *log, enum log_level level)
{
    log->level = level;
}

void log_flush(struct log *log)
{
    if (log->writer)
        log_writer_flush(log->writer);
}

uint64_t log_dropped(struct log *log)
{
    return log->dropped;
}

void log_free(struct log *log)
{
    if (log->writer)
        log_writer_free(log->writer);
    pthread_mutex_destroy(&log->mutex);
    list_free(&log->secrets);
    free(log);
}

void log_hide(struct log *log, const char *secret)
{
    pthread_mutex_lock(&log->mutex);
    if (!list_has(&log->secrets, secret)) {
        if (log->secrets.count < 2 * (size_t)MAX_ROTATING_SECRETS) {
            list_add(&log->secrets, secret);
        } else {
            size_t slot = MAX_ROTATING_SECRETS + log->next_replaced++ % MAX_ROTATING_SECRETS;
            free(log->secrets.items[slot]);
            log->secrets.items[slot] = memory_text(secret);
        }
    }
    pthread_mutex_unlock(&log->mutex);
}

char *log_redact(struct log *log, const char *text)
{
    struct buffer redacted = {0};
    pthread_mutex_lock(&log->mutex);
    redact(&redacted, text, &log->secrets);
    pthread_mutex_unlock(&log->mutex);
    struct buffer printable = {0};
    text_add_printable(&printable, buffer_slice(&redacted));
    buffer_free(&redacted);
    return buffer_take(&printable);
}

/* `key` names the part in JSON, and `before` leads up to it in text. */
static void add_part(struct log *log, struct buffer *line, const char *key, const char *before,
                     const char *text)
{
    char *safe = log_redact(log, text);
    if (log->format == LOG_FORMAT_JSON) {
        buffer_format(line, ",\"%s\":", key);
        text_add_json(line, slice_of(safe));
    } else {
        buffer_format(line, "%s%s", before, safe);
    }
    free(safe);
}

static void add_line(struct log *log, struct buffer *line, enum log_level level,
                     const char *subject, const char *message, const char *hint)
{
    bool json = log->format == LOG_FORMAT_JSON;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    buffer_add_text(line, json ? "{\"time\":\"" : "");
    text_add_time(line, now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000);
    buffer_format(line, json ? "Z\",\"level\":\"%s\"" : "Z %s", LOG_LEVEL_NAMES[level]);
    add_part(log, line, "subject", " ", subject);
    add_part(log, line, "message", ": ", message);
    if (*hint)
        add_part(log, line, "hint", "; hint: ", hint);
    buffer_add_text(line, json ? "}\n" : "\n");
}

static void write_line(struct log *log, enum log_level level, const char *subject,
                       const char *message, const char *hint)
{
    if (level < log->level || !log->writer)
        return;
    struct buffer lines = {0};
    uint64_t untold = atomic_exchange(&log->untold, 0);
    if (untold) {
        char *notice = memory_format(
            "%" PRIu64 " lines were dropped, because the log was not being read", untold);
        add_line(log, &lines, LOG_LEVEL_WARNING, "log", notice, "");
        free(notice);
    }
    add_line(log, &lines, level, subject, message, hint);
    if (!log_writer_add(log->writer, buffer_slice(&lines))) {
        log->dropped++;
        log->untold += untold + 1;
    }
    buffer_free(&lines);
}

void log_write(struct log *log, enum log_level level, const char *subject, const char *format, ...)
{
    if (level < log->level)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_line(log, level, subject, message, "");
}

void log_error(struct log *log, const char *subject, const struct error *error)
{
    write_line(log, error_passes(error) ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR, subject,
               error->message, error->hint);
}
