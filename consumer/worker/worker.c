/* What a worker's threads share, and a handler's calls. */
#include "worker.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LONGEST_EXPLANATION 8000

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
    free(worker->runners);
    free(worker);
}

bool pgcrier_message_is_cancelled(const struct pgcrier_message *message)
{
    return ((const struct task *)message)->cancelled;
}

void pgcrier_message_explain(const struct pgcrier_message *message, const char *error)
{
    struct task *task = (struct task *)message;
    free(task->explanation);
    task->explanation = error ? memory_copy(error, strnlen(error, LONGEST_EXPLANATION)) : NULL;
}

enum pgcrier_outcome pgcrier_message_postpone(const struct pgcrier_message *message,
                                              uint32_t delay_ms)
{
    ((struct task *)message)->postponed_ms = delay_ms;
    return PGCRIER_POSTPONED;
}
