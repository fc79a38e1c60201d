#include "schema/template.h"

#include "runtime/record.h"
#include "schema/name.h"

static void add_part(struct template *template, char *text, bool is_column)
{
    *APPEND(template->parts, template->count) = (struct template_part){text, is_column};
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
        size_t length = strcspn(at + 1, "{}");
        if (*at == '}' || length == 0 || at[1 + length] != '}') {
            buffer_free(&literal);
            return error_set(error, ERROR_SETTINGS,
                             "\"%s\" has a stray brace; write {column}, or {{ and }} for braces",
                             text);
        }
        if (literal.size)
            add_part(template, buffer_take(&literal), false);
        char *written = memory_copy(at + 1, length);
        add_part(template, name_parse_column(written), true);
        free(written);
        at += length + 1;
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

const char *template_constant(const struct template *template)
{
    return template->count == 1 && !template->parts->is_column ? template->parts->text : NULL;
}

bool template_suits_topic(const struct template *template)
{
    struct buffer sample = {0};
    for (size_t i = 0; i < template->count; i++)
        buffer_add_text(&sample, template->parts[i].is_column ? "x" : template->parts[i].text);
    bool legal = record_topic_is_legal(buffer_slice(&sample));
    buffer_free(&sample);
    return legal;
}
