/* Has the store tend its receipts: soon after rows have been delivered, so that reads stay short,
 * and with a step of the audit now and then, which finds the rows that reads miss. Among many
 * outboxes, one that nobody writes to is hardly tended at all. */
#include "publisher/core/chores/chore.h"

#include "publisher/core/health.h"

#define SOON_MS 1000
/* The counts of writes can lag for good, so a sidecar tends one of its idle outboxes this often. */
#define IDLE_MS 1000
/* One slow answer must not put the next call off for long. */
#define MOST_REST_MS 20000
/* Each may take one part in this many of a connection's time. */
#define TENDING_SHARE 20
#define AUDIT_SHARE 50
/* An eager store is not left waiting for more rows than this. */
#define EAGER_ROWS 8192
/* In the middle of a backlog the audit can wait this long. */
#define BACKLOG_MS 30000

struct receipts {
    struct chore chore;
    struct store_tend tend;
    uint64_t finished; /* The count of published and purged rows at the last call. */
    int64_t writes;    /* The last survey's. */
    bool written;      /* The table may have been, since the last pass of the audit began. */
    uint64_t tended_at;
    uint64_t rested_at;
    uint64_t audit_at;
    uint64_t failing_since; /* NEVER after a success. */
};

static uint64_t rest_ms(uint64_t least, uint64_t share, const struct store_call *call)
{
    uint64_t rest = share * call->took_us / 1000;
    rest = rest < MOST_REST_MS ? rest : MOST_REST_MS;
    return rest > least ? rest : least;
}

static void on_tended(struct store_call *call)
{
    struct receipts *receipts = call->owner;
    struct context *context = receipts->chore.context;
    struct store_tend *tend = &receipts->tend;
    uint64_t now = receipts->tended_at = context_now(context);
    receipts->chore.busy = false;
    context_wake(context);
    if (call->fault) {
        if (receipts->failing_since == NEVER || call->fault == STORE_AWAY)
            receipts->failing_since = now;
        if (!error_passes(call->error) || now >= receipts->failing_since + HEALTH_STALL_MS)
            outage_begin(&context->tending, call->error);
        *tend = (struct store_tend){.changed = true};
        receipts->rested_at = now + SOON_MS;
        return;
    }
    receipts->failing_since = NEVER;
    outage_end(&context->tending);
    receipts->chore.wants_read = tend->reopened;
    receipts->rested_at = now + rest_ms(SOON_MS, TENDING_SHARE, call);
    if (tend->audits)
        receipts->audit_at = now + rest_ms(tend->auditing ? 0 : context->settings->poll_interval_ms,
                                           AUDIT_SHARE, call);
}

static uint64_t earlier(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static void advance(struct chore *chore, const struct briefing *briefing)
{
    struct receipts *receipts = (struct receipts *)chore;
    struct context *context = chore->context;
    const struct store_tend *last = &receipts->tend;
    uint64_t finished = context->stats.published + context->stats.purged;
    if (briefing->fresh) {
        int64_t before = receipts->writes ? receipts->writes : briefing->audited_writes;
        receipts->writes = briefing->survey->writes;
        receipts->written = receipts->written || !receipts->writes || receipts->writes != before;
    }
    if (chore->busy || !briefing->has_receipts)
        return;
    uint64_t audit_at = receipts->audit_at + (briefing->caught_up ? 0 : BACKLOG_MS);
    uint64_t idle_at =
        receipts->tended_at + (context->commons->outbox_count + context->index) * IDLE_MS;
    uint64_t due = last->urgent ? 0 : idle_at > audit_at ? idle_at : audit_at;
    if (last->changed || receipts->finished != finished)
        due = earlier(due, receipts->rested_at);
    if (last->eager && finished - receipts->finished >= EAGER_ROWS)
        due = 0;
    if (last->auditing || receipts->written)
        due = earlier(due, audit_at);
    if (!context_is_due(context, due))
        return;
    bool audits = context_now(context) >= audit_at;
    receipts->written = receipts->written && (!audits || last->auditing);
    receipts->finished = finished;
    receipts->tend =
        (struct store_tend){.call = {.done = on_tended, .owner = receipts}, .audits = audits};
    chore->busy = true;
    context->store->type->tend(context->store, &receipts->tend);
}

struct chore *chore_receipts(struct context *context)
{
    uint64_t now = context_now(context);
    struct receipts *receipts = memory_zeroed(1, sizeof *receipts);
    *receipts = (struct receipts){.chore = {context, advance},
                                  .finished = context->stats.published + context->stats.purged,
                                  .tended_at = now,
                                  .rested_at = now + SOON_MS,
                                  .audit_at = now + context->settings->poll_interval_ms,
                                  .failing_since = NEVER};
    /* The takeover has just tended them. */
    outage_end(&context->tending);
    context->tending = (struct outage){.log = context->log, .subject = context->name};
    return &receipts->chore;
}
