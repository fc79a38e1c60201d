#include "consumer/feed.h"

#include "runtime/backoff.h"
#include "runtime/pg/result.h"
#include "runtime/text.h"

#define MAX_DELAY_MS 5000
/* For all writers together. */
#define BATCH_RECORDS 4096
#define BATCH_BYTES (4 << 20)

void feed_poke(void *feed)
{
    timer_by(((struct feed *)feed)->timer, 0);
}

void feed_failed(struct feed *feed, const struct error *error)
{
    bool moved = error_is(error, "CR001");
    if (error->class != ERROR_CONNECTION && !moved)
        outage_begin(&feed->outage, error);
    if (error_is(error, "CR002") || error_is(error, "3F000"))
        feed->consumer->events->outdated(feed->consumer->data);
    feed->retry_at =
        timer_now() + backoff_brief(++feed->failures, error_passes(error) ? 1000 : MAX_DELAY_MS);
    feed->restart = true;
}

static const char *find_trouble(const struct feed *feed)
{
    if (outage_is_on(&feed->outage))
        return feed->outage.cause.message;
    for (size_t i = 0; i < feed->partition_count; i++)
        if (feed->partitions[i]->trouble)
            return feed->partitions[i]->trouble;
    if (outage_is_on(feed->surroundings->brokers))
        return feed->surroundings->brokers->cause.message;
    return outage_is_on(&feed->topics) ? feed->topics.cause.message : NULL;
}

static void announce(const struct feed *feed)
{
    const struct feed_settings *settings = feed->settings;
    struct buffer window = {0};
    if (settings->kind == FEED_INBOX && settings->retention_ms != DURATION_FOREVER) {
        buffer_add_text(
            &window,
            "; retention forgets a processed message, and takes a resend of it for new, after ");
        text_add_duration(&window, settings->retention_ms);
    }
    log_write(feed->surroundings->log, window.size ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
              settings->name, "consuming%s", buffer_text(&window));
    buffer_free(&window);
}

static void on_beaten(struct pg_request *request)
{
    struct feed *feed = request->data;
    feed->beating = false;
    feed_poke(feed);
    if (request->error.class != ERROR_NONE) {
        feed_failed(feed, &request->error);
        return;
    }
    bool owned = pg_bool(pg_result(request, 0), 0, "owned");
    if (owned && !feed->stats.owned)
        announce(feed);
    feed->stats.owned = owned;
    if (!owned)
        feed->stats.lag = pg_text(pg_result(request, 0), 0, "lag")
                              ? pg_integer(pg_result(request, 0), 0, "lag")
                              : -1;
    else if (!feed->restart && !feed->offsets_stale)
        partitions_start(feed, pg_result(request, 1));
    if (!owned || (!fetch_held(feed) && feed->stats.lag == 0))
        outage_end(&feed->outage);
}

static void beat(struct feed *feed)
{
    const struct feed_settings *settings = feed->settings;
    const char *trouble = find_trouble(feed);
    char *safe = trouble ? log_redact(feed->surroundings->log, trouble) : NULL;
    if (feed->stats.owned)
        feed->stats.lag = partitions_lag(feed);
    feed->stats.stalled = trouble != NULL;
    struct pg_request *request = pg_request_new(on_beaten, feed);
    request->urgent = true;
    pg_request_add(request,
                   "SELECT * FROM pgcrier.feed_beat($1::text::regclass, $2, $3, $4, $5, "
                   "nullif($6::int8, -1), $7)",
                   PG_PREPARED);
    pg_bind_text(request, settings->table.sql);
    pg_bind_text(request, settings->source);
    pg_bind_text(request, feed->surroundings->name);
    pg_bind_bool(request, pg_pool_is_direct(feed->surroundings->pool));
    pg_bind_integer(request, (int64_t)settings->lease_ms);
    pg_bind_integer(request, feed->stats.owned ? feed->stats.lag : -1);
    pg_bind_text(request, safe);
    free(safe);
    target_add(&feed->target, request,
               "SELECT topic, partition, next_offset FROM {offsets} WHERE source = $1");
    pg_bind_text(request, settings->source);
    feed->beat_at = timer_now() + lease_beat_ms(settings->lease_ms, feed->stats.owned);
    feed->beating = true;
    feed->offsets_stale = false;
    pg_pool_send(feed->surroundings->pool, request);
}

static void on_left(struct pg_request *request)
{
    struct feed *feed = request->data;
    feed->left = true;
    consumer_review(feed->consumer);
}

static void leave(struct feed *feed)
{
    if (feed->leaving || feed->beating || feed->writes || feed->purging)
        return;
    feed->leaving = true;
    if (!feed->stats.owned || outage_is_on(pg_pool_outage(feed->surroundings->pool))) {
        feed->left = true;
        return;
    }
    struct pg_request *request = pg_request_new(on_left, feed);
    pg_request_add(request,
                   "UPDATE pgcrier.feed SET owner = NULL, expires_at = now() "
                   "WHERE target = to_regclass($1) AND source = $2 AND owner = $3",
                   PG_PLAIN);
    pg_bind_text(request, feed->settings->table.sql);
    pg_bind_text(request, feed->settings->source);
    pg_bind_text(request, feed->surroundings->name);
    pg_pool_send(feed->surroundings->pool, request);
}

static void work(struct feed *feed)
{
    if (!feed->writes && (feed->restart || !feed->stats.owned)) {
        partitions_halt(feed);
        if (!feed->stats.owned || feed->reopen)
            partitions_close(feed);
        feed->beat_at = feed->restart ? 0 : feed->beat_at;
        feed->restart = false;
    }
    if (timer_now() < feed->retry_at) {
        timer_by(feed->timer, feed->retry_at);
        return;
    }
    if (feed->stats.owned && !feed->restart)
        partitions_advance(feed);
    if (feed->stats.owned && !feed->restart && feed->client) {
        fetch_advance(feed);
        write_advance(feed);
        retention_advance(feed);
    }
    if (!feed->beating && timer_now() >= feed->beat_at)
        beat(feed);
    if (!feed->beating)
        timer_by(feed->timer, feed->beat_at);
}

static void advance(void *data)
{
    struct feed *feed = data;
    if (feed->consumer->phase == CONSUMER_STOPPING)
        leave(feed);
    else if (feed->consumer->phase != CONSUMER_IDLE)
        work(feed);
    consumer_review(feed->consumer);
}

void feed_init(struct feed *feed, struct consumer *consumer,
               const struct surroundings *surroundings, const struct feed_settings *settings)
{
    struct outage outage = {.log = surroundings->log, .subject = settings->name};
    *feed = (struct feed){.consumer = consumer,
                          .surroundings = surroundings,
                          .settings = settings,
                          .target.settings = settings,
                          .stats.lag = -1,
                          .timer = timer_new(surroundings->loop, advance, feed),
                          .outage = outage,
                          .topics = outage};
    feed->writer_count = settings->kind == FEED_INBOX ? FEED_MOST_WRITERS : 1;
    feed->batch_records = BATCH_RECORDS / feed->writer_count;
    feed->batch_bytes = BATCH_BYTES / feed->writer_count;
    for (size_t i = 0; i < feed->writer_count; i++)
        feed->writers[i].feed = feed;
    feed_placeholders(&feed->target.sql, settings);
}

void feed_free(struct feed *feed)
{
    partitions_halt(feed);
    partitions_close(feed);
    for (size_t i = 0; i < feed->writer_count; i++)
        free(feed->writers[i].held);
    pairs_free(&feed->target.sql);
    list_free(&feed->target.tried);
    timer_free(feed->timer);
}
