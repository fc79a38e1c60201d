#include "cli/web/page/html.h"

#include "runtime/text.h"

#include <ctype.h>
#include <math.h>

void html_add_text(struct buffer *out, const char *text, size_t most)
{
    if (!text)
        return;
    struct slice shown = {text, strnlen(text, most)};
    bool is_cut = text[shown.size] != '\0';
    /* The cut does not go through a character. */
    while (is_cut && shown.size && (text[shown.size] & 0xc0) == 0x80)
        shown.size--;
    struct buffer printable = {0};
    text_add_printable(&printable, shown);
    for (const char *c = buffer_text(&printable); *c; c++) {
        if (strchr("<>&\"'", *c))
            buffer_format(out, "&#%d;", *c);
        else
            buffer_add_char(out, *c);
    }
    buffer_add_text(out, is_cut ? "…" : "");
    buffer_free(&printable);
}

void html_add_parameter(struct buffer *out, const char *value)
{
    for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
        if (isalnum(*c) || strchr("._-", *c))
            buffer_add_char(out, (char)*c);
        else
            buffer_format(out, "%%%02X", *c);
    }
}

void html_add_count(struct buffer *out, double count)
{
    if (isnan(count))
        buffer_add_text(out, "–");
    else if (count >= 1e6)
        buffer_format(out, "%.1fM", count / 1e6);
    else if (count >= 1e4)
        buffer_format(out, "%.1fk", count / 1e3);
    else
        buffer_format(out, "%.0f", count);
}

void html_add_seconds(struct buffer *out, double seconds)
{
    if (isnan(seconds))
        buffer_add_text(out, "–");
    else if (seconds < 0.1)
        buffer_format(out, "%.1fms", seconds * 1000);
    else
        text_add_duration(out, (uint64_t)(seconds * 1000));
}
