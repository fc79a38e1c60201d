#include "cli/run/reload.h"

#include "cli/run/trial.h"
#include "runtime/job.h"
#include "runtime/text.h"

#include <malloc.h>

#define SUBJECT "reload"

struct reload {
    struct invocation *invocation;
    struct log *log;
    struct reload_parts parts;
    struct declared running;
    uint64_t grace_ms;
    struct timer *timer; /* NULL once it has stopped. */
    bool started;
    bool requested;
    bool busy;                 /* A thread has the next two, and reads `running`. */
    struct revision *revision; /* NULL unless a reload is under way. */
    struct trial *trial;
    char *awaited;         /* What the log has last said that it waits for. */
    bool needs_inspection; /* The database may not be as the settings in force say. */
    uint64_t unannounced;  /* Reloads that have been applied, and whose old tables still retire. */
    bool has_rearranged;   /* One of those has changed the tables. */
    uint64_t began_at;
    struct reload_stats stats;
};

static void publish_stats(const struct reload *reload)
{
    if (reload->parts.monitor)
        reload->parts.monitor->reloads = reload->stats;
}

static void drop_revision(struct reload *reload)
{
    trial_free(reload->trial);
    revision_free(reload->revision);
    free(reload->awaited);
    reload->awaited = NULL;
    reload->trial = NULL;
    reload->revision = NULL;
}

/* Has the parts catch up with the declarations in force, whichever those are. */
static void conclude(struct reload *reload, bool inspects)
{
    publisher_follow(reload->parts.publisher, reload->grace_ms);
    drop_revision(reload);
    admission_resume(reload->parts.admission);
    if (inspects)
        admission_request(reload->parts.admission);
    reload->needs_inspection = false;
    publish_stats(reload);
#ifdef M_TRIM_THRESHOLD
    /* What stays of the settings lies scattered among what has been freed. */
    malloc_trim(0);
#endif
}

static void refuse(struct reload *reload, const struct error *cause)
{
    for (size_t i = 0; i < reload->revision->problems.count; i++)
        log_write(reload->log, LOG_LEVEL_ERROR, SUBJECT, "%s", reload->revision->problems.items[i]);
    if (cause)
        log_error(reload->log, SUBJECT, cause);
    log_write(reload->log, LOG_LEVEL_ERROR, SUBJECT, "refused; the earlier settings stay in force");
    reload->stats.count++;
    reload->stats.refused = true;
    /* Migrating by the earlier settings takes back what the trial has done to their tables. */
    conclude(reload, reload->needs_inspection);
}

static void rearrange(struct reload *reload)
{
    const struct reload_parts *parts = &reload->parts;
    struct revision *revision = reload->revision;
    revision_tell(revision, &reload->running, reload->log);
    reload->has_rearranged = true;
    struct declared earlier = reload->running;
    reload->running = revision->settings.declared;
    revision->settings.declared = earlier;
    admission_follow(parts->admission, &earlier, revision->origins,
                     reload->trial->migration->items);
    publisher_follow(parts->publisher, reload->grace_ms);
    consumer_follow(parts->consumer);
    capture_watch_follow(parts->captures);
    if (parts->monitor)
        monitor_follow(parts->monitor, revision->origins);
}

/* Such a key is read by a migration. */
static bool has_mask_key(const struct declared *declared)
{
    for (size_t i = 0; i < declared->outbox_count; i++)
        if (declared->outboxes[i].entity.mask_key_file)
            return true;
    return false;
}

static void apply(struct reload *reload)
{
    const struct revision *revision = reload->revision;
    log_set_level(reload->log, (enum log_level)revision->settings.log_level);
    reload->grace_ms = revision->settings.shutdown_grace_ms;
    admission_allow_migrating(reload->parts.admission, revision->settings.auto_migrate);
    for (size_t i = 0; i < revision->restarts.count; i++)
        log_write(reload->log, LOG_LEVEL_WARNING, SUBJECT,
                  "%s has changed, which needs a restart; its old value stays in force",
                  revision->restarts.items[i]);
    if (revision->rearranges)
        rearrange(reload);
    reload->stats.needs_restart = revision->restarts.count > 0;
    reload->stats.refused = false;
    reload->unannounced++;
    conclude(reload, reload->needs_inspection || has_mask_key(&reload->running));
}

static void announce(struct reload *reload)
{
    if (!reload->unannounced || publisher_is_retiring(reload->parts.publisher) ||
        consumer_is_retiring(reload->parts.consumer))
        return;
    /* Those of the retired tables would pile up, here and in the server. */
    if (reload->has_rearranged)
        pg_pool_forget_statements(reload->parts.pool);
    reload->has_rearranged = false;
    struct buffer took = {0};
    text_add_duration(&took, timer_now() - reload->began_at);
    log_write(reload->log, LOG_LEVEL_INFO, SUBJECT, "reloaded the settings in %s",
              buffer_text(&took));
    buffer_free(&took);
    reload->stats.count += reload->unannounced;
    reload->unannounced = 0;
    publish_stats(reload);
}

static bool prepare_sinks(struct reload *reload)
{
    struct error error;
    if (publisher_prepare(reload->parts.publisher, &reload->revision->settings.declared, &error))
        return true;
    error.class = ERROR_SETTINGS;
    refuse(reload, &error);
    return false;
}

static void advance(void *data);

static void attempt_blocking(void *data)
{
    trial_attempt(((struct reload *)data)->trial);
}

static void on_attempted(void *data)
{
    struct reload *reload = data;
    reload->busy = false;
    advance(reload);
}

static void tell_of_waiting(struct reload *reload, const char *cause)
{
    if (reload->awaited && strcmp(reload->awaited, cause) == 0)
        return;
    log_write(reload->log, LOG_LEVEL_INFO, SUBJECT, "waiting: %s", cause);
    free(reload->awaited);
    reload->awaited = memory_text(cause);
}

/* The sidecar's own migration pauses meanwhile, since it would undo the trial's steps. */
static void carry_on(struct reload *reload)
{
    struct admission *admission = reload->parts.admission;
    const struct trial *trial = reload->trial;
    if (trial->verdict == TRIAL_REFUSED) {
        reload->needs_inspection = true;
        refuse(reload, &trial->cause);
    } else if (trial->verdict == TRIAL_OPEN && timer_now() < trial->next_at) {
        if (trial->cause.class != ERROR_NONE)
            tell_of_waiting(reload, trial->cause.message);
        /* The sidecar's own migration may take back what the trial has done so far. */
        reload->needs_inspection = true;
        admission_resume(admission);
        timer_at(reload->timer, trial->next_at);
    } else if (reload->revision->rearranges && !admission_pause(admission)) {
        tell_of_waiting(reload, "a migration is under way");
    } else if (trial->verdict == TRIAL_OPEN) {
        reload->busy = true;
        job_start(&reload->invocation->loop, attempt_blocking, on_attempted, reload);
    } else if (prepare_sinks(reload)) {
        apply(reload);
    }
}

static void read_blocking(void *data)
{
    struct reload *reload = data;
    reload->revision = revision_read(reload->invocation, &reload->running);
}

static void on_read(void *data)
{
    struct reload *reload = data;
    reload->busy = false;
    if (!reload->timer)
        return;
    if (reload->revision->problems.count) {
        refuse(reload, NULL);
    } else if (prepare_sinks(reload)) {
        revision_keep_unchanged(reload->revision, &reload->running);
        reload->trial = trial_new(reload->revision, &reload->invocation->database);
    }
    advance(reload);
}

static void begin(struct reload *reload)
{
    log_write(reload->log, LOG_LEVEL_INFO, SUBJECT, "reading the settings again%s",
              reload->revision ? ", in place of those that were waiting" : "");
    reload->needs_inspection = reload->needs_inspection || reload->revision;
    drop_revision(reload);
    reload->requested = false;
    reload->began_at = timer_now();
    reload->busy = true;
    job_start(&reload->invocation->loop, read_blocking, on_read, reload);
}

static void advance(void *data)
{
    struct reload *reload = data;
    if (!reload->timer || !reload->started)
        return;
    if (!reload->busy && reload->revision)
        carry_on(reload);
    announce(reload);
    if (!reload->busy && reload->requested)
        begin(reload);
}

struct reload *reload_new(struct invocation *invocation)
{
    const struct declared *declared = &invocation->settings->declared;
    struct reload *reload = memory_zeroed(1, sizeof *reload);
    *reload = (struct reload){.invocation = invocation,
                              .log = invocation->log,
                              .grace_ms = invocation->settings->shutdown_grace_ms,
                              .timer = timer_new(&invocation->loop, advance, reload)};
    struct declared *running = &reload->running;
    for (size_t i = 0; i < declared->outbox_count; i++)
        *APPEND(running->outboxes, running->outbox_count) = declared->outboxes[i];
    for (size_t i = 0; i < declared->feed_count; i++)
        *APPEND(running->feeds, running->feed_count) = declared->feeds[i];
    for (size_t i = 0; i < declared_count(running); i++)
        share_hold(declared_share(running, i));
    return reload;
}

const struct declared *reload_declared(const struct reload *reload)
{
    return &reload->running;
}

uint64_t reload_grace_ms(const struct reload *reload)
{
    return reload->grace_ms;
}

void reload_start(struct reload *reload, const struct reload_parts *parts)
{
    reload->parts = *parts;
    reload->started = true;
    timer_after(reload->timer, 0);
}

void reload_request(struct reload *reload)
{
    if (!reload->started && !reload->requested)
        log_write(reload->log, LOG_LEVEL_INFO, SUBJECT, "waiting: the sidecar has yet to start");
    reload->requested = true;
    advance(reload);
}

void reload_wake(struct reload *reload)
{
    advance(reload);
}

void reload_stop(struct reload *reload)
{
    timer_free(reload->timer);
    reload->timer = NULL;
}

void reload_free(struct reload *reload)
{
    drop_revision(reload);
    declared_free(&reload->running);
    free(reload);
}
