#include "cli/captures/watch.h"

#include "cli/captures/initial.h"
#include "migrate/capture.h"
#include "runtime/pg/result.h"

#define ROUND_MS 5000
/* With many captures, the rest after a round grows so that watching takes a small share of the
 * database's time, but every capture is still looked at well within a minute. */
#define REST_PER_BUSY_MS 30
#define LONGEST_REST_MS 30000
/* A migration that has not helped is asked for less and less often. */
#define LONGEST_PATIENCE_MS 600000

struct watched {
    const char *outbox; /* Its name in SQL. This is the declaration's own string. */
    struct outage trouble;
    uint64_t mend_at; /* The earliest time to ask for a migration again. */
    uint64_t patience_ms;
    int64_t due; /* Stands for what the migration that was last asked for had to do. */
};

struct capture_watch {
    const struct surroundings *surroundings;
    callback_fn *mend;
    void *data;
    struct watched *captures;
    size_t count;
    size_t next; /* The capture that is being looked at, or will be. */
    bool is_looking;
    bool look_is_void; /* The captures have been listed anew since it began. */
    bool mend_is_due;
    uint64_t round_began;
    struct timer *timer;
    struct initial_snapshots *snapshots;
};

static void note_answer(struct capture_watch *watch, struct watched *capture,
                        const PGresult *answer)
{
    const char *cause = pg_text(answer, 0, "cause");
    bool is_news = cause && (!outage_is_on(&capture->trouble) ||
                             strncmp(cause, capture->trouble.cause.message,
                                     sizeof capture->trouble.cause.message - 1) != 0);
    if (cause) {
        struct error error;
        error_set(&error, ERROR_FATAL, "%s", cause);
        outage_begin(&capture->trouble, &error);
    } else {
        outage_end(&capture->trouble);
    }
    if (pg_bool(answer, 0, "snapshots"))
        initial_snapshots_start(watch->snapshots);
    bool is_due = pg_text(answer, 0, "due") != NULL;
    if (is_news || !is_due || pg_integer(answer, 0, "due") != capture->due) {
        capture->due = pg_integer(answer, 0, "due");
        capture->mend_at = 0;
        capture->patience_ms = ROUND_MS;
    }
    if (is_due && timer_now() >= capture->mend_at) {
        watch->mend_is_due = true;
        capture->mend_at = timer_now() + capture->patience_ms;
        capture->patience_ms *= capture->patience_ms < LONGEST_PATIENCE_MS ? 2 : 1;
    }
}

static void on_answer(struct pg_request *request)
{
    struct capture_watch *watch = request->data;
    watch->is_looking = false;
    if (watch->look_is_void) {
        timer_after(watch->timer, 0);
        return;
    }
    struct watched *capture = &watch->captures[watch->next];
    if (request->error.class == ERROR_NONE && pg_bool(pg_result(request, 0), 0, "unfinished")) {
        timer_after(watch->timer, 0);
        return;
    }
    if (request->error.class == ERROR_NONE) {
        note_answer(watch, capture, pg_result(request, 0));
    } else if (!error_passes(&request->error)) {
        error_wrap(&request->error, "cannot watch its capture");
        outage_begin(&capture->trouble, &request->error);
    }
    watch->next = (watch->next + 1) % watch->count;
    if (watch->next) {
        timer_after(watch->timer, 0);
        return;
    }
    uint64_t rest = ROUND_MS + REST_PER_BUSY_MS * (timer_now() - watch->round_began);
    /* What a migration has captured may be waiting for its initial snapshot. */
    rest = watch->mend_is_due ? ROUND_MS : rest;
    timer_after(watch->timer, rest < LONGEST_REST_MS ? rest : LONGEST_REST_MS);
    if (watch->mend_is_due)
        watch->mend(watch->data);
    watch->mend_is_due = false;
}

static void look(void *data)
{
    struct capture_watch *watch = data;
    if (watch->count == 0 || watch->is_looking)
        return;
    watch->is_looking = true;
    watch->look_is_void = false;
    if (watch->next == 0)
        watch->round_began = timer_now();
    struct pg_request *request = pg_request_new(on_answer, watch);
    pg_request_add(request, "SELECT * FROM pgcrier.capture_watch(to_regclass($1))", PG_PLAIN);
    pg_bind_text(request, watch->captures[watch->next].outbox);
    pg_pool_send(watch->surroundings->pool, request);
}

/* A capture whose declaration is the same keeps what is known of it. */
static void list_captures(struct capture_watch *watch)
{
    const struct surroundings *surroundings = watch->surroundings;
    struct watched *earlier = watch->captures;
    size_t earlier_count = watch->count;
    watch->captures = NULL;
    watch->count = watch->next = 0;
    for (size_t i = 0; i < surroundings->declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &surroundings->declared->outboxes[i];
        if (!capture_source(outbox))
            continue;
        struct watched *capture = APPEND(watch->captures, watch->count);
        *capture = (struct watched){
            .outbox = outbox->queue.sql,
            .trouble = {.log = surroundings->log, .subject = outbox->table.display},
            .patience_ms = ROUND_MS};
        for (size_t e = 0; e < earlier_count; e++)
            if (earlier[e].outbox == capture->outbox)
                *capture = earlier[e];
    }
    free(earlier);
    watch->look_is_void = true;
    timer_after(watch->timer, 0);
}

struct capture_watch *capture_watch_start(const struct surroundings *surroundings,
                                          callback_fn *mend, void *data)
{
    struct capture_watch *watch = memory_zeroed(1, sizeof *watch);
    *watch = (struct capture_watch){.surroundings = surroundings,
                                    .mend = mend,
                                    .data = data,
                                    .timer = timer_new(surroundings->loop, look, watch),
                                    .snapshots = initial_snapshots_new(surroundings, NULL, NULL)};
    list_captures(watch);
    return watch;
}

void capture_watch_follow(struct capture_watch *watch)
{
    list_captures(watch);
    initial_snapshots_start(watch->snapshots);
}

void capture_watch_free(struct capture_watch *watch)
{
    if (!watch)
        return;
    timer_free(watch->timer);
    initial_snapshots_free(watch->snapshots);
    free(watch->captures);
    free(watch);
}
