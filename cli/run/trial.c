#include "cli/run/trial.h"

#include "runtime/loop.h"
#include "runtime/pg/result.h"

#define RECONNECT_MS 1000

struct trial *trial_new(const struct revision *revision, const struct pg_target *database)
{
    const struct declared *declared = &revision->settings.declared;
    struct trial *trial = memory_zeroed(1, sizeof *trial);
    struct declared *fresh = &trial->fresh;
    for (size_t i = 0; i < declared_count(declared); i++) {
        if (!revision_is_fresh(revision, i))
            continue;
        if (i < declared->outbox_count)
            *APPEND(fresh->outboxes, fresh->outbox_count) = declared->outboxes[i];
        else
            *APPEND(fresh->feeds, fresh->feed_count) = *declared_feed(declared, i);
    }
    trial->verdict = declared_count(fresh) ? TRIAL_OPEN : TRIAL_PASSED;
    trial->migration = migration_new(database, fresh, revision->settings.auto_migrate, true);
    trial->migration->all_or_none = true;
    return trial;
}

static bool may_go_to_stdout(struct pg_session *session, const struct table_name *table,
                             struct error *error)
{
    PGresult *barred = pg_session_query(
        session, error,
        "SELECT FROM pgcrier.outbox WHERE outbox = to_regclass($1) AND reached_kafka",
        PG_PARAMETERS(table->sql));
    bool fine = barred && PQntuples(barred) == 0;
    if (barred && !fine) {
        error_set(error, ERROR_FATAL,
                  "%s has been published to another sink, which would miss the rows sent to stdout",
                  table->display);
        error_hint(error, "use a table of its own");
    }
    PQclear(barred);
    return fine;
}

/* Taking the lease would find this out too, and would end the process. */
static bool check_stdout(const struct trial *trial, struct error *error)
{
    if (!declared_uses_sink(&trial->fresh, SINK_STDOUT))
        return true;
    uv_loop_t loop;
    loop_open(&loop);
    struct pg_session *session = pg_session_open(&loop, &trial->migration->target, error);
    bool fine = session != NULL;
    for (size_t i = 0; fine && i < trial->fresh.outbox_count; i++)
        fine = trial->fresh.outboxes[i].sink != SINK_STDOUT ||
               may_go_to_stdout(session, &trial->fresh.outboxes[i].queue, error);
    pg_session_close(session);
    loop_close(&loop);
    return fine;
}

static void judge_items(struct trial *trial)
{
    trial->verdict = TRIAL_PASSED;
    trial->cause.class = ERROR_NONE;
    for (size_t i = 0; i < declared_count(&trial->fresh) && trial->verdict != TRIAL_REFUSED; i++) {
        const struct migration_item *item = &trial->migration->items[i];
        const char *table = declared_table(&trial->fresh, i)->display;
        if (item->ready)
            continue;
        trial->verdict = TRIAL_OPEN;
        if (item->fault.class == ERROR_NONE)
            continue;
        trial->cause = item->fault;
        if (!strstr(item->fault.message, table))
            error_wrap(&trial->cause, "%s", table);
        if (!error_passes(&item->fault))
            trial->verdict = TRIAL_REFUSED;
    }
}

void trial_attempt(struct trial *trial)
{
    if (check_stdout(trial, &trial->cause) && migration_attempt(trial->migration, &trial->cause)) {
        judge_items(trial);
        trial->next_at = migration_next_at(trial->migration);
    } else {
        trial->verdict = error_passes(&trial->cause) ? TRIAL_OPEN : TRIAL_REFUSED;
        trial->next_at = timer_now() + RECONNECT_MS;
    }
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    migration_free(trial->migration);
    free(trial->fresh.outboxes);
    free(trial->fresh.feeds);
    free(trial);
}
