/* A thread that claims messages and runs the handler on them. */
#include "worker.h"

#include "runtime/pg/result.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

#define BEGIN "BEGIN ISOLATION LEVEL READ COMMITTED"
#define MAX_PARAMETERS 5

static void ignore_notice(void *data, const char *message)
{
    (void)data;
    (void)message;
}

static bool succeeded(const struct hand *hand, const PGresult *result, struct error *error)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK)
        return true;
    if (result)
        pg_error_from_result(error, result);
    else
        pg_error_from_connection(error, hand->db);
    return false;
}

static bool execute(const struct hand *hand, const char *sql, struct error *error)
{
    PGresult *result = PQexec(hand->db, sql);
    bool fine = succeeded(hand, result, error);
    PQclear(result);
    return fine;
}

static bool begin(struct hand *hand, struct error *error)
{
    if (PQstatus(hand->db) == CONNECTION_OK && execute(hand, BEGIN, error))
        return true;
    static const char *const NAMES[] = {"fallback_application_name", "target_session_attrs",
                                        "connect_timeout",           "tcp_user_timeout",
                                        "keepalives_idle",           "dbname",
                                        "client_encoding",           NULL};
    const char *const values[] = {"pgcrier_inbox", "read-write", "4",
                                  "20000",         "10",         hand->worker->options.database_url,
                                  "UTF8",          NULL};
    *error = (struct error){0};
    PQfinish(hand->db);
    hand->db = PQconnectdbParams(NAMES, values, 1);
    if (PQstatus(hand->db) != CONNECTION_OK)
        return succeeded(hand, NULL, error);
    PQsetNoticeProcessor(hand->db, ignore_notice, NULL);
    log_hide(hand->worker->secrets, PQpass(hand->db));
    return execute(hand, BEGIN, error);
}

static void roll_back(const struct hand *hand)
{
    if (PQtransactionStatus(hand->db) == PQTRANS_INTRANS ||
        PQtransactionStatus(hand->db) == PQTRANS_INERROR)
        PQclear(PQexec(hand->db, "ROLLBACK"));
}

/* Runs the open transaction's last statement, and commits. */
static PGresult *finish(struct hand *hand, const char *sql, const char *const *more,
                        struct error *error)
{
    const char *values[MAX_PARAMETERS] = {hand->worker->options.inbox};
    int count = 1;
    for (; count < MAX_PARAMETERS && more[count - 1]; count++)
        values[count] = more[count - 1];
    PGresult *result = PQexecParams(hand->db, sql, count, NULL, values, NULL, NULL, 1);
    if (succeeded(hand, result, error) && execute(hand, "COMMIT", error))
        return result;
    PQclear(result);
    roll_back(hand);
    return NULL;
}

PGresult *hand_query(struct hand *hand, const char *sql, const char *const *more,
                     struct error *error)
{
    *error = (struct error){0};
    PGresult *result = begin(hand, error) ? finish(hand, sql, more, error) : NULL;
    if (hand->failing != !result)
        worker_log(hand->worker, "database: %s", result ? "recovered" : error->message);
    hand->failing = !result;
    /* The next connection finds the server that takes writes. */
    if (!result && error->class == ERROR_CONNECTION) {
        PQfinish(hand->db);
        hand->db = NULL;
    }
    return result;
}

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
static void claim(struct hand *hand)
{
    struct pgcrier_worker *worker = hand->worker;
    char most[16];
    snprintf(most, sizeof most, "%u", worker->options.batch_size);
    worker->claiming = true;
    pthread_mutex_unlock(&worker->mutex);
    uint64_t began = worker_now();
    struct error error;
    PGresult *claimed = hand_query(
        hand,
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

static void count_failure(struct hand *hand, struct task *task, enum pgcrier_outcome outcome,
                          const char *cause)
{
    const struct pgcrier_worker_options *options = &hand->worker->options;
    char *safe = log_redact(hand->worker->secrets, task->explanation ? task->explanation : cause);
    int64_t delay = outcome == PGCRIER_DEAD ? PGCRIER_GIVE_UP
                    : options->retry_policy
                        ? options->retry_policy(&task->message, safe, options->data)
                        : PGCRIER_DEFAULT_DELAY;
    char interval[32];
    snprintf(interval, sizeof interval, "%" PRId64 " ms", delay);
    worker_log(hand->worker, "message %s failed: %s", task->message.id, safe);
    struct error error;
    PQclear(hand_query(
        hand,
        delay == PGCRIER_GIVE_UP ? "SELECT pgcrier.inbox_dead($1::text::regclass, $2, $3, $4)"
        : delay < 0              ? "SELECT pgcrier.inbox_retry($1::text::regclass, $2, $3, $4)"
                                 : "SELECT pgcrier.inbox_retry($1::text::regclass, $2, $3, $4, $5)",
        (const char *const[]){task->message.id, task->token, safe, delay < 0 ? NULL : interval},
        &error));
    free(safe);
}

static void set_interruptible(struct hand *hand, bool interruptible)
{
    pthread_mutex_lock(&hand->worker->mutex);
    PQfreeCancel(hand->cancel);
    hand->cancel = interruptible ? PQgetCancel(hand->db) : NULL;
    pthread_mutex_unlock(&hand->worker->mutex);
}

/* False if the message has not been tried, or not fairly. */
static bool handle(struct hand *hand, struct task *task)
{
    const struct pgcrier_worker_options *options = &hand->worker->options;
    struct error error;
    if (task->cancelled || !begin(hand, &error))
        return false;
    set_interruptible(hand, true);
    enum pgcrier_outcome outcome = options->handler(hand->db, &task->message, options->data);
    set_interruptible(hand, false);

    PGTransactionStatusType status = PQtransactionStatus(hand->db);
    error_set(&error, ERROR_FATAL, "%s",
              status == PQTRANS_INTRANS ? "the handler gave no reason"
              : status == PQTRANS_IDLE  ? "the handler ended its transaction"
                                        : "the handler's transaction failed");
    PGresult *completed =
        outcome != PGCRIER_DONE || task->cancelled || status != PQTRANS_INTRANS
            ? NULL
            : finish(hand, "SELECT pgcrier.inbox_complete($1::text::regclass, $2, $3)",
                     (const char *const[]){task->message.id, task->token, NULL}, &error);
    bool done = completed != NULL;
    PQclear(completed);
    roll_back(hand);
    if (!done && task->cancelled)
        return false;
    if (!done)
        count_failure(hand, task, outcome, error.message);
    return true;
}

/* With the mutex held, which it lets go meanwhile. */
static void take(struct hand *hand, struct task *task)
{
    struct pgcrier_worker *worker = hand->worker;
    bool wanted = !worker->stop_at;
    task->hand = hand;
    pthread_mutex_unlock(&worker->mutex);
    struct error error;
    /* One whose lease has ended is left to count against it. */
    if (!(wanted && handle(hand, task)) && !task->cancelled)
        PQclear(hand_query(hand, "SELECT pgcrier.inbox_release($1::text::regclass, $2, $3)",
                           (const char *const[]){task->message.id, task->token, NULL}, &error));
    pthread_mutex_lock(&worker->mutex);
    DL_DELETE(worker->tasks, task);
    worker->claim_at =
        hand->failing ? worker->claim_at : 0; /* its aggregate's next may be due now */
    list_free(&task->strings);
    free(task->explanation);
    free(task);
    pthread_cond_broadcast(&worker->changed);
}

void *hand_run(void *data)
{
    struct hand *hand = data;
    struct pgcrier_worker *worker = hand->worker;
    pthread_mutex_lock(&worker->mutex);
    for (;;) {
        /* Those that are running come first. */
        struct task *task = worker->tasks;
        bool blocked = false;
        for (; task && task->hand; task = task->next)
            blocked = blocked || task->suspect;
        blocked = blocked || (task && task->suspect && task != worker->tasks);
        if (task && !blocked)
            take(hand, task);
        else if (worker->stop_at)
            break;
        else if (blocked || worker->claiming)
            worker_wait(worker, worker_now() + worker->options.poll_ms);
        else if (worker_now() < worker->claim_at)
            worker_wait(worker, worker->claim_at);
        else
            claim(hand);
    }
    worker->working--;
    PQfinish(hand->db);
    worker_leave(worker);
    return NULL;
}
