#include "publisher/encode/typed/values.h"

#include "publisher/encode/encodings/binary.h"
#include "publisher/encode/typed/decimal.h"
#include "publisher/encode/typed/times.h"
#include "runtime/json.h"
#include "runtime/json_check.h"

#include <math.h>

/* What Debezium gives for infinite timestamps, in microseconds, and for infinite dates. */
#define LATEST_TIMESTAMP INT64_C(9223372036825200000)
#define EARLIEST_TIMESTAMP INT64_C(-9223372036832400000)
#define LATEST_DATE (-2147472692)
#define EARLIEST_DATE (-2147472691)

/* 1 or -1 for an infinite time, and else 0. */
static int infinity_of(struct slice text)
{
    return slice_is(text, "infinity") - slice_is(text, "-infinity");
}

static bool read_integer(const struct node *node, struct slice text, int64_t *integer)
{
    bool negative = text.size && *text.data == '-';
    int64_t value = 0;
    for (size_t i = negative; i < text.size; i++) {
        int digit = text.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? -digit : digit, &value))
            return false;
    }
    *integer = value;
    return text.size > negative && (node->form->kind != NODE_INT || value == (int32_t)value);
}

static bool read_real(enum node_kind kind, struct slice text, struct buffer *scratch, double *real)
{
    char *end;
    scratch->size = 0;
    buffer_add(scratch, text.data, text.size);
    const char *start = buffer_text(scratch);
    *real = kind == NODE_FLOAT ? strtof(start, &end) : strtod(start, &end);
    /* The text of a finite one is copied into JSON. */
    return text.size && end == start + text.size && (!isfinite(*real) || json_is_valid(text));
}

static int hex_digit(char c)
{
    return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static bool add_hex(struct buffer *out, struct slice text)
{
    if (text.size < 2 || text.size % 2 || memcmp(text.data, "\\x", 2) != 0)
        return false;
    char *bytes = buffer_room(out, text.size / 2);
    for (size_t i = 2; i < text.size; i += 2) {
        int high = hex_digit(text.data[i]);
        int low = hex_digit(text.data[i + 1]);
        if (high < 0 || low < 0)
            return false;
        *bytes++ = (char)(high << 4 | low);
    }
    out->size += text.size / 2 - 1;
    return true;
}

/* The lowest byte comes first, and the zeros at the other end are left out. */
static void add_bits(struct buffer *out, struct slice text)
{
    size_t size = (text.size + 7) / 8;
    unsigned char *bytes = memset(buffer_room(out, size), 0, size);
    for (size_t i = 0; i < text.size; i++)
        bytes[i / 8] |= (unsigned char)((text.data[text.size - 1 - i] == '1') << i % 8);
    while (size && !bytes[size - 1])
        size--;
    out->size += size;
}

static bool add_decimal(struct buffer *out, const struct node *node, struct slice text)
{
    struct decimal decimal;
    if (!decimal_read(&decimal, text) || decimal.fraction.size > (size_t)node->scale)
        return false;
    decimal_add_unscaled(out, &decimal, (size_t)node->scale);
    return true;
}

static struct slice java_decimal(struct slice text)
{
    return slice_is(text, "NaN")         ? slice_of("NAN")
           : slice_is(text, "Infinity")  ? slice_of("POSITIVE_INFINITY")
           : slice_is(text, "-Infinity") ? slice_of("NEGATIVE_INFINITY")
                                         : text;
}

static bool read_days(const struct form *form, struct slice text, int64_t *days)
{
    struct moment moment;
    if (times_read_moment(text, &moment)) {
        *days = moment.days;
        return moment.days == (int32_t)moment.days;
    }
    *days = infinity_of(text) > 0 ? LATEST_DATE : EARLIEST_DATE;
    return form->has_infinity && infinity_of(text);
}

static bool read_timestamp(const struct form *form, struct slice text, int64_t *time)
{
    struct moment moment;
    int64_t unit = form->in_milliseconds ? 1000 : 1;
    if (times_read_moment(text, &moment))
        return !__builtin_mul_overflow(moment.days, MICROSECONDS_PER_DAY / unit, time) &&
               !__builtin_add_overflow(*time, moment.time / unit, time);
    *time = (infinity_of(text) > 0 ? LATEST_TIMESTAMP : EARLIEST_TIMESTAMP) / unit;
    return form->has_infinity && infinity_of(text);
}

static bool read_time(const struct form *form, struct slice text, int64_t *time)
{
    if (!times_read_clock(text, time))
        return false;
    *time /= form->in_milliseconds ? 1000 : 1;
    /* PostgreSQL has 24:00:00, and Avro does not. */
    return !form->logical || *time < MICROSECONDS_PER_DAY;
}

static bool add_zoned(struct buffer *out, const struct node *node, struct slice text)
{
    struct moment moment;
    if (node->form->reading == READ_ZONED_TIME) {
        if (!times_read_clock(text, &moment.time))
            return false;
        times_add_clock(out, moment.time, 0);
    } else if (times_read_moment(text, &moment)) {
        times_add_moment(out, moment, node->precision < 0 ? 6 : node->precision);
    } else {
        buffer_add(out, text.data, text.size);
        return infinity_of(text);
    }
    return true;
}

/* For the readings that make new bytes. */
static bool add_converted(struct buffer *out, const struct node *node, struct slice text)
{
    switch (node->form->reading) {
    case READ_HEX:
        return add_hex(out, text);
    case READ_BITS:
        add_bits(out, text);
        return true;
    case READ_DECIMAL:
        return add_decimal(out, node, text);
    case READ_ZONED_TIME:
    case READ_ZONED_TIMESTAMP:
        return add_zoned(out, node, text);
    default:
        return false;
    }
}

bool values_convert(const struct node *node, struct slice text, struct workspace *space,
                    struct datum *datum)
{
    const struct form *form = node->form;
    if (node->is_money) {
        space->money.size = 0;
        decimal_add_money(&space->money, text);
        text = buffer_slice(&space->money);
    }
    datum->text = text;
    switch (form->reading) {
    case READ_TEXT:
    case READ_JSON:
        return true;
    case READ_BOOL:
        datum->integer = slice_is(text, "true") || slice_is(text, "1");
        return datum->integer || slice_is(text, "false") || slice_is(text, "0");
    case READ_INTEGER:
        return read_integer(node, text, &datum->integer);
    case READ_REAL:
        return read_real(form->kind, text, &space->converted, &datum->real);
    case READ_DECIMAL_TEXT:
        datum->text = java_decimal(text);
        return true;
    case READ_DAYS:
        return read_days(form, text, &datum->integer);
    case READ_TIME:
        return read_time(form, text, &datum->integer);
    case READ_TIMESTAMP:
        return read_timestamp(form, text, &datum->integer);
    case READ_INTERVAL:
        return times_read_interval(text, &datum->integer);
    default:
        space->converted.size = 0;
        bool fits = add_converted(&space->converted, node, text);
        datum->text = buffer_slice(&space->converted);
        return fits;
    }
}

static bool write_scaled(struct writer *writer, struct slice text, struct buffer *scratch)
{
    struct decimal decimal;
    if (!decimal_read(&decimal, text))
        return false;
    scratch->size = 0;
    decimal_add_unscaled(scratch, &decimal, decimal.fraction.size);
    writer_open(writer);
    writer_integer(writer, (int64_t)decimal.fraction.size);
    writer_text(writer, buffer_slice(scratch));
    writer_close(writer);
    return true;
}

/* From (x,y) to a record of x, y, the point as well-known binary, and no spatial reference. */
static bool write_point(struct writer *writer, struct slice text, struct buffer *scratch)
{
    const char *comma = text.size > 2 ? memchr(text.data + 1, ',', text.size - 2) : NULL;
    if (!comma)
        return false;
    struct datum x = {.text = {text.data + 1, (size_t)(comma - text.data) - 1}};
    struct datum y = {.text = {comma + 1, text.size - x.text.size - 3}};
    if (!read_real(NODE_DOUBLE, x.text, scratch, &x.real) ||
        !read_real(NODE_DOUBLE, y.text, scratch, &y.real))
        return false;
    scratch->size = 0;
    buffer_add(scratch, "\1\1\0\0\0", 5);
    binary_add_double(scratch, x.real);
    binary_add_double(scratch, y.real);
    writer_open(writer);
    writer_put(writer, &x);
    writer_put(writer, &y);
    writer_text(writer, buffer_slice(scratch));
    writer_null(writer);
    writer_close(writer);
    return true;
}

static bool write_scalar(struct writer *writer, const struct node *node, struct slice text,
                         struct workspace *space)
{
    enum reading reading = node->form->reading;
    if (*text.data == '"' && reading != READ_JSON) {
        if (reading == READ_TEXT && writer->type == &ENCODING_TYPE_JSON) {
            writer_begin_json(writer);
            buffer_add(writer->out, text.data, text.size);
            return true;
        }
        space->text.size = 0;
        if (!memchr(text.data, '\\', text.size))
            text = (struct slice){text.data + 1, text.size - 2};
        else if (json_add_unquoted(&space->text, text))
            text = buffer_slice(&space->text);
        else
            return false;
    }
    if (reading == READ_SCALED)
        return write_scaled(writer, text, &space->converted);
    if (reading == READ_POINT)
        return write_point(writer, text, &space->converted);
    struct datum datum = {0};
    if (!values_convert(node, text, space, &datum))
        return false;
    writer_put(writer, &datum);
    return true;
}

static void write_array(struct writer *writer, const struct node *array, struct slice json,
                        struct workspace *space)
{
    struct json_members elements = {.rest = json};
    struct slice element;
    size_t count = 0;
    while (json_next_element(&elements, &element))
        count++;
    if (elements.malformed || writer->level - writer->levels >= WRITER_DEPTH - 2) {
        writer->refusal = "an array that is malformed";
        return;
    }
    writer_open_node(writer, array, count);
    elements = (struct json_members){.rest = json};
    while (!writer->refusal && json_next_element(&elements, &element)) {
        if (*element.data != '[' || array->fields->form->reading == READ_JSON)
            values_write(writer, element, space);
        else if (writer->type->add_schema)
            writer->refusal = "an array of several dimensions";
        else
            write_array(writer, array, element, space);
    }
    writer_close(writer);
}

void values_write(struct writer *writer, struct slice json, struct workspace *space)
{
    const struct node *node = writer_next(writer);
    if (!json.data || slice_is(json, "null"))
        writer_null(writer);
    else if (node->form->kind == NODE_ARRAY)
        write_array(writer, node, json, space);
    else if (!write_scalar(writer, node, json, space))
        writer->refusal = "a value that is infinite, not a number or out of range";
}

void workspace_free(struct workspace *space)
{
    buffer_free(&space->text);
    buffer_free(&space->money);
    buffer_free(&space->converted);
}
