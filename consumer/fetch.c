/* Taking fetched records from librdkafka, and holding them for the writer of their partition. */
#include "consumer/feed.h"

#include "runtime/codec.h"
#include "runtime/kafka/probe.h"

/* One batch is fetched while the last is being written. */
#define BATCHES_HELD 2

static void release(struct writer *writer, struct arrival *arrival)
{
    writer->held_bytes -= arrival->value.size;
    buffer_free(&arrival->expanded);
    rd_kafka_message_destroy(arrival->message);
}

void fetch_drop(const struct partition *partition)
{
    struct writer *writer = partition->writer;
    size_t kept = 0;
    for (size_t i = 0; i < writer->held_count; i++) {
        if (writer->held[i].partition == partition)
            release(writer, &writer->held[i]);
        else
            writer->held[kept++] = writer->held[i];
    }
    writer->held_count = kept;
}

void fetch_release(struct writer *writer, size_t count)
{
    for (size_t i = 0; i < count; i++)
        release(writer, &writer->held[i]);
    writer->held_count -= count;
    memmove(writer->held, writer->held + count, writer->held_count * sizeof *writer->held);
}

static void expand(struct arrival *arrival, size_t max_size)
{
    struct slice encoding = kafka_message_header(arrival->message, "content-encoding");
    if (!codec_is_known(encoding))
        return;
    arrival->unreadable = !codec_expand(encoding, arrival->value, max_size, &arrival->expanded);
    if (arrival->unreadable) {
        buffer_free(&arrival->expanded);
        return;
    }
    arrival->expanded.data = memory_resize(arrival->expanded.data, arrival->expanded.size, 1);
    arrival->value = (struct slice){arrival->expanded.data, arrival->expanded.size};
}

static void hold(struct feed *feed, rd_kafka_message_t *message, struct partition *partition)
{
    struct writer *writer = partition->writer;
    if (!writer->held)
        writer->held = memory_zeroed(BATCHES_HELD * feed->batch_records, sizeof *writer->held);
    struct arrival *arrival = &writer->held[writer->held_count++];
    *arrival = (struct arrival){
        .message = message, .partition = partition, .value = {message->payload, message->len}};
    if (arrival->value.data && !message->err)
        expand(arrival, feed->settings->max_size);
    writer->held_bytes += arrival->value.size;
}

static bool has_room(const struct feed *feed)
{
    for (const struct writer *writer = feed->writers; writer < feed->writers + feed->writer_count;
         writer++)
        if (writer->held_count >= BATCHES_HELD * feed->batch_records ||
            writer->held_bytes >= BATCHES_HELD * feed->batch_bytes)
            return false;
    return true;
}

void fetch_advance(struct feed *feed)
{
    size_t count = 0;
    size_t bytes = 0;
    for (rd_kafka_message_t *message;
         has_room(feed) && (message = rd_kafka_consume_queue(feed->queue, 0)); count++) {
        struct partition *partition = partitions_find(feed, message);
        bool wanted = partition && partition->running;
        bytes += message->len;
        if (wanted)
            partition->at_end = message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
        if (wanted && !partition->at_end) {
            hold(feed, message, partition);
            continue;
        }
        if (wanted && !partition->writer->held_count)
            partitions_recover(feed, partition);
        rd_kafka_message_destroy(message);
    }
    if (count > feed->batch_records / 8 || bytes > feed->batch_bytes / 8)
        partitions_nudge(feed);
}

size_t fetch_held(const struct feed *feed)
{
    size_t count = 0;
    for (size_t i = 0; i < feed->writer_count; i++)
        count += feed->writers[i].held_count;
    return count;
}
