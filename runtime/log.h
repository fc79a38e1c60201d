/* One line for each thing that happens, as text or JSON, without secrets. Any thread may log.
 * Logging never blocks: when nobody reads the stream, lines are dropped and counted. */
#pragma once

#include "runtime/error.h"

#include <stdint.h>
#include <stdio.h>

enum log_level { LOG_LEVEL_DEBUG, LOG_LEVEL_INFO, LOG_LEVEL_WARNING, LOG_LEVEL_ERROR };
enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

extern const char *const LOG_LEVEL_NAMES[];
extern const char *const LOG_FORMAT_NAMES[];

struct log;

/* A log without a stream only redacts. */
struct log *log_new(FILE *stream, enum log_level level, enum log_format format);
void log_set_level(struct log *log, enum log_level level);
/* Gives the lines that are not written yet a last moment, as log_free() does. */
void log_flush(struct log *log);
void log_free(struct log *log);
/* How many lines have been dropped. */
uint64_t log_dropped(struct log *log);

/* From now on `secret` shows as ***. */
void log_hide(struct log *log, const char *secret);
/* `text` as it would be logged, for the caller to store or show, and to free. */
char *log_redact(struct log *log, const char *text);

/* `subject` is what the line is about: a table, "database", "kafka". */
void log_write(struct log *log, enum log_level level, const char *subject, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* A warning if waiting may be enough, else an error. */
void log_error(struct log *log, const char *subject, const struct error *error);
