#include "cli/settings/assign.h"

#include "cli/settings/values.h"
#include "runtime/text.h"

#include <math.h>

static void add_amount(struct buffer *out, const struct option_spec *option, double amount)
{
    if (option->type == OPTION_DURATION)
        text_add_duration(out, (uint64_t)amount);
    else
        buffer_format(out, "%.15g", amount);
}

static bool read_amount(const struct option_spec *option, const char *text, double *amount,
                        struct error *error)
{
    if (option->type == OPTION_DURATION && !value_duration(text, amount))
        return error_set(error, ERROR_SETTINGS,
                         "\"%s\" is not a duration with a unit, such as 250ms, 5s, 10m, 2h or 7d",
                         text);
    if (option->type == OPTION_SIZE && !value_size(text, amount))
        return error_set(error, ERROR_SETTINGS, "\"%s\" is not a size, such as 512kB or 12MiB",
                         text);
    if (option->type == OPTION_REAL && !value_number(text, amount))
        return error_set(error, ERROR_SETTINGS, "\"%s\" is not a number, such as 0.5", text);
    if (option->type == OPTION_COUNT && (strchr(text, '.') || !value_number(text, amount)))
        return error_set(error, ERROR_SETTINGS, "\"%s\" is not a whole number of plain digits",
                         text);
    if (*amount >= option->least && *amount <= option->most)
        return true;
    struct buffer range = {0};
    add_amount(&range, option, option->least);
    buffer_add_text(&range, " to ");
    add_amount(&range, option, option->most);
    error_set(error, ERROR_SETTINGS, "%s is out of range; it goes from %s", text,
              buffer_text(&range));
    buffer_free(&range);
    return false;
}

static bool read_choice(const struct option_spec *option, const char *text, int *choice,
                        struct error *error)
{
    struct buffer all = {0};
    for (int i = 0; option->choices[i]; i++) {
        if (option_names_match(option->choices[i], text)) {
            buffer_free(&all);
            *choice = i;
            return true;
        }
        buffer_separate(&all, ", ");
        buffer_add_text(&all, option->choices[i]);
    }
    error_set(error, ERROR_SETTINGS, "\"%s\" is not one of %s", text, buffer_text(&all));
    buffer_free(&all);
    return false;
}

static bool store(struct settings *settings, const struct option_spec *option, void *field,
                  const char *key, const char *text, struct error *error)
{
    if (text_utf8_prefix(slice_of(text)) != strlen(text))
        return error_set(error, ERROR_SETTINGS, "the value is not UTF-8");
    if (!*text && option->type != OPTION_MAP && option->scope != SCOPE_COMMAND)
        return error_set(error, ERROR_SETTINGS, "the value is empty");
    if (option->check && !option->check(key, text, error))
        return false;
    double amount = 0;
    switch (option->type) {
    case OPTION_TEXT:
        *(const char **)field = settings_keep(settings, memory_text(text));
        return true;
    case OPTION_BOOL:
        return value_bool(text, field) ||
               error_set(error, ERROR_SETTINGS, "\"%s\" is neither true nor false", text);
    case OPTION_REAL:
        return read_amount(option, text, field, error);
    case OPTION_CHOICE:
        return read_choice(option, text, field, error);
    case OPTION_TABLE:
        table_name_free(field);
        return table_name_parse(field, text, error);
    case OPTION_LIST:
        list_add(field, text);
        return true;
    case OPTION_MAP:
        pairs_set(field, key, text);
        return true;
    default:
        if (option->forever && option_names_match(text, "forever"))
            *(uint64_t *)field = DURATION_FOREVER;
        else if (read_amount(option, text, &amount, error))
            *(uint64_t *)field = (uint64_t)llround(amount);
        else
            return false;
        return true;
    }
}

static void complain(struct sources *sources, const struct assignment *assignment,
                     const struct error *error)
{
    struct list known = {0};
    if (assignment->option->check == kafka_property_check)
        kafka_property_names(&known);
    if (known.count && !list_has(&known, assignment->key) && strstr(error->message, "No such"))
        sources_unknown(sources, assignment->place, "librdkafka property", assignment->key, &known);
    else
        sources_complain(sources, "%s: %s", assignment->place, error->message);
    list_free(&known);
}

static bool fits(struct sources *sources, const struct assignment *first, size_t count)
{
    enum option_type type = first->option->type;
    sources->applied += type == OPTION_MAP || type == OPTION_LIST || count > 1 ? count : 0;
    return sources_allow(sources, first->place, count,
                         type == OPTION_MAP ? SOURCES_MOST_NAMES : SOURCES_MOST_ENTRIES,
                         "entries") &&
           sources_allow(sources, first->place, sources->applied, SOURCES_MOST_VALUES,
                         "values in lists and maps, counted for each table");
}

static void assign_option(struct settings *settings, struct sources *sources,
                          const struct option_spec *option, void *field, size_t item)
{
    struct error error;
    if (option->initial && !store(settings, option, field, NULL, option->initial, &error))
        abort();
    for (enum rank rank = 0; rank < RANK_COUNT; rank++) {
        size_t count;
        struct assignment *first = sources_find(sources, option, rank, item, &count);
        if (count == 0 || !fits(sources, first, count))
            continue;
        /* A list is replaced whole, and a map entry by entry. */
        if (option->type == OPTION_LIST)
            list_free(field);
        for (struct assignment *a = first; a < first + count && !sources->given_up; a++) {
            a->used = true;
            if (!store(settings, option, field, a->key, a->value, &error))
                complain(sources, a, &error);
        }
    }
}

/* The layout and the sink come first in the table, so they are known in time. */
static bool applies(const struct option_spec *option, const struct outbox_settings *outbox)
{
    return (!option->layouts || option->layouts & 1U << outbox->layout) &&
           (!option->sinks || option->sinks & 1U << outbox->sink);
}

void assign_all(struct settings *settings, struct sources *sources, enum option_scope scope,
                void *target, size_t item)
{
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL; option++)
        if (option->scope == scope && (scope != SCOPE_OUTBOX || applies(option, target)))
            assign_option(settings, sources, option, (char *)target + option->offset, item);
}

void assign_free(enum option_scope scope, void *target)
{
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL;
         option++) {
        if (option->scope != scope)
            continue;
        void *field = (char *)target + option->offset;
        if (option->type == OPTION_TABLE)
            table_name_free(field);
        else if (option->type == OPTION_LIST)
            list_free(field);
        else if (option->type == OPTION_MAP)
            pairs_free(field);
    }
}

static bool texts_match(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool lists_match(const struct list *a, const struct list *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = texts_match(a->items[i], b->items[i]);
    return same;
}

static bool maps_match(const struct pairs *a, const struct pairs *b, bool ordered)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = ordered ? texts_match(a->items[i].name, b->items[i].name) &&
                             texts_match(a->items[i].value, b->items[i].value)
                       : texts_match(a->items[i].value, pairs_get(b, a->items[i].name));
    return same;
}

static bool values_match(const struct option_spec *option, const void *a, const void *b)
{
    switch (option->type) {
    case OPTION_TEXT:
        return texts_match(*(const char *const *)a, *(const char *const *)b);
    case OPTION_BOOL:
        return *(const bool *)a == *(const bool *)b;
    case OPTION_REAL:
        return *(const double *)a == *(const double *)b;
    case OPTION_CHOICE:
        return *(const int *)a == *(const int *)b;
    case OPTION_TABLE:
        return texts_match(((const struct table_name *)a)->sql,
                           ((const struct table_name *)b)->sql);
    case OPTION_LIST:
        return lists_match(a, b);
    case OPTION_MAP:
        /* An outbox's maps give the order of its headers and values. */
        return maps_match(a, b, option->scope == SCOPE_OUTBOX);
    default:
        return *(const uint64_t *)a == *(const uint64_t *)b;
    }
}

void assign_compare(enum option_scope scope, const void *a, const void *b, struct list *names)
{
    for (const struct option_spec *option = OPTIONS; option < OPTIONS + OPTION_COUNT_ALL; option++)
        if (option->scope == scope && (scope != SCOPE_OUTBOX || applies(option, b)) &&
            !values_match(option, (const char *)a + option->offset,
                          (const char *)b + option->offset))
            list_add(names, option->name);
}

const struct assignment *assign_find(struct sources *sources, enum option_scope scope,
                                     const char *name, size_t item)
{
    const struct option_spec *option = OPTIONS;
    while (option->scope != scope || strcmp(option->name, name) != 0)
        option++;
    for (size_t rank = RANK_COUNT, count; rank-- > 0;) {
        const struct assignment *first =
            sources_find(sources, option, (enum rank)rank, item, &count);
        if (first)
            return &first[count - 1];
    }
    return NULL;
}
