#include "runtime/redact.h"

#include <strings.h>

static void hide(bool *hidden, size_t from, size_t count)
{
    memset(hidden + from, true, count);
}

/* scheme://user:PASSWORD@host. It takes the last '@', since passwords hold unescaped ones. */
static void hide_url_passwords(const char *text, bool *hidden)
{
    for (const char *at = text; (at = strstr(at, "://"));) {
        at += 3;
        size_t length = strcspn(at, " \t\r\n");
        const char *colon = memchr(at, ':', length);
        const char *end = memrchr(at, '@', length);
        if (colon && end && colon < end)
            hide(hidden, (size_t)(colon + 1 - text), (size_t)(end - colon - 1));
        at += length;
    }
}

static size_t value_length(const char *value)
{
    if (*value != '\'' && *value != '"')
        return strcspn(value, " \t\r\n&");
    size_t length = 1;
    while (value[length] && value[length] != *value)
        length += value[length] == '\\' && value[length + 1] ? 2 : 1;
    return length + (value[length] != '\0');
}

static void hide_assigned_passwords(const char *text, bool *hidden)
{
    for (const char *at = text; (at = strcasestr(at, "password"));) {
        at += strlen("password");
        at += strspn(at, " ");
        if (*at != '=')
            continue;
        at += 1 + strspn(at + 1, " ");
        size_t length = value_length(at);
        hide(hidden, (size_t)(at - text), length);
        at += length;
    }
}

/* Marking first and writing last keeps overlapping secrets from uncovering each other. */
void redact(struct buffer *out, const char *text, const struct list *secrets)
{
    size_t length = strlen(text);
    bool *hidden = memory_zeroed(length, sizeof *hidden);
    hide_url_passwords(text, hidden);
    hide_assigned_passwords(text, hidden);
    for (size_t i = 0; i < secrets->count; i++) {
        const char *secret = secrets->items[i];
        for (const char *at = text; *secret && (at = strstr(at, secret)); at++)
            hide(hidden, (size_t)(at - text), strlen(secret));
    }
    for (size_t i = 0; i < length; i++) {
        if (!hidden[i])
            buffer_add_char(out, text[i]);
        else if (i == 0 || !hidden[i - 1])
            buffer_add_text(out, "***");
    }
    free(hidden);
}
