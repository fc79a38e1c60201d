#include "publisher/encode/typed/decimal.h"

#include <ctype.h>

/* A byte times this many digits, plus a carry, fits in 64 bits. */
#define DIGITS_PER_STEP 16

static struct slice take_digits(struct slice *text)
{
    struct slice digits = {text->data, 0};
    while (digits.size < text->size && isdigit((unsigned char)text->data[digits.size]))
        digits.size++;
    *text = (struct slice){text->data + digits.size, text->size - digits.size};
    return digits;
}

static bool take_char(struct slice *text, char c)
{
    bool found = text->size && *text->data == c;
    *text = (struct slice){text->data + found, text->size - found};
    return found;
}

bool decimal_read(struct decimal *decimal, struct slice text)
{
    decimal->negative = take_char(&text, '-');
    decimal->whole = take_digits(&text);
    take_char(&text, '.');
    decimal->fraction = take_digits(&text);
    while (decimal->fraction.size && decimal->fraction.data[decimal->fraction.size - 1] == '0')
        decimal->fraction.size--;
    return decimal->whole.size && text.size == 0;
}

static uint64_t digit_at(const struct decimal *decimal, size_t place)
{
    if (place < decimal->whole.size)
        return (uint64_t)(decimal->whole.data[place] - '0');
    place -= decimal->whole.size;
    return place < decimal->fraction.size ? (uint64_t)(decimal->fraction.data[place] - '0') : 0;
}

/* Writes the magnitude, with its lowest byte first, and returns its size. */
static size_t put_magnitude(unsigned char *bytes, const struct decimal *decimal, size_t digits)
{
    size_t size = 0;
    for (size_t place = 0; place < digits;) {
        uint64_t carry = 0;
        uint64_t factor = 1;
        for (int i = 0; i < DIGITS_PER_STEP && place < digits; i++, factor *= 10)
            carry = carry * 10 + digit_at(decimal, place++);
        size_t at = 0;
        for (; at < size || carry; at++, carry >>= 8) {
            carry += at < size ? bytes[at] * factor : 0;
            bytes[at] = (unsigned char)carry;
        }
        size = at;
    }
    return size;
}

void decimal_add_unscaled(struct buffer *out, const struct decimal *decimal, size_t scale)
{
    size_t digits = decimal->whole.size + scale;
    unsigned char *bytes = (unsigned char *)buffer_room(out, digits / 2 + 2);
    size_t size = put_magnitude(bytes, decimal, digits);
    bytes[size++] = 0;
    unsigned carry = 1;
    for (size_t i = 0; decimal->negative && i < size; i++, carry >>= 8) {
        carry += (unsigned char)~bytes[i];
        bytes[i] = (unsigned char)carry;
    }
    while (size > 1 && bytes[size - 1] == (bytes[size - 2] & 0x80 ? 0xff : 0))
        size--;
    for (size_t low = 0, high = size - 1; low < high; low++, high--) {
        unsigned char byte = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = byte;
    }
    out->size += size;
}

void decimal_add_money(struct buffer *out, struct slice text)
{
    if (memchr(text.data, '-', text.size) || memchr(text.data, '(', text.size))
        buffer_add_char(out, '-');
    size_t left = 0;
    for (size_t i = 0; i < text.size; i++)
        left += isdigit((unsigned char)text.data[i]) != 0;
    buffer_add_text(out, left == 2 ? "0" : left == 1 ? "0.0" : "");
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit((unsigned char)text.data[i]))
            continue;
        buffer_add_text(out, left-- == 2 ? "." : "");
        buffer_add_char(out, text.data[i]);
    }
}
