#include "runtime/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool error_set(struct error *error, enum error_class class, const char *format, ...)
{
    struct error fresh = {.class = class};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
    return false;
}

bool error_hint(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->hint, sizeof error->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool error_wrap(struct error *error, const char *format, ...)
{
    char context[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    char *message = memory_format("%s: %s", context, error->message);
    snprintf(error->message, sizeof error->message, "%s", message);
    free(message);
    return false;
}

bool error_passes(const struct error *error)
{
    return error->class == ERROR_CONNECTION || error->class == ERROR_TRANSIENT;
}

bool error_is(const struct error *error, const char *sqlstate)
{
    return strcmp(error->sqlstate, sqlstate) == 0;
}
