/* Starting and stopping a worker. */
#include "worker.h"

#include "runtime/pg/result.h"
#include "runtime/pg/target.h"

#include <signal.h>
#include <stdlib.h>

#define MOST MOST_IN_BATCH
/* How long the database may take over handing work back, and a handler over being cancelled. */
#define LAST_WAIT_MS 2000

static unsigned or_default(unsigned value, unsigned otherwise)
{
    return value ? value : otherwise;
}

static struct pgcrier_worker *worker_new(const struct pgcrier_worker_options *given,
                                         pgcrier_batch_handler *batch_handler)
{
    struct pgcrier_worker *worker = memory_zeroed(1, sizeof *worker);
    struct pgcrier_worker_options *options = &worker->options;
    *options = *given;
    worker->batch_handler = batch_handler;
    options->database_url = memory_text(given->database_url);
    options->inbox = memory_text(given->inbox);
    options->source = memory_text(given->source);
    options->concurrency = or_default(given->concurrency, 1);
    options->batch_size = or_default(given->batch_size, batch_handler ? 250 : 10);
    options->lease_ms = or_default(given->lease_ms, 30000);
    options->poll_ms = or_default(given->poll_ms, 200);
    options->shutdown_grace_ms = or_default(given->shutdown_grace_ms, 30000);
    snprintf(worker->lease, sizeof worker->lease, "%u ms", options->lease_ms);
    worker->secrets = log_new(NULL, LOG_LEVEL_ERROR, LOG_FORMAT_TEXT);
    pg_url_hide_secrets(options->database_url, worker->secrets);
    worker->renewer.worker = worker;
    worker->runners = memory_zeroed(options->concurrency, sizeof *worker->runners);
    worker->users = 1;

    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&worker->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&worker->mutex, NULL);
    return worker;
}

/* With the mutex held. Signals stay with the application's own threads. */
static bool start_thread(struct link *link, void *(*run)(void *))
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&link->thread, NULL, run, link) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    link->worker->users += started;
    link->started = started;
    return started;
}

static bool launch(struct pgcrier_worker *worker, struct error *error)
{
    if (worker->batch_handler)
        PQclear(link_query(&worker->renewer, COMPLETE_ALL, (const char *const[]){"{}", "{}", NULL},
                           error));
    else
        PQclear(link_query(&worker->renewer, "SELECT pgcrier.inbox_expand($1::text::regclass, '')",
                           (const char *const[]){NULL}, error));
    pthread_mutex_lock(&worker->mutex);
    bool fine = error->class == ERROR_NONE || error_passes(error);
    bool kept = fine && start_thread(&worker->renewer, renewer_run);
    if (!kept)
        PQfinish(worker->renewer.db);
    for (bool more = kept; more && worker->working < worker->options.concurrency;
         worker->working += more) {
        worker->runners[worker->working].worker = worker;
        more = start_thread(&worker->runners[worker->working], runner_run);
    }
    fine = fine && (worker->working == worker->options.concurrency ||
                    error_set(error, ERROR_FATAL, "cannot start a thread"));
    pthread_mutex_unlock(&worker->mutex);
    return fine;
}

struct pgcrier_worker *pgcrier_worker_start_batches(const struct pgcrier_worker_options *options,
                                                    pgcrier_batch_handler *handler, char *error,
                                                    size_t error_size)
{
    struct error cause = {0};
    if (!options->inbox || !options->handler == !handler || options->concurrency > MOST ||
        options->batch_size > MOST) {
        error_set(
            &cause, ERROR_SETTINGS,
            "it takes an inbox and one handler, and a concurrency and a batch size of up to %d",
            MOST);
    } else if (!options->database_url || pg_url_check(options->database_url, &cause)) {
        struct pgcrier_worker *worker = worker_new(options, handler);
        if (launch(worker, &cause))
            return worker;
        pgcrier_worker_stop(worker);
    }
    snprintf(error, error_size, "%s", cause.message);
    return NULL;
}

struct pgcrier_worker *pgcrier_worker_start(const struct pgcrier_worker_options *options,
                                            char *error, size_t error_size)
{
    return pgcrier_worker_start_batches(options, NULL, error, error_size);
}

/* A thread that is still ending could race with the application's exit(), so it is waited for. */
static void release_thread(const struct link *link, bool has_left)
{
    if (link->started && has_left)
        pthread_join(link->thread, NULL);
    else if (link->started)
        pthread_detach(link->thread);
}

bool pgcrier_worker_stop(struct pgcrier_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->stop_at = worker_now() + worker->options.shutdown_grace_ms;
    pthread_cond_broadcast(&worker->changed);
    while (worker->users > 1 && worker_now() < worker->stop_at + LAST_WAIT_MS)
        worker_wait(worker, worker->stop_at + LAST_WAIT_MS);
    bool ended = worker->users == 1;
    release_thread(&worker->renewer, ended);
    for (unsigned i = 0; i < worker->options.concurrency; i++)
        release_thread(&worker->runners[i], ended);
    worker_leave(worker);
    return ended;
}
