#include "migrate/removal/remover.h"

#include "runtime/backoff.h"

bool remover_open(struct remover *remover, struct error *error)
{
    /* Looking for pending rows takes as long as the table is large. */
    remover->target.timeout_ms = 0;
    remover->blocked = (struct outage){.log = remover->target.log, .subject = remover->subject};
    remover->session = pg_session_open(remover->loop, &remover->target, error);
    return remover->session != NULL;
}

bool remover_inspect(struct remover *remover, struct error *error)
{
    if (!versions_inspect(&remover->schema, remover->session, error))
        return false;
    if (remover->schema.distrust.class == ERROR_NONE)
        return true;
    *error = remover->schema.distrust;
    return error_hint(error, "connect as that role");
}

static bool try_lock(struct remover *remover, struct error *error)
{
    if (!remover->applier)
        remover->applier = applier_open(remover->loop, &remover->target, remover->session, error);
    if (!remover->applier && error_is(error, "55P03"))
        error_set(error, ERROR_TRANSIENT, "waiting for another process to migrate");
    return remover->applier != NULL;
}

static void unlock(struct remover *remover)
{
    applier_close(remover->applier);
    remover->applier = NULL;
}

/* Returns whether the failure may pass. Each try at a table that is in use makes its writers wait a
 * moment, so the tries come less and less often. */
static bool pause_after(struct remover *remover, const struct error *error, uint64_t failures)
{
    if (error->class != ERROR_TRANSIENT)
        return false;
    unlock(remover);
    outage_begin(&remover->blocked, error);
    uv_sleep((unsigned)backoff_brief(failures + 2, 4000));
    return true;
}

bool remover_lock(struct remover *remover, struct error *error)
{
    for (uint64_t failures = 1; !remover->script && !try_lock(remover, error); failures++)
        if (!pause_after(remover, error, failures))
            return false;
    outage_end(&remover->blocked);
    return remover_inspect(remover, error);
}

static bool apply_step(struct remover *remover, const struct step *step, bool unlocked,
                       struct error *error)
{
    unsigned setbacks = 0;
    for (uint64_t failures = 1;; failures++) {
        if (try_lock(remover, error)) {
            if (unlocked)
                applier_unlock(remover->applier);
            if (applier_run(remover->applier, step, &setbacks, error))
                break;
            if (error->class == ERROR_FATAL && setbacks && !*error->sqlstate)
                error_hint(error, "run the SQL of --dry-run at a quiet time, without its timeouts");
            error_wrap(error, "cannot %s", step->what);
        }
        if (!pause_after(remover, error, failures))
            return false;
    }
    outage_end(&remover->blocked);
    return true;
}

bool remover_apply(struct remover *remover, struct plan *plan, bool unlocked, struct error *error)
{
    bool applied = true;
    if (remover->script)
        plan_write(plan, remover->script);
    for (size_t i = 0; !remover->script && applied && i < plan->count; i++)
        applied = apply_step(remover, &plan->steps[i], unlocked, error);
    if (unlocked || !applied)
        unlock(remover);
    plan_free(plan);
    return applied;
}

void remover_close(struct remover *remover)
{
    unlock(remover);
    pg_session_close(remover->session);
}
