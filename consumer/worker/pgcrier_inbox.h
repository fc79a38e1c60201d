/* A worker for a pgcrier inbox. It claims messages, gives each to a handler inside a transaction,
 * and commits the handler's writes together with the message's completion.
 *
 * Build with: pkg-config --cflags --libs pgcrier-inbox */
#pragma once

#include <libpq-fe.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* It lives until the handler returns. A column that is null is NULL. */
struct pgcrier_message {
    const char *id;
    const char *source;
    const char *idempotency_key;
    const char *aggregate_id;
    const char *event_type;
    const char *correlation_id;
    const char *payload;      /* JSON */
    const char *headers;      /* a JSON object */
    const char *payload_kind; /* "json", "bytes" or "tombstone" */
    const char *raw;          /* the value, for "bytes" */
    size_t raw_size;
    int attempt; /* how many have failed before this one */
    /* W3C trace context, from the headers of those names or CloudEvents' ce_ ones, in any letter
     * case. Both are NULL unless traceparent is well-formed. */
    const char *traceparent;
    const char *tracestate;
};

enum pgcrier_outcome {
    PGCRIER_DONE,      /* commit */
    PGCRIER_RETRY,     /* roll back, and count an attempt */
    PGCRIER_DEAD,      /* roll back, and give the message up */
    PGCRIER_POSTPONED, /* what pgcrier_message_postpone() returns */
};

/* What a retry policy may return instead of a delay. */
enum { PGCRIER_DEFAULT_DELAY = -1, PGCRIER_GIVE_UP = -2 };

/* Zero stands for the default. The callbacks run on the worker's threads, possibly at once. */
struct pgcrier_worker_options {
    const char *database_url; /* NULL: libpq's environment */
    const char *inbox;        /* the table, as in SQL */
    const char *source;       /* NULL: all */
    /* `db` is inside a READ COMMITTED transaction, which the handler must not end. */
    enum pgcrier_outcome (*handler)(PGconn *db, const struct pgcrier_message *message, void *data);
    /* Optional: the ms until a failed message's next attempt. The default backs off from 1 s to
     * 5 min. Either way the message is dead after the inbox's max_attempts. */
    int64_t (*retry_policy)(const struct pgcrier_message *message, const char *error, void *data);
    /* Optional: without it the worker is silent. Secrets are taken out of its lines. */
    void (*logger)(const char *line, void *data);
    void *data;
    unsigned concurrency;       /* 1; each handler has a connection, and renewal has another */
    unsigned batch_size;        /* 10 messages in a claim; 250 for a batch handler */
    unsigned lease_ms;          /* 30000; renewed every third of that */
    unsigned poll_ms;           /* 200, at most, while there is nothing to do */
    unsigned shutdown_grace_ms; /* 30000 */
};

struct pgcrier_worker;

/* Copies the options. It waits out a database that is away. NULL, with the reason in `error`, if
 * the options are wrong or the database says that the table is no inbox. */
struct pgcrier_worker *pgcrier_worker_start(const struct pgcrier_worker_options *options,
                                            char *error, size_t error_size);

/* Handles up to batch_size messages in one transaction; no two of them have the same aggregate.
 * With PGCRIER_DONE all are completed. After any other outcome, or a failed commit, the transaction
 * is rolled back at no cost, and each message comes again in a batch of its own. The outcome of a
 * batch of one is that of its message. */
typedef enum pgcrier_outcome pgcrier_batch_handler(PGconn *db,
                                                   const struct pgcrier_message *const *messages,
                                                   size_t count, void *data);

/* As pgcrier_worker_start(), with this handler in place of the options', which must be NULL. */
struct pgcrier_worker *pgcrier_worker_start_batches(const struct pgcrier_worker_options *options,
                                                    pgcrier_batch_handler *handler, char *error,
                                                    size_t error_size);

/* Claims no more, and waits up to the grace for the handlers. What is left is cancelled and handed
 * back at no cost in attempts. Frees the worker. False if a handler is still running: it can commit
 * nothing, and `data` must outlive it. */
bool pgcrier_worker_stop(struct pgcrier_worker *worker);

/* For a handler: whether its lease is lost or the grace is over, so that its work is in vain. A
 * query that it is waiting for is cancelled then too. */
bool pgcrier_message_is_cancelled(const struct pgcrier_message *message);

/* For a handler: says why it fails. That becomes last_error, with secrets taken out. */
void pgcrier_message_explain(const struct pgcrier_message *message, const char *error);

/* For a handler to return: roll back, and try again after the delay, at no cost in attempts. */
enum pgcrier_outcome pgcrier_message_postpone(const struct pgcrier_message *message,
                                              uint32_t delay_ms);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
