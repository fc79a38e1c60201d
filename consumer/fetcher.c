#include "consumer/fetcher.h"

/* A write that is being sent waits for no more than this. */
#define RECORDS_IN_TURN 512
#define INTRODUCTION_MS 1000
#define INTERCEPTOR "pgcrier-fetcher"

struct fetch {
    struct partition *partition;
    rd_kafka_topic_t *topic;
    bool running;
    uint64_t epoch;     /* The partition's, when the fetch started. */
    bool touched;       /* It has given a record in this round. */
    uint64_t deferrals; /* The client's, when the fetch started. */
};

struct fetcher {
    struct kafka_client *client;
    struct kafka_inflow *inflow;
    struct partitions *partitions;
    const struct target *target;
    struct fetch *fetches; /* By the partition's index. */
    size_t count;
    size_t last_found;
    size_t introduced; /* How many of the fetches may start. */
    bool introducing;
    bool pressed;
    bool after_marker; /* The record that is being taken is known to follow a marker. */
};

struct fetcher *fetcher_new(struct kafka_client *client, struct kafka_inflow *inflow, size_t budget,
                            struct partitions *partitions, const struct target *target)
{
    struct fetcher fetcher = {client, inflow, partitions, target};
    kafka_inflow_bound(inflow, kafka_client_records(client), budget);
    return memory_copy(&fetcher, sizeof fetcher);
}

static void stop_fetch(struct fetch *fetch)
{
    if (fetch->running)
        rd_kafka_consume_stop(fetch->topic, partition_number(fetch->partition));
    fetch->running = fetch->touched = false;
}

static void open_topic(struct fetcher *fetcher, struct fetch *fetch)
{
    if (!fetch->topic)
        fetch->topic = rd_kafka_topic_new(kafka_client_handle(fetcher->client),
                                          partition_topic(fetch->partition), NULL);
}

static void start_fetch(struct fetcher *fetcher, struct fetch *fetch, uint64_t now)
{
    int64_t offset = partition_fetched(fetch->partition);
    fetch->epoch = partition_epoch(fetch->partition);
    fetch->deferrals = kafka_inflow_deferrals(fetcher->inflow);
    open_topic(fetcher, fetch);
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

/* librdkafka hands over no transaction markers, but its position counts them. */
static int64_t position_of(const struct fetcher *fetcher, const struct fetch *fetch)
{
    rd_kafka_topic_partition_list_t *one = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(one, partition_topic(fetch->partition),
                                      partition_number(fetch->partition));
    rd_kafka_position(kafka_client_handle(fetcher->client), one);
    int64_t position = one->elems->offset;
    rd_kafka_topic_partition_list_destroy(one);
    return position;
}

/* librdkafka calls this while we take a record, before it moves its position past that. So only
 * here can a marker be told from a record that compaction has removed. */
static rd_kafka_resp_err_t on_consume(rd_kafka_t *handle, rd_kafka_message_t *message, void *data)
{
    (void)handle;
    struct fetcher *fetcher = *(struct fetcher **)data;
    const struct fetch *fetch = find(fetcher, message);
    fetcher->after_marker = fetch && message->offset == partition_fetched(fetch->partition) + 1 &&
                            partition_is_overdue(fetch->partition) &&
                            position_of(fetcher, fetch) == message->offset;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *handle, const rd_kafka_conf_t *conf, void *data,
                                  char *reason, size_t reason_size)
{
    (void)conf, (void)reason, (void)reason_size;
    return rd_kafka_interceptor_add_on_consume(handle, INTERCEPTOR, on_consume, data);
}

void fetcher_configure(struct fetcher **fetcher, rd_kafka_conf_t *conf)
{
    rd_kafka_conf_interceptor_add_on_new(conf, INTERCEPTOR, on_new, fetcher);
}

/* The offset before a position or an end is a marker's if it gave no record, since compaction never
 * removes the last record of a log. */
static void reach(struct fetch *fetch, int64_t offset, bool is_end, uint64_t now)
{
    if (partition_approach(fetch->partition, offset, true, now))
        partition_reach(fetch->partition, offset, is_end, now);
    else
        stop_fetch(fetch);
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
    if (fetch->deferrals != kafka_inflow_deferrals(fetcher->inflow))
        start_fetch(fetcher, fetch, now);
    else
        partition_fault(partition, FETCH_BAD_BATCH, message->offset,
                        "its batch is damaged, or expands to more than the limit: 32 MiB, or twice "
                        "max_size if that is more",
                        now);
}

static void take(struct fetcher *fetcher, const rd_kafka_message_t *message, uint64_t now)
{
    struct fetch *fetch = find(fetcher, message);
    if (!fetch || !fetch->running)
        return;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        reach(fetch, message->offset, true, now);
    } else if (message->err) {
        take_error(fetcher, fetch, message, now);
    } else if (message->offset < partition_fetched(fetch->partition)) {
        stop_fetch(fetch);
        partition_halt(fetch->partition, "librdkafka has gone back in the log");
    } else if (partition_approach(fetch->partition, message->offset, fetcher->after_marker, now)) {
        partition_hold(fetch->partition, target_receive(fetcher->target, message));
        fetch->touched = true;
    } else {
        stop_fetch(fetch);
    }
}

/* librdkafka reports the end only after one more fetch has waited in vain, so that is told from the
 * last response. */
static void pass_markers(struct fetcher *fetcher, uint64_t now)
{
    for (struct fetch *fetch = fetcher->fetches; fetch < fetcher->fetches + fetcher->count;
         fetch++) {
        if (!fetch->touched)
            continue;
        int64_t position = position_of(fetcher, fetch);
        int64_t end = fetcher_end(fetcher, (size_t)(fetch - fetcher->fetches));
        reach(fetch, position, end >= 0 && position >= end, now);
        fetch->touched = false;
    }
}

static bool is_full(const struct fetcher *fetcher)
{
    const struct holding_sums *held = &fetcher->partitions->context.held;
    return held->records >= FETCHER_MOST_RECORDS || held->bytes >= FETCHER_MOST_BYTES;
}

static void introduce_blocking(rd_kafka_t *handle, void *data)
{
    (void)data;
    const struct rd_kafka_metadata *answer;
    if (!rd_kafka_metadata(handle, 0, NULL, &answer, INTRODUCTION_MS))
        rd_kafka_metadata_destroy(answer);
}

static void on_introduced(void *data, bool wanted)
{
    struct fetcher *fetcher = data;
    if (!wanted)
        return;
    fetcher->introducing = false;
    fetcher->introduced = fetcher->count;
    kafka_client_wake(fetcher->client);
}

/* A fetch that starts before librdkafka knows the partition's leader waits half a second. */
static void introduce(struct fetcher *fetcher)
{
    for (size_t i = fetcher->introduced; i < fetcher->count; i++)
        open_topic(fetcher, &fetcher->fetches[i]);
    fetcher->introducing = true;
    kafka_client_call(fetcher->client, introduce_blocking, on_introduced, fetcher);
}

static void follow_partitions(struct fetcher *fetcher, uint64_t now)
{
    while (fetcher->count < fetcher->partitions->count) {
        struct fetch fetch = {fetcher->partitions->items[fetcher->count]};
        *APPEND(fetcher->fetches, fetcher->count) = fetch;
    }
    if (fetcher->introduced < fetcher->count && !fetcher->introducing)
        introduce(fetcher);
    for (struct fetch *fetch = fetcher->fetches; fetch < fetcher->fetches + fetcher->introduced;
         fetch++) {
        bool wanted = partition_is_reading(fetch->partition);
        if (!wanted || fetch->epoch != partition_epoch(fetch->partition))
            stop_fetch(fetch);
        if (wanted && !fetch->running && !is_full(fetcher))
            start_fetch(fetcher, fetch, now);
    }
}

bool fetcher_advance(struct fetcher *fetcher, uint64_t now)
{
    follow_partitions(fetcher, now);
    size_t count = 0;
    for (rd_kafka_message_t *message; count < RECORDS_IN_TURN && !is_full(fetcher) &&
                                      (message = kafka_inflow_take(fetcher->inflow, 0));
         count++) {
        take(fetcher, message, now);
        rd_kafka_message_destroy(message);
    }
    pass_markers(fetcher, now);
    fetcher->pressed = fetcher->pressed || is_full(fetcher);
    if (count == RECORDS_IN_TURN)
        kafka_client_wake(fetcher->client);
    return count == RECORDS_IN_TURN;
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
    kafka_inflow_bound(fetcher->inflow, NULL, 0);
    free(fetcher->fetches);
    free(fetcher);
}
