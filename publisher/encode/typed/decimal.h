/* Decimal numbers as Java, Avro and Kafka Connect hold them. Pure logic. */
#pragma once

#include "runtime/buffer.h"

/* Plain decimal text, taken apart. */
struct decimal {
    bool negative;
    struct slice whole;
    struct slice fraction; /* Without the zeros at its end. */
};

/* False for NaN, an infinity or an exponent. */
bool decimal_read(struct decimal *decimal, struct slice text);
/* Adds the number times ten to the power of `scale`, as the fewest bytes of big-endian two's
 * complement. The scale must be at least the size of the fraction. */
void decimal_add_unscaled(struct buffer *out, const struct decimal *decimal, size_t scale);
/* Adds an amount of money, in any locale's form, as plain decimal text with two decimals. */
void decimal_add_money(struct buffer *out, struct slice text);
