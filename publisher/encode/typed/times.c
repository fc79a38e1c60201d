#include "publisher/encode/typed/times.h"

#include "runtime/text.h"

#include <ctype.h>
#include <inttypes.h>

#define SECOND INT64_C(1000000)
#define MONTH (MICROSECONDS_PER_DAY * 487 / 16)
/* The calendar repeats after this many days, which are 400 years. */
#define ERA_DAYS 146097

static bool take(struct slice *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size < size || memcmp(text->data, word, size) != 0)
        return false;
    *text = (struct slice){text->data + size, text->size - size};
    return true;
}

/* Returns how many digits it has taken: at most twelve, so that no sum below overflows. */
static int take_digits(struct slice *text, int64_t *value)
{
    int count = 0;
    for (*value = 0; count < 12 && text->size && isdigit((unsigned char)*text->data); count++) {
        *value = *value * 10 + (*text->data++ - '0');
        text->size--;
    }
    return count;
}

/* HH[:MM[:SS[.ffffff]]] */
static bool take_clock(struct slice *text, int64_t *microseconds)
{
    int64_t hours;
    int64_t minutes = 0;
    int64_t seconds = 0;
    int64_t fraction = 0;
    if (!take_digits(text, &hours) || (take(text, ":") && take_digits(text, &minutes) != 2) ||
        (take(text, ":") && take_digits(text, &seconds) != 2))
        return false;
    int digits = take(text, ".") ? take_digits(text, &fraction) : 0;
    for (; digits < 6; digits++)
        fraction *= 10;
    return digits == 6 &&
           !__builtin_mul_overflow((hours * 60 + minutes) * 60 + seconds, SECOND, microseconds) &&
           !__builtin_add_overflow(*microseconds, fraction, microseconds);
}

/* A time of day, less its zone's offset if it has one. */
static bool take_time_of_day(struct slice *text, int64_t *microseconds, bool *zoned)
{
    int64_t offset = 0;
    if (!take_clock(text, microseconds) || *microseconds > MICROSECONDS_PER_DAY)
        return false;
    bool behind = take(text, "-");
    *zoned = behind || take(text, "+");
    if (*zoned && (!take_clock(text, &offset) || offset > MICROSECONDS_PER_DAY))
        return false;
    *microseconds += behind ? offset : -offset;
    return true;
}

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* Years are counted from 1 March, which puts the leap day last. */
static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    year -= month <= 2;
    int64_t era = floor_divide(year, 400);
    year -= era * 400;
    return era * ERA_DAYS + year * 365 + year / 4 - year / 100 +
           (153 * ((month + 9) % 12) + 2) / 5 + day - 1 - 719468;
}

bool times_read_moment(struct slice text, struct moment *moment)
{
    int64_t year;
    int64_t month;
    int64_t day;
    int64_t time = 0;
    bool zoned;
    if (!take_digits(&text, &year) || !take(&text, "-") || take_digits(&text, &month) != 2 ||
        !take(&text, "-") || take_digits(&text, &day) != 2)
        return false;
    if (text.size > strlen(" BC") &&
        (!(take(&text, "T") || take(&text, " ")) || !take_time_of_day(&text, &time, &zoned)))
        return false;
    int64_t carry = floor_divide(time, MICROSECONDS_PER_DAY);
    moment->days = days_since_1970(take(&text, " BC") ? 1 - year : year, month, day) + carry;
    moment->time = time - carry * MICROSECONDS_PER_DAY;
    return text.size == 0;
}

bool times_read_clock(struct slice text, int64_t *microseconds)
{
    bool zoned;
    if (!take_time_of_day(&text, microseconds, &zoned))
        return false;
    if (zoned)
        *microseconds -= floor_divide(*microseconds, MICROSECONDS_PER_DAY) * MICROSECONDS_PER_DAY;
    return text.size == 0;
}

/* Such as "2 mons" or "04:05:06", without a sign. */
static bool take_interval_part(struct slice *text, int64_t *microseconds)
{
    struct slice rest = *text;
    int64_t count;
    if (!take_digits(&rest, &count))
        return false;
    int64_t unit = take(&rest, " year")  ? 12 * MONTH
                   : take(&rest, " mon") ? MONTH
                   : take(&rest, " day") ? MICROSECONDS_PER_DAY
                                         : 0;
    if (!unit)
        return take_clock(text, microseconds);
    take(&rest, "s");
    *text = rest;
    return !__builtin_mul_overflow(count, unit, microseconds);
}

bool times_read_interval(struct slice text, int64_t *microseconds)
{
    *microseconds = 0;
    do {
        bool negative = !take(&text, "+") && take(&text, "-");
        int64_t part;
        if (!take_interval_part(&text, &part) ||
            __builtin_add_overflow(*microseconds, negative ? -part : part, microseconds))
            return false;
    } while (take(&text, " "));
    return text.size == 0;
}

/* The buffer ends in six digits of fraction. */
static void end_fraction(struct buffer *out, int digits)
{
    int left = 6;
    for (; left > digits && out->data[out->size - 1] == '0'; left--)
        out->size--;
    out->size -= left == 0;
    buffer_add_char(out, 'Z');
}

static void cut(struct buffer *out, size_t start, size_t size)
{
    memmove(out->data + start, out->data + start + size, out->size - start - size);
    out->size -= size;
}

void times_add_clock(struct buffer *out, int64_t microseconds, int digits)
{
    size_t start = out->size;
    text_add_time(out, microseconds);
    cut(out, start, strlen("1970-01-01T"));
    end_fraction(out, digits);
}

void times_add_moment(struct buffer *out, struct moment moment, int digits)
{
    /* The same day in the era that begins with 1970 differs only in its year. */
    int64_t era = floor_divide(moment.days, ERA_DAYS);
    size_t start = out->size;
    text_add_time(out, (moment.days - era * ERA_DAYS) * MICROSECONDS_PER_DAY + moment.time);
    if (era) {
        char rest[sizeof "-01-01T00:00:00.000000" - 1];
        int64_t year = 0;
        take_digits(&(struct slice){out->data + start, 4}, &year);
        year += era * 400;
        memcpy(rest, out->data + start + 4, sizeof rest);
        out->size = start;
        buffer_format(out, "%s%04" PRId64, year < 0 ? "-" : year > 9999 ? "+" : "", imaxabs(year));
        buffer_add(out, rest, sizeof rest);
    }
    end_fraction(out, digits);
}
