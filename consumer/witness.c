#include "consumer/witness.h"

#include "runtime/invariant.h"

/* A look needs one batch, so little is expanded beyond that. */
#define RESPONSE_BUDGET (1 << 20)

/* Each look has a queue of its own: once that has some records, librdkafka fetches no more for it.
 */
struct errand {
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *queue; /* NULL unless the look is open. */
    int64_t offset;
    uint64_t began;
    uint64_t deferrals; /* The client's, when it began. */
};

struct witness {
    uv_async_t wake;
    rd_kafka_t *handle;
    struct kafka_inflow *inflow;
    struct partitions *partitions;
    const struct target *target;
    struct timer *timer;
    struct errand *looks; /* By the partition's index. */
    size_t count;
};

static void on_wake(uv_async_t *wake)
{
    timer_by(((struct witness *)wake->data)->timer, 0);
}

/* On a thread of librdkafka's. */
static void on_queue_filled(rd_kafka_t *handle, void *wake)
{
    (void)handle;
    uv_async_send(wake);
}

void witness_configure(rd_kafka_conf_t *conf)
{
    static const char *const SETTINGS[][2] = {
        /* Starting puts an entry of librdkafka's own in the queue, which must not fill it. */
        {"queued.min.messages", "3"},    {"max.partition.fetch.bytes", "16384"},
        {"fetch.wait.max.ms", "1"},      {"fetch.min.bytes", "1"},
        {"fetch.queue.backoff.ms", "0"}, /* librdkafka before 2.2 refuses it, and needs none. */
    };
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++)
        rd_kafka_conf_set(conf, SETTINGS[i][0], SETTINGS[i][1], NULL, 0);
}

struct witness *witness_new(uv_loop_t *loop, rd_kafka_t *handle, struct kafka_inflow *inflow,
                            struct partitions *partitions, const struct target *target,
                            struct timer *timer)
{
    struct witness *witness = memory_zeroed(1, sizeof *witness);
    *witness = (struct witness){.handle = handle,
                                .inflow = inflow,
                                .partitions = partitions,
                                .target = target,
                                .timer = timer};
    kafka_inflow_bound(inflow, NULL, RESPONSE_BUDGET);
    int failure = uv_async_init(loop, &witness->wake, on_wake);
    INVARIANT(!failure);
    witness->wake.data = witness;
    return witness;
}

/* A look that cannot start stays open, and is noticed as one that takes too long. */
static void begin_look(struct witness *witness, struct errand *look,
                       const struct partition *partition)
{
    int64_t offset = look->offset;
    if (!look->topic)
        look->topic = rd_kafka_topic_new(witness->handle, partition_topic(partition), NULL);
    look->queue = rd_kafka_queue_new(witness->handle);
    look->deferrals = kafka_inflow_deferrals(witness->inflow);
    rd_kafka_queue_cb_event_enable(look->queue, on_queue_filled, &witness->wake);
    if (look->topic)
        rd_kafka_consume_start_queue(look->topic, partition_number(partition),
                                     offset < 0 ? RD_KAFKA_OFFSET_BEGINNING : offset, look->queue);
}

static void end_look(struct errand *look, const struct partition *partition)
{
    rd_kafka_queue_cb_event_enable(look->queue, NULL, NULL);
    if (look->topic)
        rd_kafka_consume_stop(look->topic, partition_number(partition));
    rd_kafka_queue_destroy(look->queue);
    look->queue = NULL;
}

/* False for an error that librdkafka goes on trying after. */
static bool read_sighting(const rd_kafka_message_t *message, struct sighting *sighting)
{
    *sighting = (struct sighting){SIGHTED_END, {message->offset}};
    if (!message->err)
        sighting->kind = SIGHTED_RECORD;
    else if (fetch_is_out_of_range(message->err))
        sighting->kind = SIGHTED_OUT_OF_RANGE;
    else if (fetch_is_bad_batch(message->err))
        sighting->kind = SIGHTED_UNREADABLE;
    else
        return message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    return true;
}

static void collect(struct witness *witness, struct errand *look, struct partition *partition,
                    uint64_t now)
{
    struct sighting sighting;
    rd_kafka_message_t *message;
    while ((message = rd_kafka_consume_queue(look->queue, 0)) && !read_sighting(message, &sighting))
        rd_kafka_message_destroy(message);
    if (!message)
        return;
    if (message->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION &&
        look->deferrals != kafka_inflow_deferrals(witness->inflow)) {
        rd_kafka_message_destroy(message);
        end_look(look, partition);
        begin_look(witness, look, partition);
        return;
    }
    struct marks marks = {0};
    if (!message->err) {
        struct arrival *arrival = target_receive(witness->target, message);
        sighting.at = arrival_anchor(arrival);
        if (partition_is_adopting(partition))
            target_observe(witness->target, arrival, &marks);
        arrival_free(arrival);
    }
    rd_kafka_message_destroy(message);
    end_look(look, partition);
    partition_sighted(partition, sighting, &marks, now);
}

void witness_advance(struct witness *witness, bool may_begin, uint64_t now)
{
    while (witness->count < witness->partitions->count)
        *APPEND(witness->looks, witness->count) = (struct errand){0};
    for (size_t i = 0; i < witness->count; i++) {
        struct partition *partition = witness->partitions->items[i];
        struct errand *look = &witness->looks[i];
        if (look->queue && partition_is_looking(partition))
            collect(witness, look, partition, now);
        else if (look->queue)
            end_look(look, partition);
        if (may_begin && partition_begin_look(partition, &look->offset)) {
            look->began = now;
            begin_look(witness, look, partition);
        }
    }
}

uint64_t witness_waiting_ms(const struct witness *witness, uint64_t now)
{
    uint64_t oldest = now;
    for (const struct errand *look = witness->looks; look < witness->looks + witness->count; look++)
        oldest = look->queue && look->began < oldest ? look->began : oldest;
    return now - oldest;
}

static void on_closed(uv_handle_t *wake)
{
    free(wake->data);
}

void witness_free(struct witness *witness)
{
    for (size_t i = 0; i < witness->count; i++) {
        if (witness->looks[i].queue)
            end_look(&witness->looks[i], witness->partitions->items[i]);
        if (witness->looks[i].topic)
            rd_kafka_topic_destroy(witness->looks[i].topic);
    }
    free(witness->looks);
    uv_close((uv_handle_t *)&witness->wake, on_closed);
}
