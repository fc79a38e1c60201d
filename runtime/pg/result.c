#include "runtime/pg/result.h"

#include <ctype.h>
#include <endian.h>
#include <stdio.h>

const char *pg_text(const PGresult *result, int row, const char *column)
{
    int at = PQfnumber(result, column);
    if (at < 0)
        abort();
    return PQgetisnull(result, row, at) ? NULL : PQgetvalue(result, row, at);
}

int64_t pg_integer(const PGresult *result, int row, const char *column)
{
    const char *text = pg_text(result, row, column);
    return text ? strtoll(text, NULL, 10) : 0;
}

double pg_real(const PGresult *result, int row, const char *column)
{
    const char *text = pg_text(result, row, column);
    return text ? strtod(text, NULL) : 0;
}

bool pg_bool(const PGresult *result, int row, const char *column)
{
    const char *text = pg_text(result, row, column);
    return text && *text == 't';
}

struct slice pg_value(const PGresult *result, int row, int column)
{
    int size = PQgetlength(result, row, column);
    if (size == 0 && PQgetisnull(result, row, column))
        return (struct slice){0};
    return (struct slice){PQgetvalue(result, row, column), (size_t)size};
}

int64_t pg_decode_integer(struct slice value)
{
    uint64_t bits;
    if (value.size == sizeof bits) {
        memcpy(&bits, value.data, sizeof bits);
        return (int64_t)be64toh(bits);
    }
    bits = value.size && (value.data[0] & 0x80) ? UINT64_MAX : 0;
    for (size_t i = 0; i < value.size; i++)
        bits = bits << 8 | (unsigned char)value.data[i];
    return (int64_t)bits;
}

int64_t pg_decode_time(struct slice value)
{
    const int64_t year_2000 = INT64_C(946684800000000);
    int64_t time = pg_decode_integer(value);
    return time == INT64_MIN ? time : time > INT64_MAX - year_2000 ? INT64_MAX : time + year_2000;
}

enum error_class pg_error_class(const char *sqlstate)
{
    static const struct {
        const char *prefix;
        enum error_class class;
    } CLASSES[] = {
        {"08", ERROR_CONNECTION},    /* connection exception */
        {"28", ERROR_CONNECTION},    /* login refused, as a pooler reports it */
        {"57P", ERROR_CONNECTION},   /* shutdown, crash, session ended */
        {"53300", ERROR_CONNECTION}, /* too many connections */
        {"25006", ERROR_CONNECTION}, /* read-only: the writer is elsewhere now */
        {"25P03", ERROR_CONNECTION}, /* idle in a transaction for too long */
        {"40", ERROR_TRANSIENT},     /* deadlock, serialization */
        {"53", ERROR_TRANSIENT},     /* out of disk or memory */
        {"55P03", ERROR_TRANSIENT},  /* lock timeout */
        {"57014", ERROR_TRANSIENT},  /* statement timeout */
        {"22", ERROR_ROW},           /* data exception */
        {"23", ERROR_ROW},           /* constraint */
        {"54", ERROR_ROW},           /* a value too large or too deep */
        {"P0", ERROR_ROW},           /* raised by a user's function */
        {"XX001", ERROR_ROW},        /* a damaged value */
    };
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++)
        if (strncmp(sqlstate, CLASSES[i].prefix, strlen(CLASSES[i].prefix)) == 0)
            return CLASSES[i].class;
    return ERROR_FATAL;
}

/* libpq's messages run over several indented lines. */
static void set_on_one_line(struct error *error, enum error_class class, const char *message)
{
    error_set(error, class, "%s", message);
    char *out = error->message;
    for (const char *in = out; *in; in++) {
        if (!isspace((unsigned char)*in))
            *out++ = *in;
        else if (in[1] && !isspace((unsigned char)in[1]))
            *out++ = ' ';
    }
    *out = '\0';
}

void pg_error_from_result(struct error *error, const PGresult *result)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!sqlstate) {
        set_on_one_line(error, ERROR_CONNECTION, PQresultErrorMessage(result));
        return;
    }
    enum error_class class = pg_error_class(sqlstate);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    if (class == ERROR_ROW) {
        const char *constraint = PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME);
        error_set(error, class, "PostgreSQL rejected a value (SQLSTATE %s%s%s)", sqlstate,
                  constraint ? ", constraint " : "", constraint ? constraint : "");
    } else {
        error_set(error, class, "%s (SQLSTATE %s)",
                  PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY), sqlstate);
        if (hint)
            error_hint(error, "%s", hint);
    }
    snprintf(error->sqlstate, sizeof error->sqlstate, "%s", sqlstate);
}

void pg_error_from_connection(struct error *error, const PGconn *connection)
{
    set_on_one_line(error, ERROR_CONNECTION, PQerrorMessage(connection));
}
