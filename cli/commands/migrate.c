#include "cli/command.h"

#include "migrate/grants.h"
#include "migrate/inspect.h"
#include "migrate/migrate.h"

static bool print_plan(struct invocation *invocation, struct buffer *script, struct error *error)
{
    struct plan plan = {0};
    invocation->session = pg_session_open(&invocation->loop, &invocation->database, error);
    bool planned = invocation->session &&
                   inspect_plan(&plan, invocation->session, &invocation->settings->declared, error);
    for (size_t i = 0; planned && i < plan.warnings.count; i++)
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
    struct migration migration =
        migration_new(&invocation->database, &invocation->settings->declared, true, false);
    while (!migrate_attempt(&migration, error)) {
        if (error->class != ERROR_TRANSIENT)
            return false;
        uv_sleep((unsigned)migration.delay_ms);
    }
    log_write(invocation->log, LOG_LEVEL_INFO, "migration", "up to date");
    return true;
}

static bool migrate(struct invocation *invocation, struct error *error)
{
    const struct arguments *arguments = &invocation->settings->arguments;
    if (!arguments->dry_run && !arguments->grants)
        return apply(invocation, error);
    struct buffer script = {0};
    bool fine = !arguments->dry_run || print_plan(invocation, &script, error);
    if (fine && arguments->grants) {
        char *role = name_parse_column(arguments->grants);
        grants_write(&script, &invocation->settings->declared, role);
        free(role);
    }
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
        "a table is in use it backs off and tries again, so writers do not wait for it.",
    .needs = NEEDS_TABLES,
    .run = migrate,
};
