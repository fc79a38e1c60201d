#include "migrate/migrate.h"

#include "migrate/applier.h"
#include "migrate/capture.h"
#include "migrate/inspect.h"
#include "migrate/registration.h"
#include "migrate/versions.h"
#include "runtime/backoff.h"
#include "runtime/loop.h"
#include "schema/ledger.h"

/* How long ready items may wait for an attempt to end. */
#define TURN_MS 1000
/* How long an inspection waits for a locked table. */
#define LOCK_WAIT_MS 25

struct attempt {
    struct migration *migration;
    struct log *log;
    uv_loop_t loop;
    struct pg_session *session;
    struct applier *applier; /* NULL until a step is due */
    struct schema_state schema;
    bool queued;             /* Another process is migrating. */
    uint64_t first_ready_at; /* 0 until an item has become ready */
};

static struct pg_session *session_of(const struct attempt *attempt)
{
    return attempt->applier ? applier_session(attempt->applier) : attempt->session;
}

/* With the lock comes a new look at the schema, which another process may have migrated. */
static bool lock(struct attempt *attempt, struct error *error)
{
    if (attempt->applier)
        return true;
    if (attempt->schema.distrust.class == ERROR_NONE && !attempt->queued) {
        attempt->applier =
            applier_open(&attempt->loop, &attempt->migration->target, attempt->session, error);
        attempt->queued = !attempt->applier && error_is(error, "55P03");
        if (!attempt->queued &&
            !(attempt->applier && versions_inspect(&attempt->schema, session_of(attempt), error)))
            return false;
    }
    if (attempt->queued)
        return error_set(error, ERROR_TRANSIENT, "waiting for another process to migrate");
    if (attempt->schema.distrust.class != ERROR_NONE)
        *error = attempt->schema.distrust;
    return attempt->schema.distrust.class == ERROR_NONE;
}

static bool name_missing(struct attempt *attempt, const struct migration_item *item,
                         const struct plan *plan, struct error *error)
{
    struct buffer needed = {0};
    for (size_t i = 0; i < plan->count; i++) {
        if (!plan->steps[i].optional) {
            buffer_separate(&needed, "; ");
            buffer_add_text(&needed, plan->steps[i].what);
        } else if (!item->failures) {
            log_write(attempt->log, LOG_LEVEL_WARNING, "migration", "pgcrier migrate has yet to %s",
                      plan->steps[i].what);
        }
    }
    bool complete = needed.size == 0;
    if (!complete) {
        error_set(error, ERROR_FATAL, "auto_migrate is off, and a migration is due: %s",
                  buffer_text(&needed));
        error_hint(error, "run pgcrier migrate, or the SQL that pgcrier migrate --dry-run prints");
    }
    buffer_free(&needed);
    return complete;
}

/* Says which step has failed. Returns whether the migration goes on without it. */
static bool excuse(struct attempt *attempt, const struct step *step, struct error *error)
{
    bool forbidden = error_is(error, "42501");
    if (forbidden && !*error->hint)
        error_hint(error, "run pgcrier migrate as the owner of the tables");
    if (!attempt->queued)
        error_wrap(error, "cannot %s", step->what);
    if (!forbidden || !step->optional || !attempt->migration->to_publish)
        return false;
    log_write(attempt->log, LOG_LEVEL_WARNING, "migration", "%s; going on without; hint: %s",
              error->message, error->hint);
    return true;
}

/* Of the failures of independent steps one is kept, and the others are logged. One that may pass
 * comes first, so that the migration waits for it. */
static void keep_failure(struct attempt *attempt, const struct migration_item *item,
                         struct error *kept, const struct error *error)
{
    bool replaces = kept->class == ERROR_NONE || (error_passes(error) && !error_passes(kept));
    const struct error *other = replaces ? kept : error;
    if (other->class != ERROR_NONE && !error_passes(other) && !item->failures)
        log_error(attempt->log, item->blocked.subject, other);
    if (replaces)
        *kept = *error;
}

/* `applied` counts the steps that have been dealt with. */
static bool apply_plan(struct attempt *attempt, struct migration_item *item,
                       const struct plan *plan, size_t *applied, struct error *error)
{
    struct error kept = {0};
    for (*applied = 0; *applied < plan->count; ++*applied) {
        const struct step *step = &plan->steps[*applied];
        if ((lock(attempt, error) && applier_run(attempt->applier, step, &item->setbacks, error)) ||
            excuse(attempt, step, error))
            continue;
        if (!step->independent || !attempt->applier || error->class == ERROR_CONNECTION)
            return false;
        keep_failure(attempt, item, &kept, error);
    }
    if (kept.class != ERROR_NONE)
        *error = kept;
    return kept.class == ERROR_NONE;
}

/* Takes the lock before the plan is made. A role that may not have it finds out at the first step.
 */
static bool lock_if_allowed(struct attempt *attempt, struct error *error)
{
    return lock(attempt, error) || error_is(error, "42501");
}

static bool migrate_schema(struct attempt *attempt, struct error *error)
{
    struct migration *migration = attempt->migration;
    if (!versions_inspect(&attempt->schema, attempt->session, error))
        return false;
    bool due = attempt->schema.version != LEDGER_VERSION || attempt->schema.unrecorded;
    if (due && migration->apply && !lock_if_allowed(attempt, error))
        return false;
    struct plan plan = {0};
    size_t applied;
    versions_plan(&plan, &attempt->schema);
    /* Whoever has to migrate by hand is told all that is due. */
    bool naming = !migration->apply && !plan_is_optional(&plan, 0);
    for (size_t i = 0; naming && i < declared_count(migration->declared); i++)
        inspect_declaration(&plan, attempt->session, migration->declared, i,
                            attempt->schema.version, error);
    bool done = migration->apply ? apply_plan(attempt, &migration->schema, &plan, &applied, error)
                                 : name_missing(attempt, &migration->schema, &plan, error);
    plan_free(&plan);
    return done;
}

static void record_failure(struct attempt *attempt, struct migration_item *item,
                           const struct error *error)
{
    if (attempt->queued && error->class == ERROR_TRANSIENT)
        log_write(attempt->log, item->failures ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO,
                  item->blocked.subject, "%s", error->message);
    else if (error->class == ERROR_TRANSIENT)
        outage_begin(&item->blocked, error);
    item->stage = MIGRATION_UNSEEN;
    item->fault = *error;
    /* Each try at a table that is in use makes its writers wait a moment. */
    bool slowly = outage_is_on(&item->blocked) || !error_passes(error);
    uint64_t longest = item->ready && !error_passes(error) ? 60000 : slowly ? 4000 : 1000;
    item->retry_at = timer_now() + backoff_brief(++item->failures + (slowly ? 3 : 0), longest);
}

static void record_success(struct migration_item *item)
{
    outage_end(&item->blocked);
    item->stage = MIGRATION_DONE;
    item->fault.class = ERROR_NONE;
    item->failures = item->retry_at = item->setbacks = 0;
}

/* The item has what it needs, if the server accepts its statements. */
static bool make_ready(struct attempt *attempt, size_t index, struct error *error)
{
    struct migration *migration = attempt->migration;
    if (index < migration->declared->outbox_count &&
        !inspect_statements(session_of(attempt), &migration->declared->outboxes[index],
                            migration->to_publish, error))
        return false;
    if (!migration->items[index].ready && !attempt->first_ready_at)
        attempt->first_ready_at = timer_now();
    migration->items[index].ready = true;
    return true;
}

static bool plan_item(struct attempt *attempt, struct plan *plan, size_t index, struct error *error)
{
    struct migration_item *item = &attempt->migration->items[index];
    bool valid = inspect_declaration(plan, session_of(attempt), attempt->migration->declared, index,
                                     LEDGER_VERSION, error);
    for (size_t i = 0; valid && !item->warned && i < plan->warnings.count; i++)
        log_write(attempt->log, LOG_LEVEL_WARNING, "migration", "%s", plan->warnings.items[i]);
    item->warned = item->warned || valid;
    return valid;
}

/* A sidecar that replaced a renamed table by itself would leave that table's rows behind unnoticed.
 * A capture looks after its own outbox. */
static bool check_name(struct attempt *attempt, size_t index, struct error *error)
{
    const struct declared *declared = attempt->migration->declared;
    bool captures = index < declared->outbox_count && capture_source(&declared->outboxes[index]);
    return !attempt->migration->to_publish || captures ||
           registration_check_name(session_of(attempt), declared_table(declared, index), error);
}

static bool survey_item(struct attempt *attempt, size_t index, struct error *error)
{
    struct migration_item *item = &attempt->migration->items[index];
    struct plan plan = {0};
    bool fine = plan_item(attempt, &plan, index, error) &&
                (plan.count == 0 || check_name(attempt, index, error));
    if (fine && plan.count && attempt->migration->apply) {
        size_t urgent = plan_count_urgent(&plan);
        item->stage = urgent ? MIGRATION_DUE : MIGRATION_LENGTHY;
        for (size_t i = 0; i < urgent; i++)
            item->stage = plan.steps[i].lengthy ? MIGRATION_LENGTHY : item->stage;
        fine = urgent || make_ready(attempt, index, error);
    } else if ((fine = fine && name_missing(attempt, item, &plan, error) &&
                       make_ready(attempt, index, error))) {
        record_success(item);
    }
    plan_free(&plan);
    return fine;
}

/* The registration was planned for the table that all the steps would give. */
static bool correct_registration(struct attempt *attempt, size_t index, struct error *error)
{
    const struct declared *declared = attempt->migration->declared;
    if (index >= declared->outbox_count || !attempt->applier)
        return true;
    struct plan plan = {0};
    unsigned *setbacks = &attempt->migration->items[index].setbacks;
    bool fine =
        registration_review(&plan, session_of(attempt), &declared->outboxes[index], error) &&
        (plan.count == 0 || applier_run(attempt->applier, plan.steps, setbacks, error) ||
         error_is(error, "42501"));
    plan_free(&plan);
    return fine;
}

static bool migrate_item(struct attempt *attempt, size_t index, struct error *error)
{
    struct migration_item *item = &attempt->migration->items[index];
    struct plan plan = {0};
    size_t applied = 0;
    bool planned = lock_if_allowed(attempt, error) && plan_item(attempt, &plan, index, error);
    /* The table is admitted before the index builds that it can do without. */
    bool defers = item->stage == MIGRATION_DUE && plan_count_urgent(&plan) < plan.count;
    if (defers)
        plan_cut(&plan, plan_count_urgent(&plan));
    bool done = planned && apply_plan(attempt, item, &plan, &applied, error);
    struct error ignored;
    if (done)
        done = correct_registration(attempt, index, error) && make_ready(attempt, index, error);
    else if (planned && (applied == plan.count ||
                         (error->class == ERROR_TRANSIENT && plan_is_optional(&plan, applied))))
        make_ready(attempt, index, &ignored);
    if (done && defers)
        item->stage = MIGRATION_LENGTHY;
    else if (done)
        record_success(item);
    plan_free(&plan);
    return done;
}

static bool turn_is_over(const struct attempt *attempt, enum migration_stage stage)
{
    if (!attempt->migration->to_publish || !attempt->first_ready_at || stage == MIGRATION_UNSEEN)
        return false;
    return !attempt->applier || stage == MIGRATION_LENGTHY ||
           timer_now() > attempt->first_ready_at + TURN_MS;
}

/* Fails only if the connection does. */
static bool migrate_items(struct attempt *attempt, struct error *error)
{
    struct migration *migration = attempt->migration;
    for (enum migration_stage stage = MIGRATION_UNSEEN; stage < MIGRATION_DONE; stage++) {
        for (size_t i = 0; i < declared_count(migration->declared); i++) {
            struct migration_item *item = &migration->items[i];
            if (item->stage != stage || item->retry_at > timer_now() ||
                inspect_first_of_table(migration->declared, i) != i)
                continue;
            if (turn_is_over(attempt, stage))
                return true;
            if ((stage == MIGRATION_UNSEEN ? survey_item : migrate_item)(attempt, i, error))
                continue;
            if (error->class == ERROR_CONNECTION)
                return false;
            if (error_is(error, "55P03"))
                error_set(error, ERROR_TRANSIENT, "another transaction has locked the table");
            record_failure(attempt, item, error);
            if (migration->all_or_none && !item->ready && !error_passes(error))
                return true;
        }
    }
    return true;
}

struct migration *migration_new(const struct pg_target *target, const struct declared *declared,
                                bool apply, bool to_publish)
{
    struct migration *migration = memory_zeroed(1, sizeof *migration);
    *migration = (struct migration){
        .target = *target,
        .declared = declared,
        .apply = apply,
        .to_publish = to_publish,
        .schema.blocked = {.log = target->log, .subject = "migration"},
        .items = memory_zeroed(declared_count(declared), sizeof *migration->items)};
    migration->target.lock_wait_ms = LOCK_WAIT_MS;
    for (size_t i = 0; i < declared_count(declared); i++)
        migration->items[i].blocked =
            (struct outage){.log = target->log, .subject = declared_table(declared, i)->display};
    return migration;
}

void migration_free(struct migration *migration)
{
    free(migration->items);
    free(migration);
}

void migration_reopen(struct migration *migration)
{
    for (size_t i = 0; i < declared_count(migration->declared); i++) {
        struct migration_item *item = &migration->items[i];
        if (item->stage == MIGRATION_DONE)
            item->stage = MIGRATION_UNSEEN;
        else if (item->ready && !error_passes(&item->fault))
            item->retry_at = 0;
    }
}

bool migration_attempt(struct migration *migration, struct error *error)
{
    struct attempt attempt = {.migration = migration, .log = migration->target.log};
    loop_open(&attempt.loop);
    attempt.session = pg_session_open(&attempt.loop, &migration->target, error);
    bool fine =
        attempt.session && migrate_schema(&attempt, error) && migrate_items(&attempt, error);
    applier_close(attempt.applier);
    pg_session_close(attempt.session);
    loop_close(&attempt.loop);
    if (fine)
        record_success(&migration->schema);
    else
        record_failure(&attempt, &migration->schema, error);
    for (size_t i = migration->declared->outbox_count; i < declared_count(migration->declared); i++)
        migration->items[i] = migration->items[inspect_first_of_table(migration->declared, i)];
    return fine;
}

uint64_t migration_next_at(const struct migration *migration)
{
    bool blocked = migration->schema.stage != MIGRATION_DONE;
    uint64_t next = blocked ? migration->schema.retry_at : TIMER_NEVER;
    for (size_t i = 0; !blocked && i < declared_count(migration->declared); i++)
        if (migration->items[i].stage != MIGRATION_DONE && migration->items[i].retry_at < next)
            next = migration->items[i].retry_at;
    return next;
}

bool migration_is_settled(const struct migration *migration)
{
    for (size_t i = 0; i < declared_count(migration->declared); i++) {
        const struct migration_item *item = &migration->items[i];
        if (item->stage != MIGRATION_DONE &&
            (item->fault.class == ERROR_NONE || error_passes(&item->fault)))
            return false;
    }
    return true;
}

bool migration_settle(struct migration *migration, struct error *error)
{
    struct error failure;
    bool fine;
    while ((fine = migration_attempt(migration, &failure)) ? !migration_is_settled(migration)
                                                           : failure.class == ERROR_TRANSIENT) {
        uint64_t now = timer_now();
        uint64_t when = migration_next_at(migration);
        uv_sleep(when > now ? (unsigned)(when - now) : 0);
    }
    if (!fine)
        *error = failure;
    return fine;
}
