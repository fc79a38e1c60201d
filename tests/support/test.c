#include "support/test.h"

#include "runtime/list.h"

#include <stdio.h>

static struct test *registered;
static struct list kept;

void test_register(struct test *test)
{
    struct test **end = &registered;
    while (*end)
        end = &(*end)->next;
    *end = test;
}

struct test **test_select(int word_count, char **words, size_t *count)
{
    struct test **selected = NULL;
    *count = 0;
    for (struct test *test = registered; test; test = test->next) {
        bool wanted = word_count == 0;
        for (int i = 0; i < word_count; i++)
            wanted = wanted || strstr(test->name, words[i]) ||
                     strstr(strrchr(test->file, '/'), words[i]);
        if (wanted)
            *APPEND(selected, *count) = test;
    }
    require(*count > 0, "no test matches");
    return selected;
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fail();
    abort();
}

void assert_has(const char *text, const char *part)
{
    require(text && strstr(text, part), "expected \"%s\" in:\n%.4000s", part,
            text ? text : "(null)");
}

void assert_lacks(const char *text, const char *part)
{
    require(!strstr(text, part), "did not expect \"%s\" in:\n%.4000s", part, text);
}

const char *keep(char *text)
{
    *APPEND(kept.items, kept.count) = text;
    return text;
}

const char *text_from(const char *format, va_list arguments)
{
    char *made;
    require(vasprintf(&made, format, arguments) >= 0, "out of memory");
    return keep(made);
}

const char *text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *made = text_from(format, arguments);
    va_end(arguments);
    return made;
}

const char *replace_all(const char *in, const char *old, const char *with)
{
    struct buffer out = {0};
    for (const char *at; (at = strstr(in, old)); in = at + strlen(old))
        buffer_format(&out, "%.*s%s", (int)(at - in), in, with);
    buffer_add_text(&out, in);
    return keep(buffer_take(&out));
}

size_t count_of(const char *in, const char *part)
{
    size_t count = 0;
    for (; (in = strstr(in, part)); in += strlen(part))
        count++;
    return count;
}

uint64_t draw(uint64_t *seed, uint64_t limit)
{
    uint64_t z = *seed += UINT64_C(0x9e3779b97f4a7c15); /* SplitMix64 */
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return (z ^ z >> 31) % limit;
}
