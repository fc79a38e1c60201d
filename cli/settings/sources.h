/* Where settings come from. Each source only collects what was written, and where. */
#pragma once

#include "cli/settings/options.h"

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
};

/* Copies what it is given. */
void sources_add(struct sources *sources, struct assignment assignment, const char *key,
                 const char *value, const char *place);
/* The same, for a flag or a variable, which may hold a whole list or map. */
void sources_add_written(struct sources *sources, const struct option_spec *option, enum rank rank,
                         const char *text, const char *place);
void sources_complain(struct sources *sources, const char *format, ...) PRINTF_LIKE(2, 3);
/* Complains of an unknown name, and frees the candidates for the right one. */
void sources_unknown(struct sources *sources, const char *place, const char *kind,
                     const char *written, struct list *candidates);
void sources_free(struct sources *sources);

/* `argv[0]` is the command. What is not a flag is added to `words`. */
void sources_read_flags(struct sources *sources, int argc, char **argv, struct list *words);
void sources_read_environment(struct sources *sources, char **environment);
void sources_read_file(struct sources *sources, const char *path);
void sources_read_yaml(struct sources *sources, const char *path, struct slice text);
