/* A feed's database side: fetched records are held, and written in batches with their offsets. */
#include "consumer/feed.h"

#include "runtime/codec.h"
#include "runtime/kafka/probe.h"
#include "schema/sql.h"

#define BATCH_RECORDS 4096
#define BATCH_BYTES (4 << 20)
#define CAREFUL_MS 60000
#define PURGE_EVERY_MS 10000

static void release(struct feed *feed, struct arrival *arrival)
{
    feed->held_bytes -= arrival->value.size;
    buffer_free(&arrival->expanded);
    rd_kafka_message_destroy(arrival->message);
}

void write_drop(struct feed *feed, const struct partition *partition)
{
    size_t kept = 0;
    for (size_t i = 0; i < feed->held_count; i++) {
        if (feed->held[i].partition == partition)
            release(feed, &feed->held[i]);
        else
            feed->held[kept++] = feed->held[i];
    }
    feed->held_count = kept;
}

static void hold(struct feed *feed, rd_kafka_message_t *message, struct partition *partition)
{
    struct arrival *arrival = &feed->held[feed->held_count++];
    *arrival = (struct arrival){
        .message = message, .partition = partition, .value = {message->payload, message->len}};
    struct slice encoding =
        message->err ? (struct slice){0} : kafka_message_header(message, "content-encoding");
    if (arrival->value.data && codec_is_known(encoding)) {
        arrival->unreadable =
            !codec_expand(encoding, arrival->value, feed->settings->max_size, &arrival->expanded);
        if (!arrival->unreadable) {
            arrival->expanded.data =
                memory_resize(arrival->expanded.data, arrival->expanded.size, 1);
            arrival->value = (struct slice){arrival->expanded.data, arrival->expanded.size};
        } else {
            buffer_free(&arrival->expanded);
        }
    }
    feed->held_bytes += arrival->value.size;
}

/* It fetches the next batch while the last is being written. */
static void fetch(struct feed *feed)
{
    if (!feed->held)
        feed->held = memory_zeroed(2 * (size_t)BATCH_RECORDS, sizeof *feed->held);
    rd_kafka_message_t *message;
    size_t count = feed->held_count;
    size_t bytes = feed->held_bytes;
    while (feed->held_count < 2 * (size_t)BATCH_RECORDS &&
           feed->held_bytes < 2 * (size_t)BATCH_BYTES &&
           (message = rd_kafka_consume_queue(feed->queue, 0))) {
        struct partition *partition = partitions_find(feed, message);
        bool end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (partition && partition->running)
            partition->at_end = end;
        if (partition && partition->running && !end) {
            hold(feed, message, partition);
            continue;
        }
        if (partition && partition->running && !feed->held_count)
            partitions_recover(feed, partition);
        rd_kafka_message_destroy(message);
    }
    if (feed->held_count > count + BATCH_RECORDS / 8 || feed->held_bytes > bytes + BATCH_BYTES / 8)
        partitions_nudge(feed);
}

static void reject(struct feed *feed, size_t count, const struct error *error)
{
    struct arrival *first = feed->held;
    bool was_careful = feed->target.careful;
    feed->target.careful = true;
    feed->careful_until = timer_now() + CAREFUL_MS;
    list_free(&feed->target.shapes);
    if (was_careful && count == 1)
        partitions_stop(feed, first->partition, first->message->offset, error->message);
    else if (was_careful)
        feed->most = count / 2;
}

static void on_written(struct pg_request *request)
{
    struct feed *feed = request->data;
    const struct error *error = &request->error;
    size_t count = feed->writing;
    feed->writing = 0;
    feed_poke(feed);
    struct list tried = feed->target.tried;
    feed->target.tried = (struct list){0};
    if (error->class == ERROR_NONE) {
        for (size_t i = 0; i < count; i++) {
            feed->held[i].partition->next = feed->held[i].message->offset + 1;
            partitions_recover(feed, feed->held[i].partition);
            release(feed, &feed->held[i]);
        }
        memmove(feed->held, feed->held + count, (feed->held_count -= count) * sizeof *feed->held);
        for (size_t i = 0; i < tried.count; i++)
            list_add(&feed->target.shapes, tried.items[i]);
        feed->stats.consumed += count;
        feed->most = 2 * feed->most < BATCH_RECORDS ? 2 * feed->most : 0;
        feed->target.careful = feed->most != 0 || timer_now() < feed->careful_until;
        feed->failures = 0;
        outage_end(&feed->outage);
    } else if (error->class == ERROR_ROW || error_is(error, "CR003") || error_is(error, "42601") ||
               error_is(error, "42701")) {
        reject(feed, count, error);
    } else {
        feed_failed(feed, error);
    }
    list_free(&tried);
}

static void add_offsets(const struct feed *feed, struct pg_request *request, size_t count)
{
    struct pg_array columns[] = {
        {.type = PG_TEXT}, {.type = PG_INT8}, {.type = PG_INT8}, {.type = PG_INT8}};
    for (size_t i = 0; i < count; i++)
        feed->held[i].partition->last_written = &feed->held[i];
    for (size_t i = 0; i < count; i++) {
        const struct partition *partition = feed->held[i].partition;
        if (partition->last_written != &feed->held[i])
            continue;
        pg_array_add(&columns[0], slice_of(partition->topic));
        pg_array_add_integer(&columns[1], partition->number);
        pg_array_add_integer(&columns[2], partition->next);
        pg_array_add_integer(&columns[3], feed->held[i].message->offset + 1);
    }
    target_add(&feed->target, request, sql_feed_advance);
    pg_bind_text(request, feed->settings->source);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        pg_bind_array(request, &columns[i]);
}

static size_t choose(const struct feed *feed)
{
    size_t most = feed->most ? feed->most : BATCH_RECORDS;
    size_t count = 0;
    for (size_t bytes = 0; count < feed->held_count && count < most && bytes < BATCH_BYTES &&
                           !feed->held[count].message->err;
         count++)
        bytes += feed->held[count].value.size;
    return count;
}

static void write_batch(struct feed *feed)
{
    struct arrival *first = feed->held;
    struct pg_request *request = pg_request_new(on_written, feed);
    struct error error;
    size_t count = choose(feed);
    if (count)
        count = (feed->settings->kind == FEED_INBOX ? inbox_write : mirror_write)(
            &feed->target, first, count, request, &error);
    else
        error_set(&error, ERROR_ROW, "%s", rd_kafka_message_errstr(first->message));
    if (count == 0) {
        pg_request_free(request);
        partitions_stop(feed, first->partition,
                        first->message->err ? first->partition->next : first->message->offset,
                        error.message);
        feed_poke(feed);
        return;
    }
    add_offsets(feed, request, count);
    feed->writing = count;
    pg_pool_send(feed->surroundings->pool, request);
}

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

static void purge(struct feed *feed)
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

void write_advance(struct feed *feed)
{
    if (!feed->client)
        return;
    if (!feed->writing) {
        fetch(feed);
        if (feed->held_count)
            write_batch(feed);
    }
    fetch(feed);
    purge(feed);
}
