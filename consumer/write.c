/* A feed's database side: held records are written in batches, with their offsets. */
#include "consumer/feed.h"

#include "schema/sql.h"

#define CAREFUL_MS 60000

static void reject(struct writer *writer, size_t count, const struct error *error)
{
    struct feed *feed = writer->feed;
    struct arrival *first = writer->held;
    feed->careful_until = timer_now() + CAREFUL_MS;
    list_free(&feed->target.shapes);
    if (writer->careful && count == 1)
        partitions_stop(feed, first->partition, first->message->offset, error->message);
    else if (writer->careful)
        writer->most = count / 2;
}

static bool blames_a_record(const struct writer *writer, const struct error *error)
{
    /* The same messages in two partitions can make two writers wait for each other. */
    if (error_is(error, "40P01"))
        return !writer->careful;
    return error->class == ERROR_ROW || error_is(error, "CR003") || error_is(error, "42601") ||
           error_is(error, "42701");
}

static void accept_written(struct writer *writer, size_t count)
{
    struct feed *feed = writer->feed;
    for (size_t i = 0; i < count; i++) {
        writer->held[i].partition->next = writer->held[i].message->offset + 1;
        partitions_recover(feed, writer->held[i].partition);
    }
    fetch_release(writer, count);
    for (size_t i = 0; i < feed->target.tried.count; i++)
        list_add(&feed->target.shapes, feed->target.tried.items[i]);
    feed->stats.consumed += count;
    writer->most = 2 * writer->most < feed->batch_records ? 2 * writer->most : 0;
    if (!feed->restart) {
        feed->failures = 0;
        outage_end(&feed->outage);
    }
}

static void on_written(struct pg_request *request)
{
    struct writer *writer = request->data;
    struct feed *feed = writer->feed;
    size_t count = writer->writing;
    writer->writing = 0;
    feed->writes--;
    feed_poke(feed);
    if (request->error.class == ERROR_NONE)
        accept_written(writer, count);
    else if (blames_a_record(writer, &request->error))
        reject(writer, count, &request->error);
    else
        feed_failed(feed, &request->error);
    list_free(&feed->target.tried);
}

static void add_offsets(const struct writer *writer, struct pg_request *request, size_t count)
{
    struct pg_array columns[] = {
        {.type = PG_TEXT}, {.type = PG_INT8}, {.type = PG_INT8}, {.type = PG_INT8}};
    const struct arrival *end = writer->held + count;
    for (const struct arrival *arrival = writer->held; arrival < end; arrival++)
        arrival->partition->last_written = arrival;
    for (const struct arrival *arrival = writer->held; arrival < end; arrival++) {
        const struct partition *partition = arrival->partition;
        if (partition->last_written != arrival)
            continue;
        pg_array_add(&columns[0], slice_of(partition->topic));
        pg_array_add_integer(&columns[1], partition->number);
        pg_array_add_integer(&columns[2], partition->next);
        pg_array_add_integer(&columns[3], arrival->message->offset + 1);
    }
    target_add(&writer->feed->target, request, sql_feed_advance);
    pg_bind_text(request, writer->feed->settings->source);
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        pg_bind_array(request, &columns[i]);
}

static size_t choose(const struct writer *writer)
{
    size_t most = writer->most ? writer->most : writer->feed->batch_records;
    size_t count = 0;
    for (size_t bytes = 0; count < writer->held_count && count < most &&
                           bytes < writer->feed->batch_bytes && !writer->held[count].message->err;
         count++)
        bytes += writer->held[count].value.size;
    return count;
}

static void write_batch(struct writer *writer)
{
    struct feed *feed = writer->feed;
    struct arrival *first = writer->held;
    struct pg_request *request = pg_request_new(on_written, writer);
    struct error error;
    size_t count = choose(writer);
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
    add_offsets(writer, request, count);
    writer->writing = count;
    writer->careful = feed->target.careful;
    feed->writes++;
    pg_pool_send(feed->surroundings->pool, request);
}

void write_advance(struct feed *feed)
{
    for (size_t i = 0, first = feed->next_writer; i < feed->writer_count; i++) {
        size_t index = (first + i) % feed->writer_count;
        struct writer *writer = &feed->writers[index];
        /* Careful writes take turns. */
        feed->target.careful = writer->most || timer_now() < feed->careful_until;
        if (writer->writing || !writer->held_count || (feed->target.careful && feed->writes))
            continue;
        write_batch(writer);
        feed->next_writer = index + 1;
    }
}
