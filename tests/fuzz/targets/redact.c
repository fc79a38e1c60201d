/* A secret never survives, and a log line is one line of UTF-8. */
#include "runtime/redact.h"
#include "fuzz/fuzz.h"
#include "runtime/text.h"

void fuzz(struct slice input)
{
    struct slice part = fuzz_take(&input);
    struct list secrets = {0};
    struct buffer out = {0};
    struct buffer line = {0};
    const char *secret = *APPEND(secrets.items, secrets.count) = memory_copy(part.data, part.size);
    redact(&out, input.data, &secrets);
    HOLDS(!*secret || strchr(secret, '*') || !strstr(buffer_text(&out), secret));
    text_add_printable(&line, input);
    HOLDS(text_utf8_prefix(buffer_slice(&line)) == line.size &&
          !strpbrk(buffer_text(&line), "\n\r\033"));
    buffer_free(&line);
    buffer_free(&out);
    list_free(&secrets);
}
