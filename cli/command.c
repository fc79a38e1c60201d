#include "cli/command.h"

#include "cli/help.h"
#include "cli/run/hangup.h"
#include "cli/settings/values.h"
#include "migrate/versions.h"
#include "runtime/loop.h"
#include "schema/ledger.h"

const struct command *const COMMANDS[] = {
    &COMMAND_RUN,      &COMMAND_MIGRATE, &COMMAND_CHECK,  &COMMAND_STATUS,    &COMMAND_QUARANTINE,
    &COMMAND_PAUSE,    &COMMAND_RESUME,  &COMMAND_REPLAY, &COMMAND_SNAPSHOT,  &COMMAND_VERIFY,
    &COMMAND_SCHEDULE, &COMMAND_INBOX,   &COMMAND_MIRROR, &COMMAND_UNINSTALL, NULL};

/* A command waits for the server as long as its work takes; a person can interrupt it. */
static bool connect_to_schema(struct invocation *invocation, struct error *error)
{
    struct pg_target patient = invocation->database;
    patient.timeout_ms = 0;
    struct schema_state schema;
    invocation->session = pg_session_open(&invocation->loop, &patient, error);
    if (!invocation->session || !versions_inspect(&schema, invocation->session, error))
        return false;
    if (schema.version == LEDGER_VERSION)
        return true;
    error_set(error, ERROR_FATAL,
              "schema pgcrier is at version %d, and this pgcrier needs version %d", schema.version,
              LEDGER_VERSION);
    return error_hint(error, "check database_url, or run pgcrier migrate");
}

static enum status invoke(const struct command *command, struct invocation *invocation)
{
    struct error error = {0};
    loop_open(&invocation->loop);
    bool fine = (!command->connects || connect_to_schema(invocation, &error)) &&
                command->run(invocation, &error);
    enum status status = fine                            ? STATUS_FINE
                         : error.class == ERROR_SETTINGS ? STATUS_USAGE
                                                         : STATUS_FAILED;
    if (!fine && error.class != ERROR_NONE) {
        error.class = ERROR_FATAL;
        log_error(invocation->log, command->name, &error);
    }
    if (!invocation->abandoned) {
        pg_session_close(invocation->session);
        loop_close(&invocation->loop);
    }
    return status;
}

static void check_operands(const struct command *command, const struct list *words,
                           struct list *problems)
{
    if (!command->operands && words->count)
        *APPEND(problems->items, problems->count) =
            memory_format("unexpected argument %s", words->items[0]);
    if (command->verbs && (!words->count || !value_is_listed(command->verbs, words->items[0])))
        *APPEND(problems->items, problems->count) =
            memory_format("usage: pgcrier %s %s", command->name, command->operands);
}

static enum status run_command(const struct command *command, int argc, char **argv,
                               char **environment, bool *abandoned)
{
    /* On the heap, since threads that are abandoned may still look at them. */
    struct settings *settings = memory_zeroed(1, sizeof *settings);
    struct invocation *invocation = memory_zeroed(1, sizeof *invocation);
    struct list problems = {0};
    if (command->reloads)
        hangup_block();
    settings_load(settings, argc, argv, environment, command->needs, &problems);
    check_operands(command, &settings->arguments.words, &problems);
    struct log *log = settings_open_log(settings);
    enum status status = STATUS_FINE;
    if (settings->arguments.help) {
        help_print_command(command);
    } else if (problems.count) {
        for (size_t i = 0; i < problems.count; i++)
            log_write(log, LOG_LEVEL_ERROR, "settings", "%s", problems.items[i]);
        status = STATUS_USAGE;
    } else {
        *invocation = (struct invocation){settings,    argc, argv,
                                          environment, log,  settings_database(settings, log)};
        status = invoke(command, invocation);
    }
    list_free(&problems);
    *abandoned = invocation->abandoned;
    if (*abandoned) {
        log_flush(log);
    } else {
        log_free(log);
        settings_free(settings);
        free(settings);
        free(invocation);
    }
    return status; // NOLINT(clang-analyzer-unix.Malloc): see above
}

enum status command_main(int argc, char **argv, char **environment, bool *abandoned)
{
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
        help_print_version();
        return STATUS_FINE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        return help_print(argc > 2 ? argv[2] : NULL) ? STATUS_FINE : STATUS_USAGE;
    struct list names = {0};
    const struct command *const *command = COMMANDS;
    for (; *command && strcmp((*command)->name, name) != 0; command++)
        list_add(&names, (*command)->name);
    if (!*command) {
        struct buffer advice = {0};
        value_suggest(&advice, name, &names);
        fprintf(stderr, "pgcrier: %s%s\nSee pgcrier --help.\n",
                *name && *name != '-' ? "unknown command" : "a command must come first",
                buffer_text(&advice));
        buffer_free(&advice);
    }
    list_free(&names);
    return *command ? run_command(*command, argc - 1, argv + 1, environment, abandoned)
                    : STATUS_USAGE;
}
