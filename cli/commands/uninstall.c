#include "migrate/removal/uninstall.h"
#include "cli/command.h"

static bool run_uninstall(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    if (arguments->has_table_flag || arguments->is_narrowed) {
        error_set(error, ERROR_SETTINGS,
                  "it takes no --table, since it is about the whole database");
        return error_hint(error, "to remove one table, take it out of the settings and run pgcrier "
                                 "migrate --prune");
    }
    struct buffer script = {0};
    struct remover remover = {.loop = &invocation->loop,
                              .target = invocation->database,
                              .subject = "uninstall",
                              .script = arguments->dry_run ? &script : NULL};
    bool done = remover_open(&remover, error) && uninstall(&remover, arguments->force, error);
    remover_close(&remover);
    if (done)
        fputs(buffer_text(&script), stdout);
    buffer_free(&script);
    return done;
}

const struct command COMMAND_UNINSTALL = {
    .name = "uninstall",
    .summary = "removes pgcrier from the database, and keeps your rows",
    .details = "Removes pgcrier's schemas, and the triggers and indexes that it has added, for all "
               "tables of the database. Tables with rows stay, and so does every outbox that has "
               "been written to. It refuses while rows are pending, while a sidecar is running, or "
               "if an object of yours depends on pgcrier. Writers go on meanwhile.",
    .run = run_uninstall,
};
