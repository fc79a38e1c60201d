#include "runtime/kafka/quota.h"

#include "runtime/outage.h"
#include "runtime/timer.h"

/* Brokers measure the rate over some ten seconds, so the pauses come in waves. */
#define LINGER_MS 12000
#define LONG_PAUSE_MS 1000
#define SMALL_REQUEST_BYTES 65536

struct kafka_quota {
    struct outage outage;
    uint64_t paused_until;
    uint64_t small_until;
    struct timer *timer;
};

static void on_calm(void *data)
{
    outage_end(&((struct kafka_quota *)data)->outage);
}

struct kafka_quota *kafka_quota_new(uv_loop_t *loop, struct log *log)
{
    struct kafka_quota *quota = memory_zeroed(1, sizeof *quota);
    *quota = (struct kafka_quota){.outage = {.log = log, .subject = "kafka"},
                                  .timer = timer_new(loop, on_calm, quota)};
    return quota;
}

uint64_t kafka_quota_throttled(struct kafka_quota *quota, uint64_t pause_ms)
{
    uint64_t until = timer_now() + pause_ms;
    quota->paused_until = until > quota->paused_until ? until : quota->paused_until;
    if (pause_ms >= LONG_PAUSE_MS)
        quota->small_until = quota->paused_until + LINGER_MS;
    if (!outage_is_on(&quota->outage)) {
        struct error cause;
        error_set(&cause, ERROR_TRANSIENT,
                  "the producer is throttled, because it is over its quota");
        error_hint(&cause,
                   "raise producer_byte_rate or request_percentage for its user or client id");
        outage_begin(&quota->outage, &cause);
    }
    timer_at(quota->timer, quota->paused_until + LINGER_MS);
    return quota->paused_until;
}

size_t kafka_quota_limit(const struct kafka_quota *quota, size_t usual, uint64_t now)
{
    return now < quota->small_until && usual > SMALL_REQUEST_BYTES ? SMALL_REQUEST_BYTES : usual;
}

const struct error *kafka_quota_trouble(const struct kafka_quota *quota)
{
    return outage_is_on(&quota->outage) ? &quota->outage.cause : NULL;
}

void kafka_quota_free(struct kafka_quota *quota)
{
    timer_free(quota->timer);
    free(quota);
}
