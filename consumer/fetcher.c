#include "consumer/fetcher.h"

#define FIRST_WITH_QUEUE_BACKOFF 0x020200ff
#define NUDGE_TIMEOUT_MS 1000
/* A batch also fails if others have used up the response's allowance, and then works next time. */
#define BATCH_TRIES 3
#define LARGE_ENVELOPE 8192

struct fetch {
    struct partition *partition;
    rd_kafka_topic_t *topic;
    bool running;
    uint64_t epoch; /* The partition's, when the fetch started. */
    bool touched;   /* It has given a record in this round. */
    int64_t failed_at;
    unsigned failures;
};

struct fetcher {
    struct kafka_client *client;
    struct partitions *partitions;
    struct fetch *fetches; /* By the partition's index. */
    size_t count;
    size_t last_found;
    size_t envelope; /* The size of the key and headers of recent records, on average. */
    bool nudging;
    bool pressed;
};

void fetcher_add_defaults(struct pairs *defaults)
{
    pairs_set(defaults, "queued.min.messages", "8000");
    pairs_set(defaults, "queued.max.messages.kbytes", "4096");
    /* So that a fetch brings records for every connection that writes. */
    pairs_set(defaults, "max.partition.fetch.bytes", "262144");
    if (rd_kafka_version() >= FIRST_WITH_QUEUE_BACKOFF)
        pairs_set(defaults, "fetch.queue.backoff.ms", "10");
}

struct fetcher *fetcher_new(struct kafka_client *client, struct partitions *partitions)
{
    struct fetcher fetcher = {.client = client, .partitions = partitions};
    return memory_copy(&fetcher, sizeof fetcher);
}

static void stop_fetch(struct fetch *fetch)
{
    if (fetch->running)
        rd_kafka_consume_stop(fetch->topic, partition_number(fetch->partition));
    fetch->running = fetch->touched = false;
}

static void start_fetch(struct fetcher *fetcher, struct fetch *fetch, uint64_t now)
{
    int64_t offset = partition_fetched(fetch->partition);
    fetch->epoch = partition_epoch(fetch->partition);
    if (!fetch->topic)
        fetch->topic = rd_kafka_topic_new(kafka_client_handle(fetcher->client),
                                          partition_topic(fetch->partition), NULL);
    fetch->running = fetch->topic &&
                     !rd_kafka_consume_start_queue(fetch->topic, partition_number(fetch->partition),
                                                   offset < 0 ? RD_KAFKA_OFFSET_BEGINNING : offset,
                                                   kafka_client_records(fetcher->client));
    if (!fetch->running)
        partition_fault(fetch->partition, FETCH_REFUSED, offset,
                        rd_kafka_err2str(rd_kafka_last_error()), now);
}

static struct fetch *find(struct fetcher *fetcher, const rd_kafka_message_t *message)
{
    for (size_t i = 0; i < fetcher->count; i++) {
        size_t index = (fetcher->last_found + i) % fetcher->count;
        struct fetch *fetch = &fetcher->fetches[index];
        if (fetch->topic == message->rkt &&
            partition_number(fetch->partition) == message->partition) {
            fetcher->last_found = index;
            return fetch;
        }
    }
    return NULL;
}

static void take_error(struct fetcher *fetcher, struct fetch *fetch,
                       const rd_kafka_message_t *message, uint64_t now)
{
    struct partition *partition = fetch->partition;
    stop_fetch(fetch);
    if (message->err != RD_KAFKA_RESP_ERR__BAD_COMPRESSION) {
        partition_fault(partition,
                        fetch_is_out_of_range(message->err) ? FETCH_OUT_OF_RANGE
                        : fetch_is_bad_batch(message->err)  ? FETCH_BAD_BATCH
                                                            : FETCH_REFUSED,
                        message->offset, rd_kafka_message_errstr(message), now);
        return;
    }
    fetch->failures = fetch->failed_at == message->offset ? fetch->failures + 1 : 1;
    fetch->failed_at = message->offset;
    if (fetch->failures < BATCH_TRIES)
        start_fetch(fetcher, fetch, now);
    else
        partition_fault(partition, FETCH_BAD_BATCH, message->offset,
                        "its batch is damaged, or expands to more than the limit: 32 MiB, or twice "
                        "max_size if that is more",
                        now);
}

/* Takes the message. */
static void take(struct fetcher *fetcher, rd_kafka_message_t *message, uint64_t now)
{
    struct fetch *fetch = find(fetcher, message);
    if (!fetch || !fetch->running) {
        rd_kafka_message_destroy(message);
        return;
    }
    if (!message->err && message->offset >= partition_fetched(fetch->partition)) {
        struct arrival *arrival = arrival_new(message, fetcher->partitions->settings->max_size);
        fetcher->envelope = (15 * fetcher->envelope + arrival->envelope) / 16;
        partition_hold(fetch->partition, arrival);
        fetch->touched = true;
        return;
    }
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        partition_reach(fetch->partition, message->offset, true, now);
    } else if (message->err) {
        take_error(fetcher, fetch, message, now);
    } else {
        stop_fetch(fetch);
        partition_halt(fetch->partition, "librdkafka has gone back in the log");
    }
    rd_kafka_message_destroy(message);
}

/* librdkafka hands over no transaction markers, but its position counts them. */
static void pass_markers(struct fetcher *fetcher, uint64_t now)
{
    for (struct fetch *fetch = fetcher->fetches; fetch < fetcher->fetches + fetcher->count;
         fetch++) {
        if (!fetch->touched)
            continue;
        rd_kafka_topic_partition_list_t *one = rd_kafka_topic_partition_list_new(1);
        rd_kafka_topic_partition_list_add(one, partition_topic(fetch->partition),
                                          partition_number(fetch->partition));
        rd_kafka_position(kafka_client_handle(fetcher->client), one);
        partition_reach(fetch->partition, one->elems->offset, false, now);
        rd_kafka_topic_partition_list_destroy(one);
        fetch->touched = false;
    }
}

struct nudge {
    struct fetcher *fetcher;
    rd_kafka_topic_partition_list_t *partitions;
};

static void nudge_blocking(rd_kafka_t *handle, void *data)
{
    rd_kafka_offsets_for_times(handle, ((struct nudge *)data)->partitions, NUDGE_TIMEOUT_MS);
}

static void on_nudged(void *data, bool wanted)
{
    struct nudge *nudge = data;
    if (wanted)
        nudge->fetcher->nudging = false;
    rd_kafka_topic_partition_list_destroy(nudge->partitions);
    free(nudge);
}

/* Before 2.2, librdkafka sleeps for a second once its queue is full, unless a question wakes it. */
static void nudge(struct fetcher *fetcher)
{
    if (fetcher->nudging || rd_kafka_version() >= FIRST_WITH_QUEUE_BACKOFF)
        return;
    struct nudge nudge = {fetcher, rd_kafka_topic_partition_list_new((int)fetcher->count)};
    for (const struct fetch *f = fetcher->fetches; f < fetcher->fetches + fetcher->count; f++)
        rd_kafka_topic_partition_list_add(nudge.partitions, partition_topic(f->partition),
                                          partition_number(f->partition))
            ->offset = RD_KAFKA_OFFSET_END;
    fetcher->nudging = true;
    kafka_client_call(fetcher->client, nudge_blocking, on_nudged,
                      memory_copy(&nudge, sizeof nudge));
}

static bool is_full(const struct fetcher *fetcher)
{
    const struct holding_sums *held = &fetcher->partitions->context.held;
    return held->records >= FETCHER_MOST_RECORDS || held->bytes >= FETCHER_MOST_BYTES;
}

/* librdkafka limits its queue by the size of values alone. While records have large keys or headers
 * it must not fetch ahead, so what it has is thrown away, and fetched again when there is room. */
static void stop_fetching_ahead(struct fetcher *fetcher)
{
    for (size_t i = 0; i < fetcher->count; i++)
        stop_fetch(&fetcher->fetches[i]);
    for (rd_kafka_message_t *message;
         (message = rd_kafka_consume_queue(kafka_client_records(fetcher->client), 0));)
        rd_kafka_message_destroy(message);
}

static void follow_partitions(struct fetcher *fetcher, uint64_t now)
{
    while (fetcher->count < fetcher->partitions->count) {
        struct fetch fetch = {fetcher->partitions->items[fetcher->count], .failed_at = -1};
        *APPEND(fetcher->fetches, fetcher->count) = fetch;
    }
    for (struct fetch *fetch = fetcher->fetches; fetch < fetcher->fetches + fetcher->count;
         fetch++) {
        bool wanted = partition_is_reading(fetch->partition);
        if (!wanted || fetch->epoch != partition_epoch(fetch->partition))
            stop_fetch(fetch);
        if (wanted && !fetch->running && !is_full(fetcher))
            start_fetch(fetcher, fetch, now);
    }
}

void fetcher_advance(struct fetcher *fetcher, uint64_t now)
{
    follow_partitions(fetcher, now);
    size_t count = 0;
    size_t bytes = 0;
    for (rd_kafka_message_t *message;
         !is_full(fetcher) &&
         (message = rd_kafka_consume_queue(kafka_client_records(fetcher->client), 0));
         count++) {
        bytes += message->len;
        take(fetcher, message, now);
    }
    pass_markers(fetcher, now);
    fetcher->pressed = fetcher->pressed || is_full(fetcher);
    if (is_full(fetcher) && count && fetcher->envelope > LARGE_ENVELOPE)
        stop_fetching_ahead(fetcher);
    else if (count > FETCHER_MOST_RECORDS / 32 || bytes > FETCHER_MOST_BYTES / 32)
        nudge(fetcher);
}

bool fetcher_take_pressure(struct fetcher *fetcher)
{
    bool pressed = fetcher->pressed;
    fetcher->pressed = false;
    return pressed;
}

int64_t fetcher_end(const struct fetcher *fetcher, size_t index)
{
    const struct partition *partition = fetcher->partitions->items[index];
    int64_t start;
    int64_t end;
    return rd_kafka_get_watermark_offsets(kafka_client_handle(fetcher->client),
                                          partition_topic(partition), partition_number(partition),
                                          &start, &end)
               ? -1
               : end;
}

void fetcher_free(struct fetcher *fetcher)
{
    for (struct fetch *fetch = fetcher->fetches; fetch < fetcher->fetches + fetcher->count;
         fetch++) {
        stop_fetch(fetch);
        if (fetch->topic)
            rd_kafka_topic_destroy(fetch->topic);
    }
    free(fetcher->fetches);
    free(fetcher);
}
