#include "publisher/encode/typed/columns.h"

#include "publisher/encode/typed/values.h"
#include "runtime/text.h"
#include "schema/outbox.h"

#include <ctype.h>
#include <math.h>

#define DEBEZIUM(kind, reading, name, ...)                                                         \
    {                                                                                              \
        NODE_##kind, READ_##reading, NULL, "io.debezium." name, __VA_ARGS__                        \
    }

static const struct form FLOAT = {NODE_FLOAT, READ_REAL};
static const struct form JSON = {NODE_STRING, READ_JSON};

static const struct form AVRO_DECIMAL = {NODE_BYTES, READ_DECIMAL, "decimal"};
static const struct form AVRO_DATE = {NODE_INT, READ_DAYS, "date"};
static const struct form AVRO_TIME = {NODE_LONG, READ_TIME, "time-micros"};
static const struct form AVRO_TIMESTAMP = {NODE_LONG, READ_TIMESTAMP, "local-timestamp-micros"};

static const struct form SHORT = {NODE_INT, READ_INTEGER, .is_short = true};
static const struct form DECIMAL = {NODE_BYTES, READ_DECIMAL, "decimal",
                                    "org.apache.kafka.connect.data.Decimal"};
static const struct form DECIMAL_TEXT = {NODE_STRING, READ_DECIMAL_TEXT};
static const struct form SCALED = DEBEZIUM(RECORD, SCALED, "data.VariableScaleDecimal", false);
static const struct form POINT = DEBEZIUM(RECORD, POINT, "data.geometry.Point", false);
static const struct form DOCUMENT = DEBEZIUM(STRING, JSON, "data.Json", false);
static const struct form UUID = DEBEZIUM(STRING, TEXT, "data.Uuid", false);
static const struct form XML = DEBEZIUM(STRING, TEXT, "data.Xml", false);
static const struct form ENUM = DEBEZIUM(STRING, TEXT, "data.Enum", false);
static const struct form BITS = DEBEZIUM(BYTES, BITS, "data.Bits", false);
static const struct form DATE = DEBEZIUM(INT, DAYS, "time.Date", .has_infinity = true);
static const struct form TIME = DEBEZIUM(INT, TIME, "time.Time", .in_milliseconds = true);
static const struct form MICRO_TIME = DEBEZIUM(LONG, TIME, "time.MicroTime", false);
static const struct form TIMESTAMP =
    DEBEZIUM(LONG, TIMESTAMP, "time.Timestamp", .in_milliseconds = true, .has_infinity = true);
static const struct form MICRO_TIMESTAMP =
    DEBEZIUM(LONG, TIMESTAMP, "time.MicroTimestamp", .has_infinity = true);
static const struct form ZONED_TIME = DEBEZIUM(STRING, ZONED_TIME, "time.ZonedTime", false);
static const struct form ZONED_TIMESTAMP =
    DEBEZIUM(STRING, ZONED_TIMESTAMP, "time.ZonedTimestamp", false);
static const struct form DURATION = DEBEZIUM(LONG, INTERVAL, "time.MicroDuration", false);

/* Any other type is a string, as is a form that is left out. */
static const struct {
    const char *name;
    const struct form *forms[DIALECT_COUNT];
} TYPES[] = {
    {"boolean", {&FORM_BOOL, &FORM_BOOL, &FORM_BOOL}},
    {"smallint", {&FORM_INT, &FORM_INT, &SHORT}},
    {"integer", {&FORM_INT, &FORM_INT, &FORM_INT}},
    {"bigint", {&FORM_LONG, &FORM_LONG, &FORM_LONG}},
    {"oid", {&FORM_LONG, &FORM_LONG, &FORM_LONG}},
    {"real", {&FLOAT, &FLOAT, &FLOAT}},
    {"double precision", {&FORM_DOUBLE, &FORM_DOUBLE, &FORM_DOUBLE}},
    {"numeric", {NULL, &AVRO_DECIMAL, &DECIMAL}},
    {"money", {NULL, NULL, &DECIMAL}},
    {"bytea", {&FORM_BYTES, &FORM_BYTES, &FORM_BYTES}},
    {"uuid", {NULL, &FORM_UUID, &UUID}},
    {"json", {&JSON, &JSON, &DOCUMENT}},
    {"jsonb", {&JSON, &JSON, &DOCUMENT}},
    {"xml", {NULL, NULL, &XML}},
    {"bit", {NULL, NULL, &BITS}},
    {"bit varying", {NULL, NULL, &BITS}},
    {"point", {NULL, NULL, &POINT}},
    {"date", {NULL, &AVRO_DATE, &DATE}},
    {"time without time zone", {NULL, &AVRO_TIME, &MICRO_TIME}},
    {"time with time zone", {NULL, NULL, &ZONED_TIME}},
    {"timestamp without time zone", {NULL, &AVRO_TIMESTAMP, &MICRO_TIMESTAMP}},
    {"timestamp with time zone", {&FORM_INSTANT, &FORM_INSTANT, &ZONED_TIMESTAMP}},
    {"interval", {NULL, NULL, &DURATION}},
};

static const struct field_spec SCALED_FIELDS[] = {{"scale", &FORM_INT}, {"value", &FORM_BYTES}};
static const struct field_spec POINT_FIELDS[] = {{"x", &FORM_DOUBLE},
                                                 {"y", &FORM_DOUBLE},
                                                 {"wkb", &FORM_BYTES, PRESENCE_OPTIONAL},
                                                 {"srid", &FORM_INT, PRESENCE_OPTIONAL}};

/* Sets the node's precision and scale, and returns the type's name without them or brackets. */
static char *take_modifiers(struct node *node, const char *type)
{
    size_t size = strcspn(type, "([");
    char *rest = (char *)type + size;
    if (*rest == '(') {
        node->precision = (int)strtol(rest + 1, &rest, 10);
        node->scale = *rest == ',' ? (int)strtol(rest + 1, &rest, 10) : 0;
        rest += *rest == ')';
    }
    if (strncmp(type, "interval ", strlen("interval ")) == 0)
        return memory_text("interval");
    return memory_format("%.*s%.*s", (int)size, type, (int)strcspn(rest, "["), rest);
}

/* The form that suits the column's modifiers and the settings. */
static const struct form *refine(const struct node *node, const struct form *form, int decimals)
{
    bool coarse = node->precision >= 0 && node->precision <= 3;
    /* Avro's decimals have no other scales. */
    bool fixed = node->precision > 0 && node->scale >= 0 && node->scale <= node->precision &&
                 node->precision <= 1000;
    if (form == &AVRO_DECIMAL)
        return fixed ? form : &FORM_STRING;
    if (form == &DECIMAL && decimals != DECIMALS_PRECISE)
        return decimals == DECIMALS_STRING ? &DECIMAL_TEXT : &FORM_DOUBLE;
    if (form == &DECIMAL)
        return fixed || node->is_money ? form : &SCALED;
    if (form == &BITS && node->precision == 1)
        return &FORM_BOOL;
    if (form == &MICRO_TIME && coarse)
        return &TIME;
    return form == &MICRO_TIMESTAMP && coarse ? &TIMESTAMP : form;
}

static char *parameters_of(const struct node *node, const struct typed_column *column)
{
    struct buffer out = {0};
    if (node->form == &DECIMAL && node->is_money) {
        buffer_format(&out, "{\"scale\":\"%d\"}", node->scale);
    } else if (node->form == &DECIMAL) {
        buffer_format(&out, "{\"scale\":\"%d\",\"connect.decimal.precision\":\"%d\"}", node->scale,
                      node->precision);
    } else if (node->form == &BITS) {
        buffer_format(&out, "{\"length\":\"%d\"}",
                      node->precision < 0 ? INT32_MAX : node->precision);
    } else if (node->form == &ENUM) {
        buffer_add_text(&out, "{\"allowed\":");
        text_add_json(&out, slice_of(column->labels));
        buffer_add_char(&out, '}');
    }
    return out.size ? buffer_take(&out) : NULL;
}

static void set_form(struct node *node, const struct typed_column *column, enum dialect dialect,
                     int decimals)
{
    char *name = take_modifiers(node, column->type);
    const struct form *form = column->labels && dialect == DIALECT_DEBEZIUM ? &ENUM : &FORM_STRING;
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(TYPES[i].name, name) == 0 && TYPES[i].forms[dialect])
            form = TYPES[i].forms[dialect];
    node->is_money = form == &DECIMAL && strcmp(name, "money") == 0;
    node->scale = node->is_money ? 2 : node->scale;
    node->form = refine(node, form, decimals);
    node->parameters = parameters_of(node, column);
    node->type_name = node->form->connect;
    if (node->form == &SCALED)
        node_add_all(node, SCALED_FIELDS, COUNT_OF(SCALED_FIELDS));
    if (node->form == &POINT)
        node_add_all(node, POINT_FIELDS, COUNT_OF(POINT_FIELDS));
    free(name);
}

/* The value of an expression such as 7, true or 'it''s'::text, to free; NULL for any other. */
static char *constant_of(const char *expression)
{
    if (*expression != '\'') {
        bool is_number = *expression && !expression[strspn(expression, "0123456789.")];
        return is_number || strcmp(expression, "true") == 0 || strcmp(expression, "false") == 0
                   ? memory_text(expression)
                   : NULL;
    }
    struct buffer text = {0};
    for (const char *c = expression + 1; *c && (*c != '\'' || *++c == '\''); c++)
        buffer_add_char(&text, *c);
    return buffer_take(&text);
}

/* As Avro's JSON, to free; NULL if that cannot say it. */
static char *spell_default(const struct node *node, const struct datum *datum)
{
    struct buffer out = {0};
    switch (node->form->kind) {
    case NODE_BOOL:
        return memory_text(datum->integer ? "true" : "false");
    case NODE_FLOAT:
    case NODE_DOUBLE:
        return isfinite(datum->real) ? memory_format("%.17e", datum->real) : NULL;
    case NODE_STRING:
        text_add_json(&out, datum->text);
        break;
    case NODE_BYTES:
        buffer_add_char(&out, '"');
        for (size_t i = 0; i < datum->text.size; i++)
            buffer_format(&out, "\\u%04X", (unsigned char)datum->text.data[i]);
        buffer_add_char(&out, '"');
        break;
    default:
        buffer_add_integer(&out, datum->integer);
    }
    return buffer_take(&out);
}

/* A default that is computed, such as now(), counts as the type's zero, as it does for Debezium. */
static char *default_of(const struct node *node, const char *expression)
{
    if (node->form->kind >= NODE_RECORD)
        return NULL;
    char *constant = constant_of(expression);
    const char *zero = node->form == &ZONED_TIMESTAMP ? "1970-01-01"
                       : node->form == &ZONED_TIME    ? "00:00"
                       : node->form == &UUID          ? "00000000-0000-0000-0000-000000000000"
                       : node->form == &DECIMAL || node->form == &DECIMAL_TEXT ? "0"
                                                                               : NULL;
    const char *text = constant ? constant : zero;
    struct workspace space = {0};
    struct datum datum = {0};
    char *spelled = !text || values_convert(node, slice_of(text), &space, &datum)
                        ? spell_default(node, &datum)
                        : NULL;
    workspace_free(&space);
    free(constant);
    return spelled;
}

struct node *columns_add(struct node *record, const struct typed_column *column,
                         enum dialect dialect, int decimals)
{
    struct node *node = node_add(record, slice_of(column->name), &FORM_ARRAY,
                                 column->not_null ? PRESENCE_NOT_NULL : PRESENCE_OPTIONAL);
    set_form(strchr(column->type, '[')
                 ? node_add(node, slice_of("values"), &FORM_STRING, PRESENCE_OPTIONAL)
                 : node,
             column, dialect, decimals);
    if (column->not_null && column->initial) {
        node->initial = default_of(node, column->initial);
        /* Without a default, a schema with this column could not read the records from before it.
         */
        node->presence = node->initial ? PRESENCE_NOT_NULL : PRESENCE_OPTIONAL;
    }
    return node;
}
