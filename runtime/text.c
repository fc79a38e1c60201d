#include "runtime/text.h"

#include <inttypes.h>

static const char HEX[] = "0123456789abcdef";

/* The length of the character that starts at `c`, or 0 if it is malformed. */
static size_t utf8_length(const unsigned char *c, size_t left)
{
    if (c[0] < 0x80)
        return 1;
    size_t length = c[0] >= 0xf0 ? 4 : c[0] >= 0xe0 ? 3 : 2;
    if (c[0] < 0xc2 || c[0] > 0xf4 || left < length)
        return 0;
    for (size_t i = 1; i < length; i++)
        if ((c[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (c[0] == 0xe0 && c[1] < 0xa0) || (c[0] == 0xf0 && c[1] < 0x90);
    bool no_character = (c[0] == 0xed && c[1] >= 0xa0) || (c[0] == 0xf4 && c[1] >= 0x90);
    return overlong || no_character ? 0 : length;
}

size_t text_utf8_prefix(struct slice text)
{
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= text.size; at += sizeof word) {
        memcpy(&word, text.data + at, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (at < text.size) {
        size_t length = utf8_length((const unsigned char *)text.data + at, text.size - at);
        if (!length)
            break;
        at += length;
    }
    return at;
}

static bool json_escapes(unsigned char c)
{
    return c < 0x20 || c == '"' || c == '\\';
}

/* How many leading bytes need no escape; it tests eight at a time. */
static size_t json_plain_prefix(const char *text, size_t size)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        uint64_t borrows =
            (word - ones * 0x20) | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        if (borrows & ~word & ones * 0x80)
            break;
    }
    while (at < size && !json_escapes((unsigned char)text[at]))
        at++;
    return at;
}

void text_add_json(struct buffer *out, struct slice text)
{
    static const char SHORT_FORMS[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                       ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    buffer_add_char(out, '"');
    for (size_t at = 0; at < text.size; at++) {
        size_t plain = json_plain_prefix(text.data + at, text.size - at);
        buffer_add(out, text.data + at, plain);
        at += plain;
        if (at == text.size)
            break;
        unsigned char c = (unsigned char)text.data[at];
        if (SHORT_FORMS[c])
            buffer_add(out, (char[]){'\\', SHORT_FORMS[c]}, 2);
        else
            buffer_add(out, (char[]){'\\', 'u', '0', '0', HEX[c >> 4], HEX[c & 15]}, 6);
    }
    buffer_add_char(out, '"');
}

void text_add_printable(struct buffer *out, struct slice text)
{
    for (size_t at = 0; at < text.size;) {
        const unsigned char *c = (const unsigned char *)text.data + at;
        size_t length = utf8_length(c, text.size - at);
        if (!length || c[0] < 0x20 || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0)) {
            buffer_add(out, (char[]){'\\', 'x', HEX[c[0] >> 4], HEX[c[0] & 15]}, 4);
            at++;
        } else {
            buffer_add(out, c, length);
            at += length;
        }
    }
}

void text_add_base64(struct buffer *out, struct slice bytes)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = bytes.size - at < 3 ? bytes.size - at : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)(unsigned char)bytes.data[at + i] << (16 - 8 * i);
        char four[] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            four[i] = DIGITS[group >> (18 - 6 * i) & 63];
        buffer_add(out, four, sizeof four);
    }
}

void text_add_uuid(struct buffer *out, const char uuid[UUID_SIZE])
{
    char *at = buffer_room(out, 36);
    for (int i = 0; i < UUID_SIZE; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *at++ = '-';
        *at++ = HEX[(unsigned char)uuid[i] >> 4];
        *at++ = HEX[uuid[i] & 15];
    }
    out->size += 36;
}

static void put_digits(char *at, int width, int64_t value)
{
    for (; width > 0; value /= 10)
        at[--width] = (char)('0' + value % 10);
}

/* gmtime_r() takes a process-wide lock, which is too slow for every row. */
bool text_add_time(struct buffer *out, int64_t microseconds)
{
    const int64_t second = 1000000;
    const int64_t year_1 = -62135596800 * second;
    if (microseconds < year_1 || microseconds >= 253402300800 * second)
        return false;
    int64_t seconds = (microseconds - year_1) / second;
    /* Years are counted from 1 March, which puts the leap day last. */
    int64_t days = seconds / 86400 + 306;
    int64_t century = (4 * days + 3) / 146097;
    days -= century * 146097 / 4;
    int64_t year = (4 * days + 3) / 1461;
    days -= year * 1461 / 4;
    int64_t month = (5 * days + 2) / 153;

    char text[] = "0000-00-00T00:00:00.000000";
    put_digits(text, 4, century * 100 + year + (month >= 10));
    put_digits(text + 5, 2, (month + 2) % 12 + 1);
    put_digits(text + 8, 2, days - (153 * month + 2) / 5 + 1);
    put_digits(text + 11, 2, seconds / 3600 % 24);
    put_digits(text + 14, 2, seconds / 60 % 60);
    put_digits(text + 17, 2, seconds % 60);
    put_digits(text + 20, 6, (microseconds - year_1) % second);
    buffer_add(out, text, sizeof text - 1);
    return true;
}

void text_add_duration(struct buffer *out, uint64_t milliseconds)
{
    uint64_t seconds = milliseconds / 1000;
    if (seconds == 0)
        buffer_format(out, "%" PRIu64 "ms", milliseconds);
    else if (seconds < 60)
        buffer_format(out, "%.1fs", (double)milliseconds / 1000);
    else if (seconds < 3600)
        buffer_format(out, "%" PRIu64 "m%02" PRIu64 "s", seconds / 60, seconds % 60);
    else if (seconds < 86400)
        buffer_format(out, "%" PRIu64 "h%02" PRIu64 "m", seconds / 3600, seconds / 60 % 60);
    else
        buffer_format(out, "%" PRIu64 "d%02" PRIu64 "h", seconds / 86400, seconds / 3600 % 24);
}

char *text_json_object(const struct pairs *members)
{
    struct buffer json = {0};
    buffer_add_char(&json, '{');
    for (size_t i = 0; i < members->count; i++) {
        buffer_add_text(&json, i ? "," : "");
        text_add_json(&json, slice_of(members->items[i].name));
        buffer_add_char(&json, ':');
        text_add_json(&json, slice_of(members->items[i].value));
    }
    buffer_add_char(&json, '}');
    return buffer_take(&json);
}

uint64_t text_hash(uint64_t seed, struct slice bytes)
{
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ (unsigned char)bytes.data[i]) * UINT64_C(0x100000001b3);
    return hash;
}
