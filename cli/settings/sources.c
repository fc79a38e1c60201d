#include "cli/settings/sources.h"

#include "cli/settings/values.h"

#include <stdarg.h>
#include <stdio.h>

#define MOST_PROBLEMS 100
/* Counting those that repeat a problem. */
#define MOST_COMPLAINTS 1000

void sources_add(struct sources *sources, struct assignment assignment, const char *key,
                 const char *value, const char *place)
{
    if (!sources_allow(sources, place, sources->count + 1, SOURCES_MOST_VALUES, "values"))
        return;
    assignment.item = assignment.rank == RANK_FILE_ITEM ? assignment.item : 0;
    assignment.order = sources->count;
    assignment.key = memory_text(key);
    assignment.value = memory_text(value);
    assignment.place = memory_text(place);
    *APPEND(sources->assignments, sources->count) = assignment;
}

static void add_entry(struct sources *sources, struct assignment assignment, const char *text,
                      const char *place)
{
    const char *equals = strchr(text, '=');
    if (assignment.option->type != OPTION_MAP) {
        sources_add(sources, assignment, NULL, text, place);
    } else if (!equals || equals == text) {
        sources_complain(sources, "%s: write name=value", place);
    } else {
        char *key = memory_copy(text, (size_t)(equals - text));
        sources_add(sources, assignment, key, equals + 1, place);
        free(key);
    }
}

void sources_add_written(struct sources *sources, const struct option_spec *option, enum rank rank,
                         const char *text, const char *place)
{
    struct assignment assignment = {.option = option, .rank = rank};
    /* A Kafka property's value may hold commas of its own. */
    bool several = option->type == OPTION_LIST ||
                   (option->type == OPTION_MAP && (option->letter != 'X' || rank != RANK_FLAG));
    struct list parts = {0};
    if (several)
        value_split(text, &parts);
    if (parts.count == 0)
        list_add(&parts, text);
    for (size_t i = 0; i < parts.count; i++)
        add_entry(sources, assignment, parts.items[i], place);
    list_free(&parts);
}

void sources_complain(struct sources *sources, const char *format, ...)
{
    char problem[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    /* A default for several outboxes is read once for each. */
    if (!sources->given_up && !list_has(sources->problems, problem))
        list_add(sources->problems, problem);
    sources->given_up = sources->given_up || sources->problems->count >= MOST_PROBLEMS ||
                        ++sources->complaints >= MOST_COMPLAINTS;
}

bool sources_allow(struct sources *sources, const char *place, size_t count, size_t most,
                   const char *what)
{
    if (count <= most)
        return true;
    sources_complain(sources, "%s: there are more than %zu %s", place, most, what);
    sources->given_up = true;
    return false;
}

static int compare(const void *left, const void *right)
{
    const struct assignment *a = left;
    const struct assignment *b = right;
    if (a->option != b->option)
        return a->option < b->option ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->item != b->item)
        return a->item < b->item ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* The index of the first assignment that does not sort before `wanted`. */
static size_t search(const struct sources *sources, const struct assignment *wanted)
{
    size_t low = 0;
    for (size_t high = sources->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(&sources->assignments[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct assignment *sources_find(struct sources *sources, const struct option_spec *option,
                                enum rank rank, size_t item, size_t *count)
{
    if (sources->sorted != sources->count)
        qsort(sources->assignments, sources->count, sizeof *sources->assignments, compare);
    sources->sorted = sources->count;
    struct assignment wanted = {
        .option = option, .rank = rank, .item = rank == RANK_FILE_ITEM ? item : 0};
    size_t first = search(sources, &wanted);
    wanted.order = SIZE_MAX;
    *count = search(sources, &wanted) - first;
    return *count ? &sources->assignments[first] : NULL;
}

void sources_unknown(struct sources *sources, const char *place, const char *kind,
                     const char *written, struct list *candidates)
{
    struct buffer advice = {0};
    value_suggest(&advice, written, candidates);
    sources_complain(sources, "%s%sunknown %s %.100s%s", place, *place ? ": " : "", kind, written,
                     buffer_text(&advice));
    buffer_free(&advice);
    list_free(candidates);
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        free(sources->assignments[i].key);
        free(sources->assignments[i].value);
        free(sources->assignments[i].place);
    }
    for (size_t i = 0; i < sources->item_count; i++) {
        free(sources->items[i].table);
        free(sources->items[i].place);
    }
    free(sources->assignments);
    free(sources->items);
}
