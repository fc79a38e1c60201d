#include "publisher/core/health.h"

#include "runtime/backoff.h"
#include "runtime/outage.h"

#define MAX_PASSING_DELAY_MS 2000
#define MAX_LASTING_DELAY_MS 5000
#define HARMLESS_STUMBLES 3

struct health {
    struct context *context;
    struct outage failure;
    struct outage stall;
    uint64_t setbacks; /* Failures since the last progress. */
    uint64_t stumbles;
    char *last_mishap; /* The latest of either, which may explain a stall. */
    uint64_t retry_at;
    bool on_trial;          /* Its tenure has made no progress yet. */
    uint64_t waiting_since; /* NEVER while no work waits. */
};

struct health *health_new(struct context *context)
{
    struct health *health = memory_zeroed(1, sizeof *health);
    health->context = context;
    health->failure = health->stall =
        (struct outage){.log = context->log, .subject = context->name};
    health->waiting_since = NEVER;
    return health;
}

void health_free(struct health *health)
{
    free(health->last_mishap);
    free(health);
}

static void remember(struct health *health, const char *mishap)
{
    free(health->last_mishap);
    health->last_mishap = memory_text(mishap);
}

static void back_off(struct health *health, const struct error *error)
{
    struct backoff backoff = {.initial_ms = 50,
                              .max_ms =
                                  error_passes(error) ? MAX_PASSING_DELAY_MS : MAX_LASTING_DELAY_MS,
                              .factor = 2,
                              .jitter = 0.2};
    double fraction = (double)(context_random(health->context) % 1000) / 1000;
    health->retry_at =
        context_after(health->context, backoff_delay(&backoff, ++health->setbacks, fraction));
}

void health_failed(struct health *health, const struct error *error)
{
    struct sink *sink = health->context->sink;
    remember(health, error->message);
    if (!error_passes(error) || !sink->type->status(sink).away)
        outage_begin(&health->failure, error);
    back_off(health, error);
}

void health_store_failed(struct health *health, const struct store_call *call)
{
    struct roster *roster = health->context->commons->roster;
    if (call->fault != STORE_AWAY) {
        health_failed(health, call->error);
        return;
    }
    remember(health, call->error->message);
    if (!roster->is_away(roster))
        back_off(health, call->error);
}

void health_stumbled(struct health *health, const char *what)
{
    remember(health, what);
    if (++health->stumbles <= HARMLESS_STUMBLES)
        return;
    struct error error;
    error_set(&error, ERROR_TRANSIENT, "%s", what);
    health_failed(health, &error);
}

void health_progressed(struct health *health)
{
    health->setbacks = health->stumbles = 0;
    health->waiting_since = NEVER;
    if (health->last_mishap)
        remember(health, NULL);
    outage_end(&health->failure);
    if (health->on_trial)
        commons_beat_soon(health->context->commons);
    health->on_trial = false;
}

void health_begin_tenure(struct health *health)
{
    health->on_trial = true;
}

bool health_is_proved(const struct health *health)
{
    return !health->on_trial;
}

bool health_may_retry(struct health *health)
{
    if (context_is_due(health->context, health->retry_at))
        health->retry_at = 0;
    return health->retry_at == 0;
}

static void report_stall(struct health *health, const char *awaited)
{
    struct context *context = health->context;
    struct roster *roster = context->commons->roster;
    struct sink_status sink = context->sink->type->status(context->sink);
    const char *clue = sink.trouble ? sink.trouble : health->last_mishap;
    struct error error;
    error_set(&error, ERROR_TRANSIENT, "rows have not moved for over %d s, waiting for %s%s%s",
              HEALTH_STALL_MS / 1000, awaited, clue ? ": " : "", clue ? clue : "");
    /* An outage that has been logged is the better report. */
    if (!sink.away && !roster->is_away(roster) && !outage_is_on(&health->failure) &&
        (!outage_is_on(&health->stall) || strcmp(health->stall.cause.message, error.message) != 0))
        outage_begin(&health->stall, &error);
}

void health_watch(struct health *health, const char *awaited, uint64_t stuck_since)
{
    if (!awaited)
        health->waiting_since = NEVER;
    else if (health->waiting_since == NEVER)
        health->waiting_since = context_now(health->context);
    uint64_t since = stuck_since < health->waiting_since ? stuck_since : health->waiting_since;
    if (!awaited || !context_is_due(health->context, since + HEALTH_STALL_MS)) {
        outage_end(&health->stall);
        return;
    }
    report_stall(health, awaited);
    /* The outage that explains it may end without a word to this outbox. */
    context_wake_at(health->context, context_after(health->context, 1000));
}

const struct error *health_failure(const struct health *health)
{
    return outage_is_on(&health->failure) ? &health->failure.cause : NULL;
}

const char *health_stall(const struct health *health)
{
    return outage_is_on(&health->stall) ? health->stall.cause.message : NULL;
}
