/* A thread that claims messages and runs the handler on them. */
#include "worker.h"

#include "runtime/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

/* The messages that share a transaction. */
struct batch {
    struct task **tasks;
    size_t count;
};

enum verdict {
    SETTLED,  /* Completed, or its failure is on record. */
    UNTRIED,  /* Not tried, or not fairly. */
    TO_SPLIT, /* One of several has failed, and nobody knows which. */
};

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

static bool is_cancelled(struct batch batch)
{
    for (size_t i = 0; i < batch.count; i++)
        if (batch.tasks[i]->cancelled)
            return true;
    return false;
}

static enum pgcrier_outcome call_handler(struct link *link, struct batch batch)
{
    const struct pgcrier_worker *worker = link->worker;
    if (!worker->batch_handler)
        return worker->options.handler(link->db, &batch.tasks[0]->message, worker->options.data);
    const struct pgcrier_message *messages[MOST_IN_BATCH];
    for (size_t i = 0; i < batch.count; i++)
        messages[i] = &batch.tasks[i]->message;
    return worker->batch_handler(link->db, messages, batch.count, worker->options.data);
}

/* Completes the messages and commits. They are locked in the order of the worker's list, as the
 * renewer locks them. */
static bool complete(struct link *link, struct batch batch, struct error *error)
{
    struct buffer ids = {0};
    struct buffer tokens = {0};
    for (size_t i = 0; i < batch.count; i++) {
        buffer_format(&ids, "%c%s", i ? ',' : '{', batch.tasks[i]->message.id);
        buffer_format(&tokens, "%c%s", i ? ',' : '{', batch.tasks[i]->token);
    }
    buffer_add_char(&ids, '}');
    buffer_add_char(&tokens, '}');
    const struct task *first = batch.tasks[0];
    PGresult *result =
        batch.count == 1
            ? link_finish(link, "SELECT pgcrier.inbox_complete($1::text::regclass, $2, $3)",
                          (const char *const[]){first->message.id, first->token, NULL}, error)
            : link_finish(link, COMPLETE_ALL,
                          (const char *const[]){buffer_text(&ids), buffer_text(&tokens), NULL},
                          error);
    bool done = result != NULL;
    PQclear(result);
    buffer_free(&ids);
    buffer_free(&tokens);
    return done;
}

static enum verdict handle(struct link *link, struct batch batch)
{
    struct error error;
    if (is_cancelled(batch) || !link_begin(link, &error))
        return UNTRIED;
    set_interruptible(link, true);
    enum pgcrier_outcome outcome = call_handler(link, batch);
    set_interruptible(link, false);

    PGTransactionStatusType status = PQtransactionStatus(link->db);
    error_set(&error, ERROR_FATAL, "%s",
              status == PQTRANS_INTRANS ? "the handler gave no reason"
              : status == PQTRANS_IDLE  ? "the handler ended its transaction"
                                        : "the handler's transaction failed");
    bool done = outcome == PGCRIER_DONE && !is_cancelled(batch) && status == PQTRANS_INTRANS &&
                complete(link, batch, &error);
    link_roll_back(link);
    if (done)
        return SETTLED;
    if (is_cancelled(batch))
        return UNTRIED;
    if (batch.count > 1)
        return TO_SPLIT;
    if (outcome == PGCRIER_POSTPONED)
        postpone(link, batch.tasks[0]);
    else
        count_failure(link, batch.tasks[0], outcome, error.message);
    return SETTLED;
}

/* One whose lease has ended is left to count against it. */
static void hand_back(struct link *link, struct batch batch)
{
    struct error error;
    for (size_t i = 0; i < batch.count && !(i && link->failing); i++) {
        const struct task *task = batch.tasks[i];
        if (!task->cancelled)
            PQclear(link_query(link, "SELECT pgcrier.inbox_release($1::text::regclass, $2, $3)",
                               (const char *const[]){task->message.id, task->token, NULL}, &error));
    }
}

static bool may_share(const struct task *task)
{
    return task && !task->alone && !task->suspect && !task->cancelled;
}

/* With the mutex held. The task waits again, behind the others. */
static void set_aside(struct pgcrier_worker *worker, struct task *task)
{
    task->alone = true;
    task->interrupted = false;
    task->link = NULL;
    pgcrier_message_explain(&task->message, NULL);
    DL_APPEND(worker->tasks, task);
}

/* Runs that task, with those after it that may share its transaction. With the mutex held, which it
 * lets go meanwhile. */
static void take(struct link *link, struct task *first)
{
    struct pgcrier_worker *worker = link->worker;
    struct task *tasks[MOST_IN_BATCH] = {first};
    struct batch batch = {tasks, 1};
    while (worker->batch_handler && batch.count < worker->options.batch_size && may_share(first) &&
           may_share(tasks[batch.count - 1]->next)) {
        tasks[batch.count] = tasks[batch.count - 1]->next;
        batch.count++;
    }
    for (size_t i = 0; i < batch.count; i++)
        tasks[i]->link = link;
    bool wanted = !worker->stop_at;
    pthread_mutex_unlock(&worker->mutex);
    enum verdict verdict = wanted ? handle(link, batch) : UNTRIED;
    if (verdict == UNTRIED)
        hand_back(link, batch);
    pthread_mutex_lock(&worker->mutex);
    for (size_t i = 0; i < batch.count; i++) {
        DL_DELETE(worker->tasks, tasks[i]);
        if (verdict == TO_SPLIT)
            set_aside(worker, tasks[i]);
        else
            task_free(tasks[i]);
    }
    worker->claim_at =
        link->failing ? worker->claim_at : 0; /* its aggregate's next may be due now */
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
