#include "publisher/sink/webhook/url.h"

#include "publisher/sink/message.h"
#include "runtime/http_client.h"
#include "runtime/pg/quote.h"

#include <stdio.h>

#define MAX_URL 8000
#define HEADER_SIZE 40

bool webhook_url_parse(struct template *url, const char *text, struct error *error)
{
    if (!template_parse(url, text, error))
        return error_set(error, ERROR_SETTINGS,
                         "the URL has a stray brace; write {topic}, or %%7B and %%7D for braces");
    const char *start = url->parts->is_column ? "" : url->parts->text;
    const char *host = strstr(start, "://");
    if (!template_constant(url) &&
        (!host || !host[3] || !strpbrk(host + 4, "/?") || host[3] == '/'))
        return error_set(error, ERROR_SETTINGS,
                         "a row can fill in only the URL's path or query, never its host");
    struct buffer sample = {0};
    for (size_t i = 0; i < url->count; i++)
        buffer_add_text(&sample, url->parts[i].is_column ? "x" : url->parts[i].text);
    bool valid = http_url_check(buffer_text(&sample), error);
    buffer_free(&sample);
    return valid;
}

static bool is_placeholder(const struct template_part *part, const char *name)
{
    return part->is_column && strcmp(part->text, name) == 0;
}

bool webhook_url_varies_by_row(const struct template *url)
{
    for (size_t i = 0; i < url->count; i++)
        if (url->parts[i].is_column && !is_placeholder(&url->parts[i], "topic"))
            return true;
    return false;
}

size_t webhook_url_add_columns(const struct template *url, struct pairs *headers)
{
    size_t count = 0;
    for (size_t i = 0; i < url->count; i++) {
        const struct template_part *part = &url->parts[i];
        if (!part->is_column || is_placeholder(part, "topic") || is_placeholder(part, "key"))
            continue;
        char header[HEADER_SIZE];
        snprintf(header, sizeof header, MESSAGE_URL_HEADER "%zu", i);
        char *column = quote_name(part->text);
        pairs_set(headers, header, column);
        free(column);
        count++;
    }
    return count;
}

static struct slice value_of(const struct template *url, size_t index, const struct record *record)
{
    if (is_placeholder(&url->parts[index], "topic"))
        return slice_of(record->topic);
    if (is_placeholder(&url->parts[index], "key"))
        return record->key;
    char header[HEADER_SIZE];
    snprintf(header, sizeof header, MESSAGE_URL_HEADER "%zu", index);
    return message_header(record, header);
}

const char *webhook_url_fill(struct buffer *out, const struct template *url,
                             const struct record *record)
{
    for (size_t i = 0; i < url->count; i++) {
        if (!url->parts[i].is_column) {
            buffer_add_text(out, url->parts[i].text);
            continue;
        }
        struct slice value = value_of(url, i, record);
        size_t dots = 0;
        while (dots < value.size && value.data[dots] == '.')
            dots++;
        /* Either would lead to another path. */
        if (dots == value.size)
            return "a value for the URL is null, empty or only dots";
        if (value.size <= MAX_URL)
            http_url_add_escaped(out, value);
        if (value.size > MAX_URL || out->size > MAX_URL)
            return "its URL would have more than 8,000 bytes";
    }
    return NULL;
}
