#include "runtime/list.h"

#include "runtime/memory.h"

#include <string.h>

void list_add(struct list *list, const char *item)
{
    *APPEND(list->items, list->count) = memory_text(item);
}

bool list_has(const struct list *list, const char *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], item) == 0)
            return true;
    return false;
}

void list_remove(struct list *list, const char *item)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], item) == 0) {
            free(list->items[i]);
            list->items[i] = list->items[--list->count];
            return;
        }
    }
}

void list_free(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct list){0};
}

static struct pair *find(const struct pairs *pairs, const char *name)
{
    for (size_t i = 0; i < pairs->count; i++)
        if (strcmp(pairs->items[i].name, name) == 0)
            return &pairs->items[i];
    return NULL;
}

void pairs_set(struct pairs *pairs, const char *name, const char *value)
{
    struct pair *pair = find(pairs, name);
    if (!pair) {
        pair = APPEND(pairs->items, pairs->count);
        pair->name = memory_text(name);
    }
    free(pair->value);
    pair->value = memory_text(value);
}

void pairs_add_all(struct pairs *pairs, const struct pairs *more)
{
    for (size_t i = 0; i < more->count; i++)
        pairs_set(pairs, more->items[i].name, more->items[i].value);
}

const char *pairs_get(const struct pairs *pairs, const char *name)
{
    const struct pair *pair = find(pairs, name);
    return pair ? pair->value : NULL;
}

void pairs_free(struct pairs *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].name);
        free(pairs->items[i].value);
    }
    free(pairs->items);
    *pairs = (struct pairs){0};
}
