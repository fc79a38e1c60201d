#include "schema/name.h"

#include "runtime/pg/quote.h"
#include "runtime/text.h"

#include <ctype.h>

static bool is_word_byte(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

/* Reads one identifier into `out`. Returns what follows it, or NULL. */
static const char *read_identifier(const char *at, struct buffer *out)
{
    at += strspn(at, " ");
    if (*at == '"') {
        for (at++; *at != '"' || *++at == '"'; at++) {
            if (!*at)
                return NULL;
            buffer_add_char(out, *at);
        }
    } else if (!isdigit((unsigned char)*at) && *at != '$') {
        for (; is_word_byte(*at); at++)
            buffer_add_char(out, (char)tolower((unsigned char)*at));
    }
    return out->size ? at + strspn(at, " ") : NULL;
}

static void add_for_display(struct buffer *out, const char *name)
{
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")] ||
        isdigit((unsigned char)*name))
        quote_add_name(out, name);
    else
        buffer_add_text(out, name);
}

static char *join(const struct table_name *table, void (*add)(struct buffer *, const char *))
{
    struct buffer text = {0};
    add(&text, table->schema);
    buffer_add_char(&text, '.');
    add(&text, table->name);
    return buffer_take(&text);
}

void table_name_set(struct table_name *table, const char *schema, const char *name)
{
    table->schema = memory_text(schema);
    table->name = memory_text(name);
    table->sql = join(table, quote_add_name);
    table->display = join(table, add_for_display);
}

bool table_name_parse(struct table_name *table, const char *text, struct error *error)
{
    struct buffer first = {0};
    struct buffer second = {0};
    const char *rest = read_identifier(text, &first);
    if (rest && *rest == '.')
        rest = read_identifier(rest + 1, &second);
    bool valid = false;
    if (!rest || *rest || text_utf8_prefix(slice_of(text)) != strlen(text)) {
        error_set(error, ERROR_SETTINGS,
                  "\"%s\" is not a table name; write table or schema.table, with double quotes "
                  "around a part that has other characters than letters, digits and _",
                  text);
    } else if (first.size > NAME_MAX_SIZE || second.size > NAME_MAX_SIZE) {
        error_set(error, ERROR_SETTINGS, "\"%s\" is too long; PostgreSQL allows %d bytes a name",
                  text, NAME_MAX_SIZE);
    } else {
        table_name_set(table, second.size ? buffer_text(&first) : "public",
                       buffer_text(second.size ? &second : &first));
        valid = true;
    }
    buffer_free(&first);
    buffer_free(&second);
    return valid;
}

void table_name_free(struct table_name *table)
{
    free(table->schema);
    free(table->name);
    free(table->sql);
    free(table->display);
    *table = (struct table_name){0};
}

char *name_parse_column(const char *text)
{
    struct buffer name = {0};
    const char *rest = read_identifier(text, &name);
    if (rest && !*rest)
        return buffer_take(&name);
    buffer_free(&name);
    return memory_text(text);
}

unsigned name_hash(const char *text)
{
    uint64_t hash = text_hash(0, slice_of(text));
    return (unsigned)(hash ^ hash >> 32);
}

char *name_derive(const char *name, const char *suffix)
{
    size_t room = NAME_MAX_SIZE - strlen(suffix);
    if (strlen(name) <= room)
        return memory_format("%s%s", name, suffix);
    size_t kept = text_utf8_prefix((struct slice){name, room - 9});
    return memory_format("%.*s_%08x%s", (int)kept, name, name_hash(name), suffix);
}
