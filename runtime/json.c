#include "runtime/json.h"

#include <ctype.h>

static void advance(struct slice *text, size_t count)
{
    text->data += count;
    text->size -= count;
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_space(char c)
{
    return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n');
}

static void skip_space(struct slice *text)
{
    while (text->size && is_space(*text->data))
        advance(text, 1);
}

static bool take_char(struct slice *text, char c)
{
    skip_space(text);
    bool found = text->size && *text->data == c;
    advance(text, found);
    return found;
}

/* Returns the place of the quote that ends the string, or else the end of the text. */
static const char *skip_string(const char *at, const char *end)
{
    for (const char *start = at; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *escapes = at;
        while (escapes > start && escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at;
    }
    return end;
}

/* The length of the value that starts the text; 0 if there is none. */
static size_t value_length(struct slice text)
{
    size_t depth = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (c == '"') {
            at = (size_t)(skip_string(text.data + at + 1, text.data + text.size) - text.data);
            if (depth == 0)
                return at < text.size ? at + 1 : 0;
        } else if (c == '{' || c == '[') {
            depth++;
        } else if (depth == 0 && (c == ',' || c == ']' || c == '}' || is_space(c))) {
            return at;
        } else if ((c == '}' || c == ']') && --depth == 0) {
            return at + 1;
        }
    }
    return 0;
}

static bool take_value(struct slice *text, struct slice *value)
{
    skip_space(text);
    *value = (struct slice){text->data, value_length(*text)};
    advance(text, value->size);
    return value->size > 0;
}

/* Moves to the start of the next item between those brackets, if there is one. */
static bool next_item(struct json_members *items, char opening, char closing)
{
    struct slice *rest = &items->rest;
    bool first = !items->started;
    items->started = items->malformed = true;
    if (first && !take_char(rest, opening))
        return false;
    if (take_char(rest, closing)) {
        skip_space(rest);
        items->malformed = rest->size > 0;
        return false;
    }
    return first || take_char(rest, ',');
}

bool json_next_member(struct json_members *members, struct slice *name, struct slice *value)
{
    struct slice *rest = &members->rest;
    if (!next_item(members, '{', '}'))
        return false;
    members->malformed = !take_value(rest, name) || *name->data != '"' || !take_char(rest, ':') ||
                         !take_value(rest, value);
    return !members->malformed;
}

bool json_next_element(struct json_members *elements, struct slice *value)
{
    if (!next_item(elements, '[', ']'))
        return false;
    elements->malformed = !take_value(&elements->rest, value);
    return !elements->malformed;
}

/* Reads uXXXX. */
static bool take_code(struct slice *text, uint32_t *code)
{
    if (text->size < 5 || *text->data != 'u')
        return false;
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)(digits[i] = text->data[1 + i])))
            return false;
    *code = (uint32_t)strtoul(digits, NULL, 16);
    advance(text, 5);
    return true;
}

static bool add_code(struct buffer *out, struct slice *text)
{
    uint32_t code;
    uint32_t low;
    if (!take_code(text, &code))
        return false;
    if (code >= 0xd800 && code < 0xe000) {
        if (code >= 0xdc00 || !text->size || *text->data != '\\')
            return false;
        advance(text, 1);
        if (!take_code(text, &low) || low < 0xdc00 || low >= 0xe000)
            return false;
        code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
    }
    static const unsigned LEADS[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_add_char(out, (char)(LEADS[more] | code >> 6 * more));
    while (more--)
        buffer_add_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
    return true;
}

bool json_add_unquoted(struct buffer *out, struct slice quoted)
{
    static const char ESCAPED[] = "\"\\/bfnrt";
    static const char MEANT[] = "\"\\/\b\f\n\r\t";
    struct slice text = {quoted.data + 1, quoted.size - 2};
    for (;;) {
        const char *escape = memchr(text.data, '\\', text.size);
        size_t plain = escape ? (size_t)(escape - text.data) : text.size;
        buffer_add(out, text.data, plain);
        if (!escape)
            return true;
        advance(&text, plain + 1);
        if (text.size && is_one_of(*text.data, ESCAPED)) {
            buffer_add_char(out, MEANT[strchr(ESCAPED, *text.data) - ESCAPED]);
            advance(&text, 1);
        } else if (!add_code(out, &text)) {
            return false;
        }
    }
}

bool json_has_control(struct slice text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t found = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        found |= (word - ones * ' ') & ~word & ones * 0x80;
    }
    for (; at < text.size; at++)
        found |= (unsigned char)text.data[at] < ' ';
    return found;
}

/* `at` is at the E, and moves to the last digit. */
static uint64_t take_exponent(struct slice text, size_t *at)
{
    uint64_t exponent = 0;
    *at += *at + 1 < text.size && is_one_of(text.data[*at + 1], "+-");
    for (; *at + 1 < text.size && isdigit((unsigned char)text.data[*at + 1]); ++*at)
        if (exponent < UINT32_MAX)
            exponent = 10 * exponent + (uint64_t)(text.data[*at + 1] - '0');
    return exponent;
}

struct json_extent json_measure(struct slice text)
{
    struct json_extent extent = {0};
    size_t depth = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        if (c == '"') {
            at = (size_t)(skip_string(text.data + at + 1, text.data + text.size) - text.data);
        } else if (c == '[' || c == '{') {
            depth++;
            extent.depth = depth > extent.depth ? depth : extent.depth;
        } else if (c == ']' || c == '}') {
            depth -= depth > 0;
        } else if (c == 'e' || c == 'E') {
            uint64_t exponent = take_exponent(text, &at);
            extent.exponent_sum += exponent;
            extent.largest_exponent =
                exponent > extent.largest_exponent ? exponent : extent.largest_exponent;
        }
    }
    return extent;
}
