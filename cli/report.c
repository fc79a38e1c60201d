#include "cli/report.h"

#include "runtime/text.h"

#include <ctype.h>

static size_t columns_on_screen(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

/* Row -1 is the heading. For the caller to free. */
static char *cell(const PGresult *result, int row, int column)
{
    struct buffer text = {0};
    if (row < 0) {
        for (const char *c = PQfname(result, column); *c; c++)
            buffer_add_char(&text, (char)toupper((unsigned char)*c));
    } else if (PQgetisnull(result, row, column)) {
        buffer_add_char(&text, '-');
    } else if (PQftype(result, column) == PG_TIMESTAMPTZ) {
        buffer_format(&text, "%.19sZ", PQgetvalue(result, row, column));
    } else {
        text_add_printable(&text, pg_value(result, row, column));
    }
    return buffer_take(&text);
}

void report_table(const PGresult *result, const char *indent)
{
    int count = PQnfields(result);
    size_t *widths = memory_zeroed((size_t)count, sizeof *widths);
    for (int printing = 0; printing < 2; printing++) {
        for (int row = -1; row < PQntuples(result); row++) {
            for (int column = 0; column < count; column++) {
                char *text = cell(result, row, column);
                size_t width = columns_on_screen(text);
                widths[column] = width > widths[column] ? width : widths[column];
                if (printing && column + 1 < count)
                    printf("%s%s%*s", column ? "" : indent, text, (int)(widths[column] - width + 2),
                           "");
                else if (printing)
                    printf("%s%s\n", column ? "" : indent, text);
                free(text);
            }
        }
    }
    free(widths);
}

static void add_value(struct buffer *json, Oid type, struct slice value)
{
    if (!value.data) {
        buffer_add_text(json, "null");
    } else if (type == PG_BOOL) {
        buffer_add_text(json, *value.data == 't' ? "true" : "false");
    } else if (type == PG_INT8 || type == PG_INT4 || type == PG_FLOAT8 || type == PG_JSON ||
               type == PG_JSONB) {
        buffer_add(json, value.data, value.size);
    } else if (type == PG_TIMESTAMPTZ && value.size > 21 &&
               strcmp(value.data + value.size - 3, "+00") == 0) {
        buffer_format(json, "\"%.10sT%.*sZ\"", value.data, (int)value.size - 14, value.data + 11);
    } else {
        text_add_json(json, value);
    }
}

void report_add_members(struct buffer *json, const PGresult *result, int row)
{
    for (int column = 0; column < PQnfields(result); column++) {
        buffer_format(json, "%s\"%s\":", column ? "," : "", PQfname(result, column));
        add_value(json, PQftype(result, column), pg_value(result, row, column));
    }
}

void report_add_array(struct buffer *json, const PGresult *result)
{
    buffer_add_char(json, '[');
    for (int row = 0; row < PQntuples(result); row++) {
        buffer_add_text(json, row ? ",{" : "{");
        report_add_members(json, result, row);
        buffer_add_char(json, '}');
    }
    buffer_add_char(json, ']');
}

void report_rows(const struct invocation *invocation, PGresult *result, const char *name,
                 const char *otherwise)
{
    if (invocation->settings->arguments.json) {
        struct buffer json = {0};
        report_add_array(&json, result);
        printf("{\"%s\":%s}\n", name, buffer_text(&json));
        buffer_free(&json);
    } else if (PQntuples(result)) {
        report_table(result, "");
    } else {
        puts(otherwise);
    }
    PQclear(result);
}

void report_text(const char *text)
{
    struct buffer safe = {0};
    text_add_printable(&safe, slice_of(text));
    fputs(buffer_text(&safe), stdout);
    buffer_free(&safe);
}

void report_owner(const PGresult *status, int row)
{
    printf("  owner    ");
    report_text(pg_text(status, row, "owner") ? pg_text(status, row, "owner") : "none");
}

void report_cause(const PGresult *status, int row)
{
    if (!pg_text(status, row, "cause"))
        return;
    printf("  since    %.19sZ\n  cause    ", pg_text(status, row, "stalled_since"));
    report_text(pg_text(status, row, "cause"));
    putchar('\n');
}

void report_begin_entry(struct buffer *out, bool json, const char *table)
{
    if (json) {
        buffer_separate(out, ",");
        buffer_add_text(out, "{\"table\":");
    }
    (json ? text_add_json : text_add_printable)(out, slice_of(table));
}
