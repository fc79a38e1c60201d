/* Inside the worker library. Runners claim messages and run the handler; the renewer renews their
 * leases. Each is a thread with a blocking connection of its own. */
#pragma once

#include "pgcrier_inbox.h"

#include "runtime/error.h"
#include "runtime/list.h"
#include "runtime/log.h"

#include <pthread.h>
#include <stdatomic.h>

#define MOST_IN_BATCH 1024

/* A claimed message. */
struct task {
    struct pgcrier_message message; /* first: a handler's calls find the task by it */
    char token[40];
    struct list strings; /* that the message points to */
    bool suspect;        /* it may have killed a worker, so nothing runs beside it */
    bool alone;          /* its batch has failed, so it joins no other */
    char *explanation;
    uint32_t postponed_ms;
    uint64_t expires_at;
    atomic_bool cancelled;
    bool interrupted;  /* The query that its handler waited for has been cancelled. */
    struct link *link; /* Its runner's; NULL while it waits for one. */
    struct task *prev, *next;
};

/* A thread and its connection. */
struct link {
    struct pgcrier_worker *worker;
    pthread_t thread;
    bool started;
    PGconn *db;
    bool failing; /* Its last query failed. */
    /* The worker's mutex guards these two. */
    PGcancel *cancel; /* Set while its handler runs. */
    bool cancelling;  /* The renewer is using `cancel`, so the connection must start nothing new. */
};

struct pgcrier_worker {
    struct pgcrier_worker_options options;
    pgcrier_batch_handler *batch_handler; /* NULL if the options have the handler */
    struct log *secrets;
    char lease[24]; /* as an interval */
    struct link renewer;
    struct link *runners;

    /* The mutex guards the rest, and each task's `expires_at`, `interrupted` and `link`. */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct task *tasks;
    unsigned working; /* runners that have not ended */
    unsigned users;   /* threads, and the caller, that still need this struct */
    bool claiming;
    uint64_t claim_at;
    uint64_t stop_at; /* 0: not stopping */
};

/* Completes the messages with ids $2 and tokens $3. */
#define COMPLETE_ALL "SELECT pgcrier.inbox_complete_all($1::text::regclass, $2, $3)"

/* The threads' bodies; each takes its link. */
void *runner_run(void *data);
void *renewer_run(void *data);

/* A task for a row of the claim's result. */
struct task *task_new(const PGresult *claimed, int row, uint64_t expires_at);
void task_free(struct task *task);

uint64_t worker_now(void);
/* With the mutex held: waits for a change, or until then. */
void worker_wait(struct pgcrier_worker *worker, uint64_t until);
/* With the mutex held, which it lets go. The last to leave frees the worker. */
void worker_leave(struct pgcrier_worker *worker);
void worker_log(struct pgcrier_worker *worker, const char *format, ...) PRINTF_LIKE(2, 3);

/* Begins a transaction, connecting if need be. */
bool link_begin(struct link *link, struct error *error);
/* Runs the open transaction's last statement, as link_query() does, and commits. */
PGresult *link_finish(struct link *link, const char *sql, const char *const *more,
                      struct error *error);
void link_roll_back(const struct link *link);
/* Runs a statement in a transaction of its own, connecting if need be. Its first parameter is the
 * inbox, and `more` ends with NULL unless there are four. The result is binary; NULL on failure,
 * which is logged. */
PGresult *link_query(struct link *link, const char *sql, const char *const *more,
                     struct error *error);
