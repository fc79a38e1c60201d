#include "cli/command.h"

#include "migrate/grants.h"
#include "migrate/inspect.h"
#include "migrate/migrate.h"
#include "migrate/removal/prune.h"
#include "migrate/versions.h"

/* The command fails with the first fault. The others are logged. */
static void add_fault(struct invocation *invocation, size_t index, const struct error *fault,
                      struct error *error)
{
    if (error->class == ERROR_NONE)
        *error = *fault;
    else
        log_error(invocation->log, declared_table(&invocation->settings->declared, index)->display,
                  fault);
}

static bool print_plan(struct invocation *invocation, struct buffer *script, struct error *error)
{
    const struct declared *declared = &invocation->settings->declared;
    struct schema_state schema;
    invocation->session = pg_session_open(&invocation->loop, &invocation->database, error);
    if (!invocation->session || !versions_inspect(&schema, invocation->session, error))
        return false;
    struct plan plan = {0};
    struct error fault = {0};
    versions_plan(&plan, &schema);
    for (size_t i = 0; fault.class != ERROR_CONNECTION && i < declared_count(declared); i++)
        if (!inspect_declaration(&plan, invocation->session, declared, i, schema.version, &fault))
            add_fault(invocation, i, &fault, error);
    if (plan.count && schema.distrust.class != ERROR_NONE)
        *error = schema.distrust;
    bool planned = error->class == ERROR_NONE;
    for (size_t i = 0; i < plan.warnings.count; i++)
        log_write(invocation->log, LOG_LEVEL_WARNING, "migration", "%s", plan.warnings.items[i]);
    if (planned && plan.count == 0)
        log_write(invocation->log, LOG_LEVEL_INFO, "migration", "nothing is due");
    if (planned)
        plan_write(&plan, script);
    plan_free(&plan);
    return planned;
}

static bool apply(struct invocation *invocation, struct error *error)
{
    const struct declared *declared = &invocation->settings->declared;
    struct migration *migration = migration_new(&invocation->database, declared, true, false);
    bool fine = migration_settle(migration, error);
    for (size_t i = 0; fine && i < declared_count(declared); i++)
        if (migration->items[i].stage != MIGRATION_DONE && inspect_first_of_table(declared, i) == i)
            add_fault(invocation, i, &migration->items[i].fault, error);
    migration_free(migration);
    if (error->class == ERROR_NONE)
        log_write(invocation->log, LOG_LEVEL_INFO, "migration", "up to date");
    return error->class == ERROR_NONE;
}

/* With a script, nothing is changed. */
static bool run_prune(struct invocation *invocation, struct buffer *script, struct error *error)
{
    struct remover remover = {.loop = &invocation->loop,
                              .target = invocation->database,
                              .subject = "prune",
                              .script = script};
    bool done =
        remover_open(&remover, error) && prune(&remover, &invocation->settings->declared, error);
    remover_close(&remover);
    return done;
}

static bool check_arguments(const struct arguments *arguments, struct error *error)
{
    if (arguments->grantee != GRANTEE_SIDECAR && !arguments->grants)
        return error_set(error, ERROR_SETTINGS, "--as goes with --grants ROLE");
    if (arguments->prune && arguments->grants)
        return error_set(error, ERROR_SETTINGS, "--prune does not go with --grants");
    if (arguments->prune && arguments->is_narrowed)
        return error_set(error, ERROR_SETTINGS,
                         "--prune does not go with --table, which would leave the other tables of "
                         "the file undeclared");
    return true;
}

static bool migrate(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    if (!check_arguments(arguments, error))
        return false;
    if (!arguments->dry_run && !arguments->grants)
        return apply(invocation, error) &&
               (!arguments->prune || run_prune(invocation, NULL, error));
    struct buffer script = {0};
    bool fine = (!arguments->dry_run || print_plan(invocation, &script, error)) &&
                (!arguments->prune || run_prune(invocation, &script, error));
    if (fine && arguments->grants) {
        char *role = name_parse_column(arguments->grants);
        grants_write(&script, &invocation->settings->declared, (enum grantee)arguments->grantee,
                     role);
        free(role);
    }
    if (fine)
        fputs(buffer_text(&script), stdout);
    buffer_free(&script);
    return fine;
}

const struct command COMMAND_MIGRATE = {
    .name = "migrate",
    .summary = "creates and updates the tables, and exits",
    .details =
        "Brings schema pgcrier and the declared tables up to date. It adds what is missing, and "
        "warns of what differs; it never alters a column's type or drops anything of yours. Where "
        "a table is in use it backs off and tries again, so writers do not wait for it. A table "
        "that cannot be migrated is reported, and the others are still done.\nWith --prune it then "
        "removes the triggers and registrations of all that the settings do not declare, so they "
        "must have every table of the database that is to stay. It leaves alone what a running "
        "sidecar has.",
    .needs = NEEDS_TABLES,
    .run = migrate,
};
