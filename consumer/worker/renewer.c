/* The thread that renews the leases, and cancels the work of those that are lost or abandoned. */
#include "worker.h"

#include "runtime/buffer.h"
#include "runtime/pg/result.h"

#define EACH(call)                                                                                 \
    "SELECT token::text FROM set_config('lock_timeout', '1s', true), unnest($2::uuid[], "          \
    "$3::uuid[]) AS held(id, token) WHERE NOT pgcrier." call

/* Cancels the queries that the handlers of cancelled tasks wait for. With the mutex held, which it
 * lets go for each, since PQcancel() waits for the server. */
static void interrupt_handlers(struct pgcrier_worker *worker)
{
    for (struct task *task = worker->tasks; task;) {
        struct link *link = task->link;
        if (!task->cancelled || task->interrupted || !link || !link->cancel) {
            task = task->next;
            continue;
        }
        char ignored[256];
        for (struct task *other = task; other; other = other->next)
            other->interrupted = other->interrupted || other->link == link;
        link->cancelling = true;
        pthread_mutex_unlock(&worker->mutex);
        PQcancel(link->cancel, ignored, sizeof ignored);
        pthread_mutex_lock(&worker->mutex);
        link->cancelling = false;
        pthread_cond_broadcast(&worker->changed);
        task = worker->tasks; /* The list may have changed. */
    }
}

/* Runs a statement over the tasks that are not cancelled, and returns the tokens of those that it
 * failed for. With the mutex held, which it lets go meanwhile. */
static PGresult *for_each(struct pgcrier_worker *worker, const char *sql, const char *lease,
                          struct list *asked)
{
    struct buffer ids = {0};
    struct buffer tokens = {0};
    for (const struct task *task = worker->tasks; task; task = task->next) {
        if (task->cancelled)
            continue;
        buffer_format(&ids, "%c%s", asked->count ? ',' : '{', task->message.id);
        buffer_format(&tokens, "%c%s", asked->count ? ',' : '{', task->token);
        list_add(asked, task->token);
    }
    buffer_add_char(&ids, '}');
    buffer_add_char(&tokens, '}');
    struct error error;
    pthread_mutex_unlock(&worker->mutex);
    PGresult *result = !asked->count
                           ? NULL
                           : link_query(&worker->renewer, sql,
                                        (const char *const[]){buffer_text(&ids),
                                                              buffer_text(&tokens), lease, NULL},
                                        &error);
    pthread_mutex_lock(&worker->mutex);
    buffer_free(&ids);
    buffer_free(&tokens);
    return result;
}

static void renew(struct pgcrier_worker *worker)
{
    struct list asked = {0};
    struct list lost = {0};
    uint64_t began = worker_now();
    PGresult *result = for_each(worker, EACH("inbox_renew($1::text::regclass, id, token, $4)"),
                                worker->lease, &asked);
    for (int row = 0; row < PQntuples(result); row++)
        list_add(&lost, pg_text(result, row, "token"));
    for (struct task *task = worker->tasks; task; task = task->next) {
        if (result && list_has(&asked, task->token))
            task->expires_at = list_has(&lost, task->token) ? 0 : began + worker->options.lease_ms;
        if (worker_now() >= task->expires_at)
            task->cancelled = true;
    }
    interrupt_handlers(worker);
    PQclear(result);
    list_free(&lost);
    list_free(&asked);
}

/* Handing them back comes first: from then on no failure of theirs can cost an attempt. */
static void abandon(struct pgcrier_worker *worker)
{
    struct list asked = {0};
    PQclear(for_each(worker, EACH("inbox_release($1::text::regclass, id, token)"), NULL, &asked));
    list_free(&asked);
    for (struct task *task = worker->tasks; task; task = task->next)
        task->cancelled = true;
    interrupt_handlers(worker);
}

void *renewer_run(void *data)
{
    struct pgcrier_worker *worker = ((struct link *)data)->worker;
    pthread_mutex_lock(&worker->mutex);
    uint64_t renew_at = 0;
    while (!worker->stop_at || (worker->working && worker_now() < worker->stop_at)) {
        if (worker_now() >= renew_at) {
            renew_at = worker_now() + worker->options.lease_ms / 3 + 1;
            renew(worker);
        } else {
            worker_wait(worker,
                        worker->stop_at && worker->stop_at < renew_at ? worker->stop_at : renew_at);
        }
    }
    abandon(worker);
    PQfinish(worker->renewer.db);
    worker_leave(worker);
    return NULL;
}
