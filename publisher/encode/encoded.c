#include "publisher/encode/encoded.h"

#include <stdarg.h>
#include <stdio.h>

bool flaw_set(struct flaw *flaw, const char *tag, const char *format, ...)
{
    flaw->tag = tag;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(flaw->message, sizeof flaw->message, format, arguments);
    va_end(arguments);
    return false;
}

struct flaw *encoded_add_flaw(struct encoded *encoded, size_t index, bool final)
{
    struct row_flaw *flaw = APPEND(encoded->flaws, encoded->flaw_count);
    flaw->index = index;
    flaw->final = final;
    return &flaw->flaw;
}

void encoded_free(struct encoded *encoded)
{
    free(encoded->records);
    free(encoded->flaws);
    buffer_free(&encoded->bytes);
    *encoded = (struct encoded){0};
}
