/* Lists of strings and of named strings. They own copies; a zeroed list is an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct list {
    char **items;
    size_t count;
};

struct pair {
    char *name;
    char *value;
};

struct pairs {
    struct pair *items;
    size_t count;
};

void list_add(struct list *list, const char *item);
bool list_has(const struct list *list, const char *item);
/* The last item takes the place of the removed one. */
void list_remove(struct list *list, const char *item);
void list_free(struct list *list);

/* Replaces the value of that name, or adds it at the end. */
void pairs_set(struct pairs *pairs, const char *name, const char *value);
void pairs_add_all(struct pairs *pairs, const struct pairs *more);
/* NULL if there is none. */
const char *pairs_get(const struct pairs *pairs, const char *name);
void pairs_free(struct pairs *pairs);
