#include "schema/template.h"

#include "schema/name.h"

#include <strings.h>

/* The name of the placeholder that starts here; its data is NULL if none does. */
static struct slice placeholder_at(const char *at)
{
    size_t length = *at == '{' ? strcspn(at + 1, "{}") : 0;
    return length && at[1 + length] == '}' ? (struct slice){at + 1, length} : (struct slice){0};
}

static const char *find_part(const struct pairs *parts, struct slice name)
{
    for (size_t i = 0; name.data && i < parts->count; i++)
        if (strncmp(parts->items[i].name, name.data, name.size) == 0 &&
            !parts->items[i].name[name.size])
            return parts->items[i].value;
    return NULL;
}

char *template_fill(const char *pattern, const struct pairs *parts)
{
    struct buffer out = {0};
    while (*pattern) {
        struct slice name = placeholder_at(pattern);
        const char *part = find_part(parts, name);
        size_t length = part ? name.size + 2 : 1 + strcspn(pattern + 1, "{");
        buffer_add(&out, part ? part : pattern, part ? strlen(part) : length);
        pattern += length;
    }
    /* Each outbox keeps a dozen of these, so the spare room is given back. */
    size_t size = out.size + 1;
    return memory_resize(buffer_take(&out), size, 1);
}

static void add_part(struct template *template, char *text, bool is_column)
{
    *APPEND(template->parts, template->count) = (struct template_part){text, is_column};
}

static char *parse_name(const char *written)
{
    if (strncasecmp(written, TEMPLATE_STATE, strlen(TEMPLATE_STATE)) != 0)
        return name_parse_column(written);
    char *column = name_parse_column(written + strlen(TEMPLATE_STATE));
    char *name = memory_format(TEMPLATE_STATE "%s", column);
    free(column);
    return name;
}

bool template_parse(struct template *template, const char *text, struct error *error)
{
    *template = (struct template){0};
    struct buffer literal = {0};
    for (const char *at = text; *at; at++) {
        bool brace = *at == '{' || *at == '}';
        if (!brace || at[1] == *at) {
            buffer_add_char(&literal, *at);
            at += brace;
            continue;
        }
        struct slice name = placeholder_at(at);
        if (!name.data) {
            buffer_free(&literal);
            return error_set(error, ERROR_SETTINGS,
                             "\"%s\" has a stray brace; write {column}, or {{ and }} for braces",
                             text);
        }
        if (literal.size)
            add_part(template, buffer_take(&literal), false);
        char *written = memory_copy(name.data, name.size);
        add_part(template, parse_name(written), true);
        free(written);
        at += name.size + 1;
    }
    if (literal.size || template->count == 0)
        add_part(template, buffer_take(&literal), false);
    return true;
}

void template_free(struct template *template)
{
    for (size_t i = 0; i < template->count; i++)
        free(template->parts[i].text);
    free(template->parts);
    *template = (struct template){0};
}

const char *template_name_after(const struct template_part *part, const char *prefix)
{
    bool starts_so = part->is_column && strncmp(part->text, prefix, strlen(prefix)) == 0;
    return starts_so ? part->text + strlen(prefix) : NULL;
}

char *template_of_header(const char *value)
{
    return strchr(value, '{') ? memory_text(value) : memory_format("{%s}", value);
}

const char *template_constant(const struct template *template)
{
    return template->count == 1 && !template->parts->is_column ? template->parts->text : NULL;
}

bool template_suits_topic(const struct template *template, bool (*allows)(struct slice name))
{
    struct buffer sample = {0};
    for (size_t i = 0; i < template->count; i++)
        buffer_add_text(&sample, template->parts[i].is_column ? "x" : template->parts[i].text);
    bool legal = allows(buffer_slice(&sample));
    buffer_free(&sample);
    return legal;
}
