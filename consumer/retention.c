#include "consumer/retention.h"

#include "schema/sql.h"

#define PURGE_EVERY_MS 10000

struct retention retention_new(const struct surroundings *surroundings, const struct target *target,
                               struct timer *timer, uint64_t chunk_size)
{
    return (struct retention){surroundings, target, timer, chunk_size,
                              .outage = {surroundings->log, target->settings->name}};
}

static void on_purged(struct pg_request *request)
{
    struct retention *retention = request->data;
    uint64_t pause = retention->target->settings->retention_ms / 2 + 500;
    bool more =
        request->error.class == ERROR_NONE &&
        strtoull(PQcmdTuples(request->statements[1].result), NULL, 10) >= retention->chunk_size;
    if (request->error.class == ERROR_NONE)
        outage_end(&retention->outage);
    else if (!error_passes(&request->error))
        outage_begin(&retention->outage, &request->error);
    retention->purging = false;
    retention->purge_at =
        more ? 0 : timer_now() + (pause < PURGE_EVERY_MS ? pause : PURGE_EVERY_MS);
    timer_by(retention->timer, 0);
}

void retention_advance(struct retention *retention)
{
    const struct feed_settings *settings = retention->target->settings;
    if (settings->kind != FEED_INBOX || settings->retention_ms == DURATION_FOREVER ||
        retention->purging || timer_now() < retention->purge_at)
        return;
    struct pg_request *request = pg_request_new(on_purged, retention);
    target_add_guard(retention->target, request);
    target_add(retention->target, request, sql_feed_inbox_purge);
    pg_bind_text(request, settings->source);
    pg_bind_integer(request, (int64_t)settings->retention_ms);
    pg_bind_integer(request, (int64_t)retention->chunk_size);
    retention->purging = true;
    pg_pool_send(retention->surroundings->pool, request);
}
