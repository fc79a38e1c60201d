/* An inbox's retention: deleting processed messages in small chunks. */
#include "consumer/feed.h"

#include "schema/sql.h"

#define PURGE_EVERY_MS 10000

static void on_purged(struct pg_request *request)
{
    struct feed *feed = request->data;
    uint64_t pause = feed->settings->retention_ms / 2 + 500;
    bool more = request->error.class == ERROR_NONE &&
                strtoull(PQcmdTuples(request->statements->result), NULL, 10) ==
                    feed->consumer->purge_batch_size;
    if (request->error.class != ERROR_NONE && !error_passes(&request->error))
        outage_begin(&feed->outage, &request->error);
    feed->purging = false;
    feed->purge_at = more ? 0 : timer_now() + (pause < PURGE_EVERY_MS ? pause : PURGE_EVERY_MS);
    feed_poke(feed);
}

void retention_advance(struct feed *feed)
{
    const struct feed_settings *settings = feed->settings;
    if (settings->kind != FEED_INBOX || settings->retention_ms == DURATION_FOREVER ||
        feed->purging || timer_now() < feed->purge_at)
        return;
    struct pg_request *request = pg_request_new(on_purged, feed);
    target_add(&feed->target, request, sql_feed_inbox_purge);
    pg_bind_text(request, settings->source);
    pg_bind_integer(request, (int64_t)settings->retention_ms);
    pg_bind_integer(request, (int64_t)feed->consumer->purge_batch_size);
    feed->purging = true;
    pg_pool_send(feed->surroundings->pool, request);
}
