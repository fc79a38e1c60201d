#include "runtime/pg/quote.h"

#include <stdio.h>

static void add_doubling(struct buffer *out, const char *text, char quote, const char *doubled)
{
    buffer_add_char(out, quote);
    for (; *text; text++) {
        if (strchr(doubled, *text))
            buffer_add_char(out, *text);
        buffer_add_char(out, *text);
    }
    buffer_add_char(out, quote);
}

void quote_add_name(struct buffer *out, const char *name)
{
    add_doubling(out, name, '"', "\"");
}

void quote_add_literal(struct buffer *out, const char *text)
{
    if (strchr(text, '\\'))
        buffer_add_char(out, 'E');
    add_doubling(out, text, '\'', "'\\");
}

void quote_add_dollars(struct buffer *out, const char *text)
{
    char tag[32] = "$code";
    for (unsigned n = 1; strstr(text, tag); n++)
        snprintf(tag, sizeof tag, "$code%u", n);
    buffer_format(out, "%s$%s%s$", tag, text, tag);
}

char *quote_name(const char *name)
{
    struct buffer out = {0};
    quote_add_name(&out, name);
    return buffer_take(&out);
}

char *quote_literal(const char *text)
{
    struct buffer out = {0};
    quote_add_literal(&out, text);
    return buffer_take(&out);
}

char *quote_expression(const char *sql, const char *after)
{
    return memory_format("(%s%s)%s", sql, strstr(sql, "--") ? "\n" : "", after);
}
