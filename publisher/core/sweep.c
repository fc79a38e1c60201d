#include "publisher/core/sweep.h"

#include "runtime/invariant.h"

#define SLOW_MS 3
/* One that is slower than this would hold up the others in its transaction. */
#define SOCIABLE_MS 50
/* It may take one part in this many of a connection's time. */
#define SHARE 20
/* In the middle of a backlog it can wait for this many more polls. */
#define BACKLOG_POLLS 12

struct sweep {
    struct crew *crew;
    enum { SWEEP_RESTING, SWEEP_LOOKING, SWEEP_HAS_FOUND } state;
    uint64_t took_ms; /* The last scan from the start. */
    uint64_t at;      /* 0 before the first read. */
    struct ranges passed;
    struct store_find find;
};

struct sweep *sweep_new(struct crew *crew)
{
    return memory_copy(&(struct sweep){.crew = crew}, sizeof(struct sweep));
}

void sweep_free(struct sweep *sweep)
{
    INVARIANT(sweep_is_idle(sweep));
    free(sweep);
}

bool sweep_is_idle(const struct sweep *sweep)
{
    return sweep->state != SWEEP_LOOKING;
}

void sweep_ended(struct sweep *sweep, uint64_t took_us)
{
    const struct context *context = sweep->crew->context;
    uint64_t took = took_us / 1000;
    uint64_t poll = context->settings->poll_interval_ms;
    sweep->took_ms = took;
    uint64_t began = context_now(context) - took;
    sweep->at = SHARE * took > poll ? began + SHARE * took : rota_next(&context->rota, began, poll);
}

static void on_looked(struct store_call *call)
{
    struct sweep *sweep = call->owner;
    /* A read knows what to do about an error. */
    sweep->state = call->fault || sweep->find.found.count ? SWEEP_HAS_FOUND : SWEEP_RESTING;
    ranges_free(&sweep->find.found);
    ranges_free(&sweep->passed);
    sweep_ended(sweep, call->took_us);
    context_wake(sweep->crew->context);
}

static void look_aside(struct sweep *sweep, const struct scan *scan, uint64_t timeout_ms)
{
    struct crew *crew = sweep->crew;
    ranges_append(&sweep->passed, INT64_MIN, INT64_MAX);
    ranges_subtract(&sweep->passed, &scan->holes);
    pipeline_subtract(crew->pipeline, &sweep->passed);
    sweep->find = (struct store_find){
        .call = {.done = on_looked, .owner = sweep, .idle = sweep->took_ms <= SOCIABLE_MS},
        .quest = STORE_FIND_ANY,
        .choice = {&sweep->passed, topics_skipped(crew->topics), {.rows = 1, .bytes = 1}},
        .timeout_ms = timeout_ms};
    sweep->state = SWEEP_LOOKING;
    crew->context->store->type->find(crew->context->store, &sweep->find);
}

bool sweep_advance(struct sweep *sweep, const struct scan *scan, bool caught_up,
                   uint64_t timeout_ms)
{
    const struct context *context = sweep->crew->context;
    uint64_t due =
        sweep->at + (caught_up ? 0 : BACKLOG_POLLS * context->settings->poll_interval_ms);
    if (sweep->state != SWEEP_RESTING || !sweep->at || context_now(context) < due)
        return false;
    if (sweep->took_ms <= SLOW_MS || scan->whole)
        return true;
    look_aside(sweep, scan, timeout_ms);
    return false;
}

bool sweep_take_finding(struct sweep *sweep)
{
    if (sweep->state != SWEEP_HAS_FOUND)
        return false;
    sweep->state = SWEEP_RESTING;
    return true;
}
