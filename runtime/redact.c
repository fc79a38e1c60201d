#include "runtime/redact.h"

#include "runtime/invariant.h"
#include "runtime/sql.h"

#include <pthread.h>
#include <regex.h>

#define QUOTE "$r$"
#define MAX_RULES 16
/* So many of a secret's first bytes are hidden too: anywhere, and at the end of the text. */
#define TELLING_START 32
#define TELLING_START_AT_END 8

/* Compiled once, and never changed after that. */
static struct rule {
    regex_t pattern; /* Its first group is what comes before the secret. */
    size_t after;    /* How many bytes of a match follow the secret. */
} rules[MAX_RULES];
static size_t rule_count;
static pthread_once_t rules_compiled = PTHREAD_ONCE_INIT;

static struct slice take_quoted(const char **sql)
{
    const char *start = strstr(*sql, QUOTE) + strlen(QUOTE);
    const char *end = strstr(start, QUOTE);
    *sql = end + strlen(QUOTE);
    return (struct slice){start, (size_t)(end - start)};
}

static void compile_rules(void)
{
    for (const char *sql = sql_redact; strstr(sql, QUOTE); rule_count++) {
        INVARIANT(rule_count < MAX_RULES);
        struct slice before = take_quoted(&sql);
        struct slice secret = take_quoted(&sql);
        struct slice after = take_quoted(&sql);
        char *pattern = memory_format("(%.*s)(%.*s)%.*s", (int)before.size, before.data,
                                      (int)secret.size, secret.data, (int)after.size, after.data);
        int failure = regcomp(&rules[rule_count].pattern, pattern, REG_EXTENDED | REG_ICASE);
        INVARIANT(!failure);
        rules[rule_count].after = after.size;
        free(pattern);
    }
}

static void hide_matches(const struct rule *rule, const char *text, bool *hidden)
{
    regmatch_t match[2];
    for (size_t at = 0; !regexec(&rule->pattern, text + at, 2, match, at ? REG_NOTBOL : 0);
         at += (size_t)match[0].rm_eo)
        memset(hidden + at + match[1].rm_eo, true,
               (size_t)(match[0].rm_eo - match[1].rm_eo) - rule->after);
}

/* A message may have been cut short in the middle of the secret. */
static void hide_secret(const char *secret, const char *text, bool *hidden)
{
    for (const char *at = text; *secret && (at = strchr(at, *secret)); at++) {
        size_t same = 1;
        while (at[same] && at[same] == secret[same])
            same++;
        if (!secret[same] || same >= (at[same] ? TELLING_START : TELLING_START_AT_END))
            memset(hidden + (at - text), true, same);
    }
}

/* Marking first and writing last keeps overlapping secrets from uncovering each other. */
void redact(struct buffer *out, const char *text, const struct list *secrets)
{
    size_t length = strlen(text);
    bool *hidden = memory_zeroed(length, sizeof *hidden);
    pthread_once(&rules_compiled, compile_rules);
    for (size_t i = 0; i < rule_count; i++)
        hide_matches(&rules[i], text, hidden);
    for (size_t i = 0; i < secrets->count; i++)
        hide_secret(secrets->items[i], text, hidden);
    for (size_t i = 0; i < length; i++) {
        if (!hidden[i])
            buffer_add_char(out, text[i]);
        else if (i == 0 || !hidden[i - 1])
            buffer_add_text(out, "***");
    }
    free(hidden);
}
