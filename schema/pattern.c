#include "schema/pattern.h"

#include "runtime/buffer.h"

#include <ctype.h>

struct part {
    struct buffer plain;
    struct buffer like;
    bool is_wild;
};

static void add_literal(struct part *part, char c)
{
    buffer_add_char(&part->plain, c);
    if (strchr("%_\\", c))
        buffer_add_char(&part->like, '\\');
    buffer_add_char(&part->like, c);
}

/* Returns what follows the part, or NULL. */
static const char *read_part(const char *at, struct part *part)
{
    at += strspn(at, " ");
    for (bool quoted = false;; at++) {
        if (quoted && !*at)
            return NULL;
        if (*at == '"' && !(quoted && at[1] == '"')) {
            quoted = !quoted;
        } else if (quoted) {
            at += *at == '"';
            add_literal(part, *at);
        } else if (*at == '*' || *at == '?') {
            part->is_wild = true;
            buffer_add_char(&part->plain, *at);
            buffer_add_char(&part->like, *at == '*' ? '%' : '_');
        } else if (isalnum((unsigned char)*at) || *at == '_' || *at == '$' || *at & 0x80) {
            add_literal(part, (char)tolower((unsigned char)*at));
        } else {
            return part->plain.size ? at + strspn(at, " ") : NULL;
        }
    }
}

bool table_pattern_parse(struct table_pattern *pattern, const char *text, struct error *error)
{
    *pattern = (struct table_pattern){.excepts = *text == '!'};
    text += pattern->excepts;
    struct part parts[2] = {0};
    const char *rest = read_part(text, &parts[0]);
    if (rest && *rest == '.') {
        rest = read_part(rest + 1, &parts[1]);
    } else {
        parts[1] = parts[0];
        parts[0] = (struct part){0};
        read_part("public", &parts[0]);
    }
    pattern->any_schema = parts[0].is_wild;
    pattern->any_name = parts[1].is_wild;
    pattern->schema_like = buffer_take(&parts[0].like);
    pattern->name_like = buffer_take(&parts[1].like);
    bool valid = rest && !*rest;
    if (!pattern->any_schema && !pattern->any_name)
        valid = table_name_parse(&pattern->table, text, error) ||
                error_hint(error, "the wildcards are * and ?, as in tenant_*.orders");
    else if (valid)
        table_name_set(&pattern->table, buffer_text(&parts[0].plain), buffer_text(&parts[1].plain));
    else
        error_set(error, ERROR_SETTINGS,
                  "\"%s\" is not a pattern of tables such as tenant_*.orders or shop.*; the "
                  "wildcards are * and ?",
                  text);
    buffer_free(&parts[0].plain);
    buffer_free(&parts[1].plain);
    return valid;
}

void table_pattern_free(struct table_pattern *pattern)
{
    table_name_free(&pattern->table);
    free(pattern->schema_like);
    free(pattern->name_like);
    *pattern = (struct table_pattern){0};
}
