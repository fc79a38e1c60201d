/* Reads PostgreSQL's ISO texts for dates and times. Each function is false for any other text, and
 * for a value that does not fit. Pure logic. */
#pragma once

#include "runtime/buffer.h"

#define MICROSECONDS_PER_DAY INT64_C(86400000000)

/* A date or a timestamp, which is moved to UTC if it has a zone. */
struct moment {
    int64_t days; /* Since 1970. */
    int64_t time; /* Microseconds since midnight. */
};

bool times_read_moment(struct slice text, struct moment *moment);
/* Microseconds since midnight. With a zone, it is moved to UTC and stays within the day. */
bool times_read_clock(struct slice text, int64_t *microseconds);
/* In IntervalStyle postgres. A month counts as 30.4375 days. */
bool times_read_interval(struct slice text, int64_t *microseconds);

/* These add ISO 8601 in UTC, with as many digits of fraction as it takes, and at least `digits`. */
void times_add_clock(struct buffer *out, int64_t microseconds, int digits);
void times_add_moment(struct buffer *out, struct moment moment, int digits);
