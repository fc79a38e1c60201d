/* The one table behind flags, environment, file, --help, the manual and the reference page. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/list.h"

/* Those after SCOPE_COMMAND exist only in the file. */
enum option_scope {
    SCOPE_PROCESS,
    SCOPE_OUTBOX,
    SCOPE_COMMAND,
    SCOPE_INBOX,
    SCOPE_MIRROR,
    SCOPE_COUNT
};

enum option_type {
    OPTION_TEXT,     /* const char * */
    OPTION_BOOL,     /* bool */
    OPTION_COUNT,    /* uint64_t */
    OPTION_DURATION, /* uint64_t, in ms */
    OPTION_SIZE,     /* uint64_t, in bytes */
    OPTION_REAL,     /* double */
    OPTION_CHOICE,   /* int */
    OPTION_TABLE,    /* struct table_name */
    OPTION_LIST,     /* struct list */
    OPTION_MAP,      /* struct pairs */
};

struct option_spec {
    const char *name; /* as in the file; a dot nests */
    enum option_scope scope;
    enum option_type type;
    size_t offset;       /* into struct settings, or into the scope's own struct */
    const char *initial; /* the default, as a user would write it */
    const char *help;
    const char *value; /* what --help calls its value, if the type does not say enough */
    const char *const *choices;
    double least, most;
    bool forever; /* a duration that may be "forever" */
    /* Optional. `key` is set for a map. */
    bool (*check)(const char *key, const char *value, struct error *error);
    unsigned layouts;     /* a bit for each that it applies to; 0 for all */
    unsigned sinks;       /* likewise */
    const char *commands; /* of a command's flag: their names, each between spaces */
    char letter;
};

extern const struct option_spec OPTIONS[];
extern const size_t OPTION_COUNT_ALL;

/* How it is spelled as a flag (without dashes) and as a variable; for the caller to free. */
char *option_flag(const struct option_spec *option);
char *option_variable(const struct option_spec *option);
/* The name of the layout that it applies to, if it has `layouts`. */
const char *option_layout(const struct option_spec *option);
/* The name of the first sink that it applies to, if it has `sinks`. */
const char *option_sink(const struct option_spec *option);
bool option_is_for(const struct option_spec *option, const char *command);
/* The option that a flag of this name means to the command; NULL if there is none. */
const struct option_spec *option_for_flag(const char *flag, const char *command);
/* Names match whatever their case, and whichever of '_', '-' and '.' they use. */
bool option_names_match(const char *a, const char *b);
