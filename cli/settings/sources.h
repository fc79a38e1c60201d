/* Where settings come from. Each source only collects what was written, and where. */
#pragma once

#include "cli/settings/options.h"

/* Below these limits reading the settings takes a moment; above them it is refused. */
#define SOURCES_MOST_TABLES 10000
#define SOURCES_MOST_NAMES 2000    /* in one map, such as kafka */
#define SOURCES_MOST_ENTRIES 10000 /* in one list */
#define SOURCES_MOST_VALUES                                                                        \
    200000 /* of lists and maps, counted for each table that they apply to */

/* In rising order of precedence. */
enum rank { RANK_FILE, RANK_FILE_ITEM, RANK_ENVIRONMENT, RANK_FLAG, RANK_COUNT };

struct assignment {
    const struct option_spec *option;
    enum rank rank;
    size_t item; /* for RANK_FILE_ITEM: its index in `items` */
    char *key;   /* of a map's entry */
    char *value; /* a list or a map takes one assignment for each entry */
    char *place; /* "pgcrier.yaml:7: topic", "--topic", "PGCRIER_TOPIC" */
    bool used;
    size_t order; /* in which it was written */
};

/* An entry of a list in the file, such as outboxes. */
struct item {
    enum option_scope scope;
    char *table; /* NULL if it was forgotten */
    char *place;
};

struct sources {
    struct assignment *assignments;
    size_t count;
    struct item *items;
    size_t item_count;
    struct list *problems;
    size_t sorted;  /* how many assignments there were when they were last sorted */
    size_t names;   /* that the file has given */
    size_t applied; /* values of lists and maps */
    size_t complaints;
    bool given_up; /* A limit has been passed, or there are too many problems to tell. */
};

/* Copies what it is given. */
void sources_add(struct sources *sources, struct assignment assignment, const char *key,
                 const char *value, const char *place);
/* The same, for a flag or a variable, which may hold a whole list or map. */
void sources_add_written(struct sources *sources, const struct option_spec *option, enum rank rank,
                         const char *text, const char *place);
void sources_complain(struct sources *sources, const char *format, ...) PRINTF_LIKE(2, 3);
/* Complains that there are more than `most` of `what`, and gives up. Returns whether `count` is
 * within the limit. */
bool sources_allow(struct sources *sources, const char *place, size_t count, size_t most,
                   const char *what);
/* The assignments of that option and rank, as they were written. `item` counts only for
 * RANK_FILE_ITEM. They are valid until another is added. */
struct assignment *sources_find(struct sources *sources, const struct option_spec *option,
                                enum rank rank, size_t item, size_t *count);
/* Complains of an unknown name, and frees the candidates for the right one. */
void sources_unknown(struct sources *sources, const char *place, const char *kind,
                     const char *written, struct list *candidates);
void sources_free(struct sources *sources);

/* `argv[0]` is the command. What is not a flag is added to `words`. */
void sources_read_flags(struct sources *sources, int argc, char **argv, struct list *words);
void sources_read_environment(struct sources *sources, char **environment);
void sources_read_file(struct sources *sources, const char *path);
void sources_read_yaml(struct sources *sources, const char *path, struct slice text);
