#include "runtime/json_check.h"

#include "runtime/text.h"

#include <ctype.h>

#define MAX_DEPTH 1000

struct reader {
    const char *at, *end;
};

static inline bool take(struct reader *reader, char c)
{
    bool found = reader->at < reader->end && *reader->at == c;
    reader->at += found;
    return found;
}

static inline void skip_space(struct reader *reader)
{
    const char *at = reader->at;
    while (at < reader->end && *at <= ' ' &&
           (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    reader->at = at;
}

static inline bool take_mark(struct reader *reader, char c)
{
    skip_space(reader);
    return take(reader, c);
}

static bool take_word(struct reader *reader, const char *word)
{
    size_t size = strlen(word);
    bool found = (size_t)(reader->end - reader->at) >= size && memcmp(reader->at, word, size) == 0;
    reader->at += found ? size : 0;
    return found;
}

static bool take_digits(struct reader *reader)
{
    const char *start = reader->at;
    while (reader->at < reader->end && isdigit((unsigned char)*reader->at))
        reader->at++;
    return reader->at > start;
}

static bool take_number(struct reader *reader)
{
    take(reader, '-');
    if ((!take(reader, '0') && !take_digits(reader)) || (take(reader, '.') && !take_digits(reader)))
        return false;
    if (!take(reader, 'e') && !take(reader, 'E'))
        return true;
    if (!take(reader, '+'))
        take(reader, '-');
    return take_digits(reader);
}

static bool take_escape(struct reader *reader)
{
    if (!take(reader, 'u'))
        return reader->at < reader->end && *reader->at && strchr("\"\\/bfnrt", *reader->at++);
    for (int i = 0; i < 4; i++)
        if (reader->at == reader->end || !isxdigit((unsigned char)*reader->at++))
            return false;
    return true;
}

/* After its opening quote. */
static bool take_string(struct reader *reader)
{
    for (;;) {
        const char *at = reader->at;
        while (at < reader->end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
            at++;
        reader->at = at;
        if (take(reader, '"'))
            return true;
        if (!take(reader, '\\') || !take_escape(reader))
            return false;
    }
}

static bool take_value(struct reader *reader, int depth)
{
    if (take_mark(reader, '"'))
        return take_string(reader);
    if (reader->at < reader->end && *reader->at <= '9')
        return take_number(reader);
    bool is_object = take(reader, '{');
    if (!is_object && !take(reader, '['))
        return take_word(reader, "true") || take_word(reader, "false") || take_word(reader, "null");
    char closer = is_object ? '}' : ']';
    if (take_mark(reader, closer))
        return true;
    do {
        if (is_object && !(take_mark(reader, '"') && take_string(reader) && take_mark(reader, ':')))
            return false;
        if (depth == MAX_DEPTH || !take_value(reader, depth + 1))
            return false;
    } while (take_mark(reader, ','));
    return take(reader, closer);
}

bool json_is_valid(struct slice text)
{
    if (text.size == 0)
        return false;
    struct reader reader = {text.data, text.data + text.size};
    bool valid = take_value(&reader, 0);
    skip_space(&reader);
    return valid && reader.at == reader.end && text_utf8_prefix(text) == text.size;
}
