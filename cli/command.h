/* The commands. Each has a file of its own, and a row in command.c. */
#pragma once

#include "cli/settings/load.h"
#include "runtime/pg/session.h"

enum status { STATUS_FINE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

struct invocation {
    const struct settings *settings;
    int argc; /* What the settings were loaded from. */
    char **argv;
    char **environment;
    struct log *log;
    struct pg_target database;
    uv_loop_t loop;
    struct pg_session *session; /* for a command that `connects` */
    /* A thread is stuck in a library, so the process must end without cleaning up. */
    bool abandoned;
};

struct command {
    const char *name;
    const char *operands; /* for the usage line; NULL if it takes none */
    const char *verbs;    /* its subcommands, between spaces */
    const char *summary;
    const char *details;
    unsigned needs; /* of enum settings_needs */
    bool connects;  /* it works on a migrated database */
    bool reloads;   /* SIGHUP does not end it */
    /* Fails with `error` set, or unset if it has reported for itself. */
    bool (*run)(struct invocation *invocation, struct error *error);
};

/* NULL ends it. */
extern const struct command *const COMMANDS[];

extern const struct command COMMAND_RUN;
extern const struct command COMMAND_MIGRATE;
extern const struct command COMMAND_CHECK;
extern const struct command COMMAND_STATUS;
extern const struct command COMMAND_QUARANTINE;
extern const struct command COMMAND_PAUSE;
extern const struct command COMMAND_RESUME;
extern const struct command COMMAND_REPLAY;
extern const struct command COMMAND_SNAPSHOT;
extern const struct command COMMAND_VERIFY;
extern const struct command COMMAND_SCHEDULE;
extern const struct command COMMAND_INBOX;
extern const struct command COMMAND_MIRROR;
extern const struct command COMMAND_UNINSTALL;

/* All of main() but the exit. */
enum status command_main(int argc, char **argv, char **environment, bool *abandoned);
