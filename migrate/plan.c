#include "migrate/plan.h"

#include "runtime/pg/quote.h"
#include "runtime/pg/session.h"
#include "runtime/text.h"

#include <stdarg.h>
#include <stdio.h>

static struct step *add_step(struct plan *plan, const char *table_sql, char *what)
{
    struct step *step = APPEND(plan->steps, plan->count);
    step->what = what;
    step->table = memory_text(table_sql);
    return step;
}

static void add_owned(struct step *step, char *sql)
{
    list_add(&step->statements, sql);
    free(sql);
}

static void begin(struct step *step)
{
    list_add(&step->statements, "BEGIN ISOLATION LEVEL READ COMMITTED");
    list_add(&step->statements, "SET LOCAL search_path = pg_catalog, pg_temp");
    list_add(&step->statements, "SET LOCAL standard_conforming_strings = on");
    list_add(&step->statements, "SET LOCAL lock_timeout = '2s'");
}

char *plan_block(const char *sql)
{
    size_t length = strlen(sql);
    while (length && strchr(";\n", sql[length - 1]))
        length--;
    char *block = memory_format(" BEGIN\n%.*s;\nEND ", (int)length, sql);
    struct buffer statement = {0};
    buffer_add_text(&statement, "DO ");
    quote_add_dollars(&statement, block);
    free(block);
    return buffer_take(&statement);
}

static void add_block(struct step *step, char *sql)
{
    add_owned(step, plan_block(sql));
    free(sql);
}

static void finish(struct step *step, char *sql)
{
    add_block(step, sql);
    list_add(&step->statements, "COMMIT");
}

struct step *plan_add(struct plan *plan, char *what, char *sql)
{
    struct step *step = add_step(plan, NULL, what);
    begin(step);
    finish(step, sql);
    return step;
}

struct step *plan_add_locking(struct plan *plan, const struct table_name *table, char *what,
                              char *sql)
{
    return plan_add_prepared(plan, table, what, NULL, sql);
}

struct step *plan_add_prepared(struct plan *plan, const struct table_name *table, char *what,
                               char *preparation, char *sql)
{
    struct step *step = add_step(plan, table->sql, what);
    begin(step);
    /* Writers do not queue behind this lock, so it can wait until autovacuum has made way. */
    add_owned(step, memory_format("LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE", table->sql));
    if (preparation)
        add_block(step, preparation);
    list_add(&step->statements, "SET LOCAL lock_timeout = '200ms'");
    list_add(&step->statements, "SET LOCAL statement_timeout = '700ms'");
    finish(step, sql);
    return step;
}

struct step *plan_add_concurrent(struct plan *plan, const char *table_sql, char *what, char *sql)
{
    struct step *step = add_step(plan, table_sql, what);
    step->lengthy = true;
    add_owned(step, sql);
    return step;
}

struct step *plan_add_secret(struct plan *plan, char *what, char *sql, char *secret,
                             const char *file)
{
    struct step *step = add_step(plan, NULL, what);
    step->secret = secret;
    step->secret_file = file;
    add_owned(step, sql);
    return step;
}

char *plan_call(const char *function, size_t count, const char *const *arguments)
{
    struct buffer sql = {0};
    buffer_format(&sql, "PERFORM %s(", function);
    for (size_t i = 0; i < count; i++) {
        quote_add_literal(&sql, arguments[i]);
        buffer_add_text(&sql, i + 1 < count ? ", " : ")");
    }
    return buffer_take(&sql);
}

void plan_write_schema(struct buffer *sql, const char *schema)
{
    /* IF NOT EXISTS would still need the privilege to create one. */
    char *name = quote_name(schema);
    buffer_add_text(sql, "IF to_regnamespace(");
    quote_add_literal(sql, name);
    buffer_format(sql, ") IS NULL THEN CREATE SCHEMA %s; END IF;\n", name);
    free(name);
}

void plan_write_note(struct buffer *sql, const char *table, const char *kind, const char *detail)
{
    char *call = plan_call("pgcrier.note_added", PG_PARAMETERS(table, kind, detail));
    buffer_format(sql, "%s;\n", call);
    free(call);
}

void plan_warn(struct plan *plan, const char *format, ...)
{
    char warning[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(warning, sizeof warning, format, arguments);
    va_end(arguments);
    list_add(&plan->warnings, warning);
}

/* psql reads the secret from its file, so that it is not in the script. */
static void write_with_secret(const struct step *step, struct buffer *script)
{
    const char *sql = step->statements.items[0];
    const char *parameter = strstr(sql, "$1");
    buffer_add_text(script, "\\set secret_file '");
    for (const unsigned char *c = (const unsigned char *)step->secret_file; *c; c++)
        buffer_format(script, *c < ' ' || *c == '\'' || *c == '\\' ? "\\%03o" : "%c", *c);
    buffer_format(script, "'\n\\set secret `cat -- :'secret_file'`\n%.*s:'secret'%s;\n",
                  (int)(parameter - sql), sql, parameter + 2);
}

void plan_write(const struct plan *plan, struct buffer *script)
{
    if (plan->count)
        buffer_add_text(script, "SET client_encoding = 'UTF8';\n");
    for (size_t i = 0; i < plan->count; i++) {
        buffer_add_text(script, "\n-- ");
        text_add_printable(script, slice_of(plan->steps[i].what));
        buffer_add_char(script, '\n');
        if (plan->steps[i].secret)
            write_with_secret(&plan->steps[i], script);
        for (size_t s = 0; !plan->steps[i].secret && s < plan->steps[i].statements.count; s++)
            buffer_format(script, "%s;\n", plan->steps[i].statements.items[s]);
    }
}

bool plan_is_optional(const struct plan *plan, size_t first)
{
    for (size_t i = first; i < plan->count; i++)
        if (!plan->steps[i].optional)
            return false;
    return true;
}

static bool can_wait(const struct step *step)
{
    return step->optional && step->lengthy;
}

void plan_defer(struct plan *plan, size_t first)
{
    struct step *deferred = NULL;
    size_t count = 0;
    size_t kept = first;
    for (size_t i = first; i < plan->count; i++) {
        if (can_wait(&plan->steps[i]))
            *APPEND(deferred, count) = plan->steps[i];
        else
            plan->steps[kept++] = plan->steps[i];
    }
    for (size_t i = 0; i < count; i++)
        plan->steps[kept + i] = deferred[i];
    free(deferred);
}

size_t plan_count_urgent(const struct plan *plan)
{
    size_t count = plan->count;
    while (count && can_wait(&plan->steps[count - 1]))
        count--;
    return count;
}

void plan_cut(struct plan *plan, size_t count)
{
    while (plan->count > count) {
        struct step *step = &plan->steps[--plan->count];
        free(step->what);
        free(step->table);
        free(step->secret);
        list_free(&step->statements);
    }
}

void plan_free(struct plan *plan)
{
    plan_cut(plan, 0);
    free(plan->steps);
    list_free(&plan->warnings);
    *plan = (struct plan){0};
}
