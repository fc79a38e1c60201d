/* Starting and stopping a worker, and what its threads share. */
#include "worker.h"

#include "runtime/pg/result.h"
#include "runtime/pg/target.h"

#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#define MOST 1024
/* How long the database may take over handing work back, and a handler over being cancelled. */
#define LAST_WAIT_MS 2000

uint64_t worker_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void worker_wait(struct pgcrier_worker *worker, uint64_t until)
{
    struct timespec when = {(time_t)(until / 1000), (long)(until % 1000) * 1000000};
    pthread_cond_timedwait(&worker->changed, &worker->mutex, &when);
}

void worker_log(struct pgcrier_worker *worker, const char *format, ...)
{
    if (!worker->options.logger)
        return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char *safe = log_redact(worker->secrets, line);
    worker->options.logger(safe, worker->options.data);
    free(safe);
}

void worker_leave(struct pgcrier_worker *worker)
{
    bool last = --worker->users == 0;
    pthread_cond_broadcast(&worker->changed);
    pthread_mutex_unlock(&worker->mutex);
    if (!last)
        return;
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->mutex);
    log_free(worker->secrets);
    free((char *)worker->options.database_url);
    free((char *)worker->options.inbox);
    free((char *)worker->options.source);
    free(worker->hands);
    free(worker);
}

static unsigned or_default(unsigned value, unsigned otherwise)
{
    return value ? value : otherwise;
}

static struct pgcrier_worker *worker_new(const struct pgcrier_worker_options *given)
{
    struct pgcrier_worker *worker = memory_zeroed(1, sizeof *worker);
    struct pgcrier_worker_options *options = &worker->options;
    *options = *given;
    options->database_url = memory_text(given->database_url);
    options->inbox = memory_text(given->inbox);
    options->source = memory_text(given->source);
    options->concurrency = or_default(given->concurrency, 1);
    options->batch_size = or_default(given->batch_size, 10);
    options->lease_ms = or_default(given->lease_ms, 30000);
    options->poll_ms = or_default(given->poll_ms, 200);
    options->shutdown_grace_ms = or_default(given->shutdown_grace_ms, 30000);
    snprintf(worker->lease, sizeof worker->lease, "%u ms", options->lease_ms);
    worker->secrets = log_new(NULL, LOG_LEVEL_ERROR, LOG_FORMAT_TEXT);
    pg_url_hide_secrets(options->database_url, worker->secrets);
    worker->keeper.worker = worker;
    worker->hands = memory_zeroed(options->concurrency, sizeof *worker->hands);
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
static bool start_thread(struct hand *hand, void *(*run)(void *))
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&hand->thread, NULL, run, hand) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    hand->worker->users += started;
    if (started)
        pthread_detach(hand->thread);
    return started;
}

static bool launch(struct pgcrier_worker *worker, struct error *error)
{
    PQclear(hand_query(&worker->keeper, "SELECT pgcrier.inbox_expand($1::text::regclass, '')",
                       (const char *const[]){NULL}, error));
    pthread_mutex_lock(&worker->mutex);
    bool fine = error->class == ERROR_NONE || error_passes(error);
    bool kept = fine && start_thread(&worker->keeper, keeper_run);
    if (!kept)
        PQfinish(worker->keeper.db);
    for (bool more = kept; more && worker->working < worker->options.concurrency;
         worker->working += more) {
        worker->hands[worker->working].worker = worker;
        more = start_thread(&worker->hands[worker->working], hand_run);
    }
    fine = fine && (worker->working == worker->options.concurrency ||
                    error_set(error, ERROR_FATAL, "cannot start a thread"));
    pthread_mutex_unlock(&worker->mutex);
    return fine;
}

struct pgcrier_worker *pgcrier_worker_start(const struct pgcrier_worker_options *options,
                                            char *error, size_t error_size)
{
    struct error cause = {0};
    if (!options->inbox || !options->handler || options->concurrency > MOST ||
        options->batch_size > MOST) {
        error_set(&cause, ERROR_SETTINGS,
                  "it takes an inbox and a handler, and a concurrency and a batch size of up to %d",
                  MOST);
    } else if (!options->database_url || pg_url_check(options->database_url, &cause)) {
        struct pgcrier_worker *worker = worker_new(options);
        if (launch(worker, &cause))
            return worker;
        pgcrier_worker_stop(worker);
    }
    snprintf(error, error_size, "%s", cause.message);
    return NULL;
}

bool pgcrier_worker_stop(struct pgcrier_worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->stop_at = worker_now() + worker->options.shutdown_grace_ms;
    pthread_cond_broadcast(&worker->changed);
    while (worker->users > 1 && worker_now() < worker->stop_at + LAST_WAIT_MS)
        worker_wait(worker, worker->stop_at + LAST_WAIT_MS);
    bool ended = worker->users == 1;
    worker_leave(worker);
    return ended;
}

bool pgcrier_message_is_cancelled(const struct pgcrier_message *message)
{
    return ((const struct task *)message)->cancelled;
}

void pgcrier_message_explain(const struct pgcrier_message *message, const char *error)
{
    struct task *task = (struct task *)message;
    free(task->explanation);
    task->explanation = memory_text(error);
}
