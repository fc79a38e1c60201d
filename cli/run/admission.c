#include "cli/run/admission.h"

#include "cli/sql.h"
#include "runtime/job.h"

/* A stored fault counts for three times as long. */
#define REPORT_MS 5000
/* The pause before a request that came during an attempt. */
#define AGAIN_MS 500

struct admission {
    struct surroundings *surroundings;
    struct admission_options options;
    struct migration *migration; /* the job's, while one is under way */
    struct error failure;        /* of the last attempt as a whole; likewise */
    bool migrating;
    bool requested; /* The next attempt is to inspect everything. */
    bool paused;
    bool started;
    bool stopped;
    bool *admitted;
    struct outage *faults; /* for each declaration, those that need a person */
    char **causes;         /* for each that has not been admitted, why */
    struct outage outdated;
    struct timer *attempt_timer;
    struct timer *report_timer;
};

static const char *kind_of(const struct feed_settings *feed)
{
    return !feed ? "outbox" : feed->kind == FEED_INBOX ? "inbox" : "mirror";
}

/* If it fails, the next report makes up for it. The log has the faults in any case. */
static void report_on(struct admission *admission, const struct declared *declared)
{
    enum { NAMES, SOURCES, KINDS, CAUSES, COLUMNS };
    struct pg_array columns[COLUMNS] = {
        {.type = PG_TEXT}, {.type = PG_TEXT}, {.type = PG_TEXT}, {.type = PG_TEXT}};
    for (size_t i = 0; i < declared_count(declared); i++) {
        const struct feed_settings *feed = declared_feed(declared, i);
        if (!admission->causes[i])
            continue;
        pg_array_add(&columns[NAMES], slice_of(declared_table(declared, i)->sql));
        pg_array_add(&columns[SOURCES], slice_of(feed ? feed->source : ""));
        pg_array_add(&columns[KINDS], slice_of(kind_of(feed)));
        pg_array_add(&columns[CAUSES],
                     slice_of(admission->admitted[i] ? NULL : admission->causes[i]));
        if (admission->admitted[i]) {
            free(admission->causes[i]);
            admission->causes[i] = NULL;
        }
    }
    if (columns[NAMES].count == 0)
        return;
    struct pg_request *request = pg_request_new(NULL, NULL);
    pg_request_add(request, sql_report_faults, PG_PLAIN);
    for (size_t i = 0; i < COLUMNS; i++)
        pg_bind_array(request, &columns[i]);
    pg_bind_integer(request, 3 * (int64_t)REPORT_MS);
    pg_pool_send(admission->surroundings->pool, request);
    timer_after(admission->report_timer, REPORT_MS);
}

static void report(void *data)
{
    struct admission *admission = data;
    report_on(admission, admission->surroundings->declared);
}

static void note_cause(struct admission *admission, size_t index, const struct error *fault)
{
    char *cause = fault->class == ERROR_NONE ? memory_text("a migration is under way")
                                             : memory_format("%s%s%s", fault->message,
                                                             *fault->hint ? "; " : "", fault->hint);
    free(admission->causes[index]);
    admission->causes[index] = log_redact(admission->surroundings->log, cause);
    free(cause);
}

/* The line starts with the table's name in any case. */
static void log_fault(struct outage *outage, const struct error *fault)
{
    struct error shorter = *fault;
    size_t length = strlen(outage->subject);
    if (strncmp(fault->message, outage->subject, length) == 0 &&
        strncmp(fault->message + length, ": ", 2) == 0)
        snprintf(shorter.message, sizeof shorter.message, "%s", fault->message + length + 2);
    outage_begin(outage, &shorter);
}

static bool is_any_ready(const struct migration *migration)
{
    for (size_t i = 0; i < declared_count(migration->declared); i++)
        if (migration->items[i].ready)
            return true;
    return false;
}

static void review_items(struct admission *admission)
{
    const struct migration *migration = admission->migration;
    bool settled = migration_is_settled(migration);
    bool hopeless = settled && !admission->started && !is_any_ready(migration);
    bool open = !admission->options.all_at_once || (settled && !admission->started);
    bool news = false;
    for (size_t i = 0; i < declared_count(migration->declared); i++) {
        const struct migration_item *item = &migration->items[i];
        /* The process ends with the first fault, and logs that one itself. */
        if (item->fault.class == ERROR_NONE)
            outage_end(&admission->faults[i]);
        else if (!error_passes(&item->fault) && (i > 0 || !hopeless))
            log_fault(&admission->faults[i], &item->fault);
        if (!item->ready)
            note_cause(admission, i, &item->fault);
        else if (open && !admission->admitted[i])
            news = admission->admitted[i] = true;
    }
    if (hopeless) {
        admission->options.events->failed(admission->options.data, &migration->items->fault);
        return;
    }
    admission->started = admission->started || news;
    report(admission);
    if (news)
        admission->options.events->admitted(admission->options.data);
}

static void attempt_blocking(void *data)
{
    struct admission *admission = data;
    if (migration_attempt(admission->migration, &admission->failure))
        admission->failure.class = ERROR_NONE;
}

static void on_attempted(void *data)
{
    struct admission *admission = data;
    const struct error *failure = &admission->failure;
    admission->migrating = false;
    if (admission->stopped)
        return;
    timer_at(admission->attempt_timer, migration_next_at(admission->migration));
    if (admission->requested)
        timer_by(admission->attempt_timer, timer_now() + AGAIN_MS);
    if (failure->class == ERROR_NONE) {
        outage_end(&admission->outdated);
        review_items(admission);
    } else if (failure->class == ERROR_CONNECTION && !admission->started) {
        pg_pool_report(admission->surroundings->pool, failure);
    } else if (!error_passes(failure) && admission->started) {
        outage_begin(&admission->outdated, failure);
    } else if (!error_passes(failure)) {
        admission->options.events->failed(admission->options.data, failure);
    }
    if (!admission->stopped)
        admission->options.events->attempted(admission->options.data);
}

static void attempt(void *data)
{
    struct admission *admission = data;
    if (admission->migrating || admission->paused)
        return;
    admission->migration->apply = admission->options.migrates;
    if (admission->requested)
        migration_reopen(admission->migration);
    admission->requested = false;
    admission->migrating = true;
    job_start(admission->surroundings->loop, attempt_blocking, on_attempted, admission);
}

/* Makes what it keeps for each declaration. */
static void make_lists(struct admission *admission)
{
    struct surroundings *surroundings = admission->surroundings;
    const struct declared *declared = surroundings->declared;
    size_t count = declared_count(declared);
    admission->migration =
        migration_new(admission->options.database, declared, admission->options.migrates, true);
    admission->admitted = memory_zeroed(count, sizeof *admission->admitted);
    admission->faults = memory_zeroed(count, sizeof *admission->faults);
    admission->causes = memory_zeroed(count, sizeof *admission->causes);
    for (size_t i = 0; i < count; i++)
        admission->faults[i] = (struct outage){.log = surroundings->log,
                                               .subject = declared_table(declared, i)->display};
    surroundings->outboxes_admitted = admission->admitted;
    surroundings->feeds_admitted = admission->admitted + declared->outbox_count;
}

static void free_lists(struct admission *admission, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(admission->causes[i]);
    migration_free(admission->migration);
    free(admission->causes);
    free(admission->faults);
    free(admission->admitted);
}

struct admission *admission_new(struct surroundings *surroundings,
                                const struct admission_options *options)
{
    struct admission *admission = memory_zeroed(1, sizeof *admission);
    *admission = (struct admission){
        .surroundings = surroundings,
        .options = *options,
        .outdated = {.log = surroundings->log, .subject = "migration"},
        .attempt_timer = timer_new(surroundings->loop, attempt, admission),
        .report_timer = timer_new(surroundings->loop, report, admission),
    };
    make_lists(admission);
    return admission;
}

void admission_allow_migrating(struct admission *admission, bool migrates)
{
    admission->options.migrates = migrates;
}

bool admission_migrates(const struct admission *admission)
{
    return admission->options.migrates;
}

bool admission_pause(struct admission *admission)
{
    admission->paused = !admission->migrating;
    return admission->paused;
}

void admission_resume(struct admission *admission)
{
    if (admission->paused)
        timer_at(admission->attempt_timer,
                 admission->requested ? 0 : migration_next_at(admission->migration));
    admission->paused = false;
}

static void take_item(struct admission *admission, size_t index, const struct migration_item *given)
{
    struct migration_item *item = &admission->migration->items[index];
    *item = *given;
    /* The sources of one inbox share an item, whose subject may be of one that has gone. */
    item->blocked.subject = admission->faults[index].subject;
    admission->admitted[index] = true;
}

static void carry_over(struct admission *admission, size_t index, struct admission *earlier,
                       size_t origin)
{
    take_item(admission, index, &earlier->migration->items[origin]);
    admission->admitted[index] = earlier->admitted[origin];
    admission->faults[index] = earlier->faults[origin];
    admission->causes[index] = earlier->causes[origin];
    earlier->causes[origin] = NULL;
}

void admission_follow(struct admission *admission, const struct declared *earlier,
                      const size_t *origins, const struct migration_item *tried)
{
    const struct declared *declared = admission->surroundings->declared;
    struct admission before = *admission;
    make_lists(admission);
    admission->migration->schema = before.migration->schema;
    for (size_t i = 0; i < declared_count(declared); i++) {
        if (origins[i] != SIZE_MAX &&
            declared_share(earlier, origins[i]) == declared_share(declared, i))
            carry_over(admission, i, &before, origins[i]);
        else
            take_item(admission, i, tried++);
    }
    /* The causes that are left are those of declarations that have gone, and are withdrawn. */
    for (size_t i = 0; i < declared_count(earlier); i++)
        before.admitted[i] = true;
    report_on(&before, earlier);
    free_lists(&before, declared_count(earlier));
}

void admission_request(struct admission *admission)
{
    if (admission->stopped)
        return;
    admission->requested = true;
    attempt(admission);
}

bool admission_is_complete(const struct admission *admission, struct error *error)
{
    const struct declared *declared = admission->surroundings->declared;
    for (size_t i = 0; i < declared_count(declared); i++)
        if (!admission->admitted[i])
            return error_set(error, ERROR_FATAL, "%s has been left out: %s",
                             declared_table(declared, i)->display, admission->causes[i]);
    return true;
}

void admission_stop(struct admission *admission)
{
    admission->stopped = true;
    timer_free(admission->attempt_timer);
    timer_free(admission->report_timer);
}

void admission_free(struct admission *admission)
{
    free_lists(admission, declared_count(admission->surroundings->declared));
    free(admission);
}
