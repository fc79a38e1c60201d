/* A feed's Kafka side. It reads every partition itself and joins no consumer group: the lease says
 * who consumes, and the offsets are in the database. */
#include "consumer/feed.h"

#include "runtime/kafka/describe.h"
#include "runtime/pg/result.h"

#include <inttypes.h>

#define DESCRIBE_MS 30000
#define DESCRIBE_AGAIN_MS 1000
#define STOPPED_MS 5000
#define FIRST_WITH_QUEUE_BACKOFF 0x020200ff

struct round {
    struct feed *feed;
    const struct list *names;
    struct kafka_description *topics;
};

static void describe_blocking(rd_kafka_t *handle, void *data)
{
    struct round *round = data;
    for (size_t i = 0; i < round->names->count; i++) {
        round->topics[i].name = round->names->items[i];
        kafka_describe_topic(handle, &round->topics[i]);
        if (round->topics[i].error.class == ERROR_CONNECTION)
            return;
    }
}

static void add_partitions(struct feed *feed, const struct kafka_description *topic)
{
    int32_t known = 0;
    for (size_t i = 0; i < feed->partition_count; i++)
        known += feed->partitions[i]->topic == topic->name;
    for (; known < topic->partitions; known++) {
        struct partition partition = {
            .writer = &feed->writers[feed->partition_count % feed->writer_count],
            .topic = topic->name,
            .number = known,
            .next = -1,
            .handle = rd_kafka_topic_new(kafka_client_handle(feed->client), topic->name, NULL)};
        if (!partition.handle)
            return;
        *APPEND(feed->partitions, feed->partition_count) =
            memory_copy(&partition, sizeof partition);
        feed->beat_at = 0;
    }
}

static void take_round(struct feed *feed, const struct round *round)
{
    const struct error *trouble = NULL;
    for (size_t i = 0; i < round->names->count; i++) {
        add_partitions(feed, &round->topics[i]);
        if (!trouble && !round->topics[i].partitions)
            trouble = &round->topics[i].error;
    }
    feed->describing = false;
    feed->described = !trouble;
    feed->describe_at = timer_now() + (trouble ? DESCRIBE_AGAIN_MS : DESCRIBE_MS);
    if (trouble && trouble->class == ERROR_CONNECTION) {
        outage_begin(feed->surroundings->brokers,
                     feed->complaint.class ? &feed->complaint : trouble);
    } else {
        feed->complaint.class = ERROR_NONE;
        outage_end(feed->surroundings->brokers);
        if (trouble)
            outage_begin(&feed->topics, trouble);
        else
            outage_end(&feed->topics);
    }
    feed_poke(feed);
}

static void on_described(void *data, bool wanted)
{
    struct round *round = data;
    if (wanted)
        take_round(round->feed, round);
    free(round->topics);
    free(round);
}

static void on_troubled(rd_kafka_resp_err_t code, const struct error *error, void *data)
{
    struct feed *feed = data;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        feed->complaint = *error;
    if (feed->described)
        feed->describe_at = 0;
    /* The next handle reads the secrets again. */
    if ((code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__FATAL) &&
        !feed->reopen) {
        outage_begin(feed->surroundings->brokers, error);
        feed->reopen = true;
        feed_failed(feed, error);
    }
}

static bool open_client(struct feed *feed)
{
    static const struct kafka_events EVENTS = {.troubled = on_troubled, .served = feed_poke};
    static const char *const DEFAULTS[][2] = {
        {"enable.auto.commit", "false"},
        {"enable.partition.eof", "true"},
        {"auto.offset.reset", "error"}, /* records that retention has removed must not be skipped in
                                           silence */
        {"queued.min.messages", "8000"},
        {"queued.max.messages.kbytes", "4096"},
        {"fetch.error.backoff.ms", "100"},
        {"max.partition.fetch.bytes", "262144"}, /* so that a fetch feeds every writer */
    };
    struct pairs defaults = {0};
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++)
        pairs_set(&defaults, DEFAULTS[i][0], DEFAULTS[i][1]);
    char most[24];
    snprintf(most, sizeof most, "%zu", kafka_settings_max_record(feed->surroundings->kafka));
    pairs_set(&defaults, "fetch.max.bytes", most);
    if (rd_kafka_version() >= FIRST_WITH_QUEUE_BACKOFF)
        pairs_set(&defaults, "fetch.queue.backoff.ms", "10");
    struct error error;
    const struct surroundings *surroundings = feed->surroundings;
    feed->client = kafka_client_open(surroundings->loop, RD_KAFKA_CONSUMER, surroundings->kafka,
                                     &defaults, surroundings->log, &EVENTS, feed, &error);
    pairs_free(&defaults);
    if (!feed->client) {
        outage_begin(surroundings->brokers, &error);
        feed_failed(feed, &(struct error){.class = ERROR_CONNECTION});
        feed_poke(feed);
        return false;
    }
    feed->queue = kafka_client_records(feed->client);
    feed->describe_at = 0;
    return true;
}

void partitions_advance(struct feed *feed)
{
    if ((!feed->client && !open_client(feed)) || feed->describing)
        return;
    if (timer_now() < feed->describe_at) {
        timer_by(feed->timer, feed->describe_at);
        return;
    }
    const struct list *names = &feed->settings->topics;
    struct round round = {feed, names, memory_zeroed(names->count, sizeof *round.topics)};
    feed->describing = true;
    kafka_client_call(feed->client, describe_blocking, on_described,
                      memory_copy(&round, sizeof round));
}

struct nudge {
    struct feed *feed;
    rd_kafka_topic_partition_list_t *partitions;
};

static void nudge_blocking(rd_kafka_t *handle, void *data)
{
    rd_kafka_offsets_for_times(handle, ((struct nudge *)data)->partitions, DESCRIBE_AGAIN_MS);
}

static void on_nudged(void *data, bool wanted)
{
    struct nudge *nudge = data;
    if (wanted)
        nudge->feed->nudging = false;
    rd_kafka_topic_partition_list_destroy(nudge->partitions);
    free(nudge);
}

/* Before 2.2, librdkafka sleeps for a second once its queue is full, unless a question wakes it. */
void partitions_nudge(struct feed *feed)
{
    if (feed->nudging || rd_kafka_version() >= FIRST_WITH_QUEUE_BACKOFF)
        return;
    struct nudge nudge = {feed, rd_kafka_topic_partition_list_new((int)feed->partition_count)};
    for (size_t i = 0; i < feed->partition_count; i++)
        rd_kafka_topic_partition_list_add(nudge.partitions, feed->partitions[i]->topic,
                                          feed->partitions[i]->number)
            ->offset = RD_KAFKA_OFFSET_END;
    feed->nudging = true;
    kafka_client_call(feed->client, nudge_blocking, on_nudged, memory_copy(&nudge, sizeof nudge));
}

void partitions_start(struct feed *feed, const PGresult *offsets)
{
    for (size_t i = 0; i < feed->partition_count; i++) {
        struct partition *partition = feed->partitions[i];
        if (partition->running || timer_now() < partition->retry_at)
            continue;
        partition->next = -1;
        for (int row = 0; row < PQntuples(offsets); row++)
            if (pg_integer(offsets, row, "partition") == partition->number &&
                strcmp(pg_text(offsets, row, "topic"), partition->topic) == 0)
                partition->next = pg_integer(offsets, row, "next_offset");
        partition->at_end = false;
        partition->running = rd_kafka_consume_start_queue(
                                 partition->handle, partition->number,
                                 partition->next < 0 ? RD_KAFKA_OFFSET_BEGINNING : partition->next,
                                 feed->queue) == 0;
    }
}

static void halt(struct feed *feed, struct partition *partition)
{
    if (partition->running)
        rd_kafka_consume_stop(partition->handle, partition->number);
    partition->running = false;
    feed->offsets_stale = true;
    fetch_drop(partition);
}

void partitions_stop(struct feed *feed, struct partition *partition, int64_t offset,
                     const char *trouble)
{
    char *full = memory_format("partition %d of topic %s is stopped at offset %" PRId64 ": %s",
                               partition->number, partition->topic, offset, trouble);
    if (!partition->trouble || strcmp(partition->trouble, full) != 0) {
        log_write(feed->surroundings->log, LOG_LEVEL_ERROR, feed->settings->name,
                  "%s; hint: mend the cause, or skip it by setting next_offset in %s", full,
                  feed->settings->offsets.display);
        feed->beat_at = 0;
    }
    free(partition->trouble);
    partition->trouble = full;
    partition->retry_at = timer_now() + STOPPED_MS;
    halt(feed, partition);
}

void partitions_recover(struct feed *feed, struct partition *partition)
{
    if (!partition->trouble)
        return;
    log_write(feed->surroundings->log, LOG_LEVEL_INFO, feed->settings->name,
              "partition %d of topic %s goes on", partition->number, partition->topic);
    free(partition->trouble);
    partition->trouble = NULL;
    feed->beat_at = 0;
}

void partitions_halt(struct feed *feed)
{
    for (size_t i = 0; i < feed->partition_count; i++)
        halt(feed, feed->partitions[i]);
    list_free(&feed->target.shapes);
}

void partitions_close(struct feed *feed)
{
    for (size_t i = 0; i < feed->partition_count; i++) {
        rd_kafka_topic_destroy(feed->partitions[i]->handle);
        free(feed->partitions[i]->trouble);
        free(feed->partitions[i]);
    }
    free(feed->partitions);
    if (feed->client)
        kafka_client_close(feed->client);
    feed->partitions = NULL;
    feed->partition_count = 0;
    feed->client = NULL;
    feed->describing = feed->described = feed->reopen = feed->nudging = false;
}

struct partition *partitions_find(const struct feed *feed, const rd_kafka_message_t *message)
{
    for (size_t i = 0; i < feed->partition_count; i++)
        if (feed->partitions[i]->number == message->partition &&
            feed->partitions[i]->handle == message->rkt)
            return feed->partitions[i];
    return NULL;
}

int64_t partitions_lag(const struct feed *feed)
{
    int64_t lag = 0;
    for (size_t i = 0; i < feed->partition_count; i++) {
        const struct partition *partition = feed->partitions[i];
        int64_t low;
        int64_t high;
        /* A transaction's own markers take offsets too, so the end is not told by numbers. */
        if (partition->running && partition->at_end)
            continue;
        if (rd_kafka_get_watermark_offsets(kafka_client_handle(feed->client), partition->topic,
                                           partition->number, &low, &high) ||
            high < 0)
            return -1;
        int64_t next = partition->next < 0 && low > 0 ? low
                       : partition->next < 0          ? 0
                                                      : partition->next;
        lag += high > next ? high - next : 0;
    }
    int64_t held = (int64_t)fetch_held(feed);
    lag = lag > held ? lag : held;
    return feed->described ? lag : -1;
}
