/* A thread that claims messages and runs the handler on them. */
#include "worker.h"

#include "runtime/pg/result.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

static struct task *task_new(const PGresult *claimed, int row, uint64_t expires_at)
{
    struct task *task = memory_zeroed(1, sizeof *task);
    struct pgcrier_message *message = &task->message;
    const char **const fields[] = {
        &message->id,           &message->source,     &message->idempotency_key,
        &message->aggregate_id, &message->event_type, &message->correlation_id,
        &message->payload,      &message->headers,    &message->payload_kind,
        &message->raw};
    for (int column = 0; column < (int)COUNT_OF(fields); column++) {
        struct slice value = pg_value(claimed, row, column);
        if (value.data)
            *fields[column] = *APPEND(task->strings.items, task->strings.count) =
                memory_copy(value.data, value.size);
        message->raw_size = value.size;
    }
    message->attempt = (int)pg_decode_integer(pg_value(claimed, row, COUNT_OF(fields)));
    snprintf(task->token, sizeof task->token, "%s", pg_text(claimed, row, "claim_token"));
    task->suspect = *pg_text(claimed, row, "suspect");
    task->expires_at = expires_at;
    return task;
}

/* With the mutex held, which it lets go meanwhile. */
static void claim(struct link *link)
{
    struct pgcrier_worker *worker = link->worker;
    char most[16];
    snprintf(most, sizeof most, "%u", worker->options.batch_size);
    worker->claiming = true;
    pthread_mutex_unlock(&worker->mutex);
    uint64_t began = worker_now();
    struct error error;
    PGresult *claimed = link_query(
        link,
        "SELECT id::text, source, idempotency_key, aggregate_id, event_type, correlation_id, "
        "payload::text, headers::text, payload_kind, raw, attempt, claim_token::text, suspect "
        "FROM pgcrier.inbox_claim($1::text::regclass, $2, $3, nullif($4, ''))",
        (const char *const[]){most, worker->lease,
                              worker->options.source ? worker->options.source : "", NULL},
        &error);
    pthread_mutex_lock(&worker->mutex);
    for (int row = 0; row < PQntuples(claimed); row++) {
        struct task *task = task_new(claimed, row, began + worker->options.lease_ms);
        DL_APPEND(worker->tasks, task);
    }
    worker->claiming = false;
    worker->claim_at = PQntuples(claimed) ? 0 : worker_now() + worker->options.poll_ms;
    pthread_cond_broadcast(&worker->changed);
    PQclear(claimed);
}

static void count_failure(struct link *link, struct task *task, enum pgcrier_outcome outcome,
                          const char *cause)
{
    const struct pgcrier_worker_options *options = &link->worker->options;
    char *safe = log_redact(link->worker->secrets, task->explanation ? task->explanation : cause);
    int64_t delay = outcome == PGCRIER_DEAD ? PGCRIER_GIVE_UP
                    : options->retry_policy
                        ? options->retry_policy(&task->message, safe, options->data)
                        : PGCRIER_DEFAULT_DELAY;
    char interval[32];
    snprintf(interval, sizeof interval, "%" PRId64 " ms", delay);
    worker_log(link->worker, "message %s failed: %s", task->message.id, safe);
    struct error error;
    PQclear(link_query(
        link,
        delay == PGCRIER_GIVE_UP ? "SELECT pgcrier.inbox_dead($1::text::regclass, $2, $3, $4)"
        : delay < 0              ? "SELECT pgcrier.inbox_retry($1::text::regclass, $2, $3, $4)"
                                 : "SELECT pgcrier.inbox_retry($1::text::regclass, $2, $3, $4, $5)",
        (const char *const[]){task->message.id, task->token, safe, delay < 0 ? NULL : interval},
        &error));
    free(safe);
}

static void set_interruptible(struct link *link, bool interruptible)
{
    pthread_mutex_lock(&link->worker->mutex);
    while (link->cancelling)
        pthread_cond_wait(&link->worker->changed, &link->worker->mutex);
    PQfreeCancel(link->cancel);
    link->cancel = interruptible ? PQgetCancel(link->db) : NULL;
    pthread_mutex_unlock(&link->worker->mutex);
}

static void postpone(struct link *link, const struct task *task)
{
    char interval[32];
    snprintf(interval, sizeof interval, "%" PRIu32 " ms", task->postponed_ms);
    struct error error;
    PQclear(link_query(link, "SELECT pgcrier.inbox_postpone($1::text::regclass, $2, $3, $4)",
                       (const char *const[]){task->message.id, task->token, interval, NULL},
                       &error));
}

/* False if the message has not been tried, or not fairly. */
static bool handle(struct link *link, struct task *task)
{
    const struct pgcrier_worker_options *options = &link->worker->options;
    struct error error;
    if (task->cancelled || !link_begin(link, &error))
        return false;
    set_interruptible(link, true);
    enum pgcrier_outcome outcome = options->handler(link->db, &task->message, options->data);
    set_interruptible(link, false);

    PGTransactionStatusType status = PQtransactionStatus(link->db);
    error_set(&error, ERROR_FATAL, "%s",
              status == PQTRANS_INTRANS ? "the handler gave no reason"
              : status == PQTRANS_IDLE  ? "the handler ended its transaction"
                                        : "the handler's transaction failed");
    PGresult *completed =
        outcome != PGCRIER_DONE || task->cancelled || status != PQTRANS_INTRANS
            ? NULL
            : link_finish(link, "SELECT pgcrier.inbox_complete($1::text::regclass, $2, $3)",
                          (const char *const[]){task->message.id, task->token, NULL}, &error);
    bool done = completed != NULL;
    PQclear(completed);
    link_roll_back(link);
    if (!done && task->cancelled)
        return false;
    if (outcome == PGCRIER_POSTPONED)
        postpone(link, task);
    else if (!done)
        count_failure(link, task, outcome, error.message);
    return true;
}

/* With the mutex held, which it lets go meanwhile. */
static void take(struct link *link, struct task *task)
{
    struct pgcrier_worker *worker = link->worker;
    bool wanted = !worker->stop_at;
    task->link = link;
    pthread_mutex_unlock(&worker->mutex);
    struct error error;
    /* One whose lease has ended is left to count against it. */
    if (!(wanted && handle(link, task)) && !task->cancelled)
        PQclear(link_query(link, "SELECT pgcrier.inbox_release($1::text::regclass, $2, $3)",
                           (const char *const[]){task->message.id, task->token, NULL}, &error));
    pthread_mutex_lock(&worker->mutex);
    DL_DELETE(worker->tasks, task);
    worker->claim_at =
        link->failing ? worker->claim_at : 0; /* its aggregate's next may be due now */
    list_free(&task->strings);
    free(task->explanation);
    free(task);
    pthread_cond_broadcast(&worker->changed);
}

void *runner_run(void *data)
{
    struct link *link = data;
    struct pgcrier_worker *worker = link->worker;
    pthread_mutex_lock(&worker->mutex);
    for (;;) {
        /* Those that are running come first. */
        struct task *task = worker->tasks;
        bool blocked = false;
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): take() unlinks a task before it frees it
        for (; task && task->link; task = task->next)
            blocked = blocked || task->suspect;
        blocked = blocked || (task && task->suspect && task != worker->tasks);
        if (task && !blocked)
            take(link, task);
        else if (worker->stop_at)
            break;
        else if (blocked || worker->claiming)
            worker_wait(worker, worker_now() + worker->options.poll_ms);
        else if (worker_now() < worker->claim_at)
            worker_wait(worker, worker->claim_at);
        else
            claim(link);
    }
    worker->working--;
    PQfinish(link->db);
    worker_leave(worker);
    return NULL;
}
