/* An error: what kind it is, what happened and, where it helps, what to do. A zeroed one is none.
 */
#pragma once

#include "runtime/memory.h"

#include <stdbool.h>

enum error_class {
    ERROR_NONE,
    ERROR_CONNECTION, /* a server is away; try again when it is back */
    ERROR_TRANSIENT,  /* a lock, a timeout, a deadlock; try again shortly */
    ERROR_ROW,        /* one row's data is at fault */
    ERROR_SETTINGS,   /* the user's settings are wrong */
    ERROR_FATAL,      /* it will go on failing until a person acts */
};

struct error {
    enum error_class class;
    char sqlstate[6]; /* empty unless PostgreSQL reported it */
    char message[640];
    char hint[384];
};

/* Returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, enum error_class class, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* These return false too. */
bool error_hint(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "context: " before the message. */
bool error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether waiting may be enough. */
bool error_passes(const struct error *error);
bool error_is(const struct error *error, const char *sqlstate);
