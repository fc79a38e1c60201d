/* Inside the worker library. Hands claim messages and run the handler; the keeper renews their
 * leases. Each is a thread with a blocking connection of its own. */
#pragma once

#include "pgcrier_inbox.h"

#include "runtime/error.h"
#include "runtime/list.h"
#include "runtime/log.h"

#include <pthread.h>
#include <stdatomic.h>

/* A claimed message. */
struct task {
    struct pgcrier_message message; /* first: a handler's calls find the task by it */
    char token[40];
    struct list strings; /* that the message points to */
    bool suspect;        /* it may have killed a worker, so nothing runs beside it */
    char *explanation;
    uint64_t expires_at;
    atomic_bool cancelled;
    struct hand *hand; /* NULL while it waits for one */
    struct task *prev, *next;
};

struct hand {
    struct pgcrier_worker *worker;
    pthread_t thread;
    PGconn *db;
    bool failing;     /* its last query did */
    PGcancel *cancel; /* while its handler runs */
};

struct pgcrier_worker {
    struct pgcrier_worker_options options;
    struct log *secrets;
    char lease[24]; /* as an interval */
    struct hand keeper;
    struct hand *hands;

    /* The mutex guards the rest, and each task's `expires_at` and `hand`. */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct task *tasks;
    unsigned working; /* hands that have not ended */
    unsigned users;   /* threads, and the caller, that still need this struct */
    bool claiming;
    uint64_t claim_at;
    uint64_t stop_at; /* 0: not stopping */
};

/* The threads' bodies; each takes its hand. */
void *hand_run(void *data);
void *keeper_run(void *data);

uint64_t worker_now(void);
/* With the mutex held: waits for a change, or until then. */
void worker_wait(struct pgcrier_worker *worker, uint64_t until);
/* With the mutex held, which it lets go. The last to leave frees the worker. */
void worker_leave(struct pgcrier_worker *worker);
void worker_log(struct pgcrier_worker *worker, const char *format, ...) PRINTF_LIKE(2, 3);

/* Runs a statement in a transaction of its own, connecting if need be. Its first parameter is the
 * inbox, and `more` ends with NULL unless there are four. The result is binary; NULL on failure,
 * which is logged. */
PGresult *hand_query(struct hand *hand, const char *sql, const char *const *more,
                     struct error *error);
