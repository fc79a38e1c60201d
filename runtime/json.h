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
/* The same for the elements of an array. */
bool json_next_element(struct json_members *elements, struct slice *value);
/* Adds what a quoted string stands for. False if an escape in it is malformed. */
bool json_add_unquoted(struct buffer *out, struct slice quoted);
/* Whether it has a character below the space, which a string may hold only as an escape. */
bool json_has_control(struct slice text);

struct json_extent {
    size_t depth;              /* Of the deepest nesting. */
    uint64_t largest_exponent; /* Of any number, without its sign. */
    uint64_t exponent_sum;     /* About how many digits writing all of them out would add. */
};

/* The text need not be well-formed. */
struct json_extent json_measure(struct slice text);
