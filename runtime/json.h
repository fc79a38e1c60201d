/* Walking over a JSON object's members without interpreting their values, so no digit is lost.
 * Pure logic. Nested values are only matched for brackets and quotes. */
#pragma once

#include "runtime/buffer.h"

struct json_members {
    struct slice rest;
    bool started;
    bool malformed;
};

/* Gives the next member as it is written, a string with its quotes. At the end it returns false,
 * with `malformed` set unless the whole text was one object. Start with {.rest = text}. */
bool json_next_member(struct json_members *members, struct slice *name, struct slice *value);
/* Adds what a quoted string stands for. False if an escape in it is malformed. */
bool json_add_unquoted(struct buffer *out, struct slice quoted);
/* The sum of the sizes of the exponents of its numbers, which is about how many more digits they
 * take when they are written without. The text need not be well-formed. */
uint64_t json_exponent_sum(struct slice text);
