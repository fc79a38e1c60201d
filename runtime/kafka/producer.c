#include "runtime/kafka/producer.h"

#include "runtime/backoff.h"
#include "runtime/kafka/describe.h"
#include "runtime/kafka/topics.h"

/* After a fatal error, replies that are on their way still save their records from a resend. */
#define LAST_REPLIES_MS 1000
#define PURGE_AGAIN_MS 200
#define MAX_REOPEN_DELAY_MS 5000
#define KEYLESS_RUN 256

struct kafka_producer {
    uv_loop_t *loop;
    struct kafka_producer_options options;
    struct kafka_topics topics;
    struct kafka_client *client;
    bool broken; /* the handle is being given up */
    bool tls_failed;
    struct outage halts;
    size_t in_flight;
    uint64_t failures; /* handles given up since a record was last delivered */
    struct timer *timer;
};

static void resolve(struct record *record, enum record_outcome outcome, const char *reason)
{
    ((struct kafka_topic *)record->route)->unresolved--;
    record->sender->resolved(record, outcome, reason);
}

static void give_up(struct kafka_producer *producer, const char *cause)
{
    if (producer->broken || !producer->client)
        return;
    producer->broken = true;
    log_write(producer->options.brokers->log, LOG_LEVEL_DEBUG, "kafka",
              "giving the producer up: %s", cause);
    for (struct kafka_topic *topic = producer->topics.all; topic; topic = topic->hh.next)
        for (size_t i = 0; i < topic->queue_count; i++)
            for (struct record *record; (record = record_queue_take(&topic->queues[i].waiting));)
                resolve(record, RECORD_RETURNED, NULL);
    bool halted = rd_kafka_fatal_error(kafka_client_handle(producer->client), NULL, 0);
    timer_after(producer->timer, halted && producer->in_flight ? LAST_REPLIES_MS : 0);
}

static bool blames_a_record(rd_kafka_resp_err_t code)
{
#if RD_KAFKA_VERSION >= 0x020400ff
    if (code == RD_KAFKA_RESP_ERR__INVALID_DIFFERENT_RECORD)
        return true;
#endif
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_INVALID_MSG || code == RD_KAFKA_RESP_ERR_INVALID_MSG_SIZE ||
           code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
}

static bool blames_the_topic(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
           code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION ||
           code == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION ||
           code == RD_KAFKA_RESP_ERR_POLICY_VIOLATION || code == RD_KAFKA_RESP_ERR_UNKNOWN ||
           code == RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE;
}

static void fail(struct kafka_producer *producer, struct partition_queue *queue,
                 struct record *record, rd_kafka_resp_err_t code)
{
    struct kafka_topic *topic = record->route;
    bool at_fault = false;
    if (blames_a_record(code)) {
        if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE && !topic->config_known && !queue->single)
            topic->max_batch_bytes = queue->in_flight_bytes / 2;
        at_fault = partition_queue_refused(queue, record);
        producer->failures = 0;
    } else {
        partition_queue_returned(queue, record);
    }
    if (blames_the_topic(code) && topic->state != TOPIC_BLOCKED) {
        struct error error;
        kafka_describe_refusal(&error, topic->name, code);
        kafka_topics_block(&producer->topics, topic, &error);
        producer->failures = 0;
    }
    const char *reason =
        code ? rd_kafka_err2str(code) : "an acknowledgement came without an offset";
    give_up(producer, reason);
    resolve(record, at_fault ? RECORD_REFUSED : RECORD_RETURNED, reason);
}

static rd_kafka_resp_err_t produce(rd_kafka_t *handle, struct kafka_topic *topic, int32_t partition,
                                   struct record *record)
{
    if (!topic->handle)
        topic->handle = rd_kafka_topic_new(handle, topic->name, NULL);
    if (!topic->handle)
        return rd_kafka_last_error();
    rd_kafka_headers_t *headers = rd_kafka_headers_new(6);
    struct slice rest = record->headers;
    for (struct slice name, value; record_next_header(&rest, &name, &value);)
        rd_kafka_header_add(headers, name.data, (ssize_t)name.size, value.data,
                            (ssize_t)value.size);
    /* The library's RD_KAFKA_V_* macros are not ISO C. */
    rd_kafka_resp_err_t code =
        rd_kafka_producev(handle, RD_KAFKA_VTYPE_RKT, topic->handle, RD_KAFKA_VTYPE_PARTITION,
                          partition, RD_KAFKA_VTYPE_KEY, record->key.data, record->key.size,
                          RD_KAFKA_VTYPE_VALUE, record->value.data, record->value.size,
                          RD_KAFKA_VTYPE_HEADERS, headers, RD_KAFKA_VTYPE_TIMESTAMP,
                          record->time_ms, RD_KAFKA_VTYPE_OPAQUE, record, RD_KAFKA_VTYPE_END);
    if (code)
        rd_kafka_headers_destroy(headers);
    return code;
}

static void feed(struct kafka_producer *producer, struct kafka_topic *topic, int32_t partition)
{
    struct partition_queue *queue = &topic->queues[partition];
    struct record *record;
    while ((record = partition_queue_next(queue, topic->max_batch_bytes, uv_now(producer->loop)))) {
        rd_kafka_resp_err_t code =
            produce(kafka_client_handle(producer->client), topic, partition, record);
        if (code)
            fail(producer, queue, record, code);
        else
            producer->in_flight++;
    }
}

void kafka_producer_send(struct kafka_producer *producer, struct record *record,
                         kafka_partitioner_fn *partitioner)
{
    if (!kafka_producer_client(producer)) {
        record->sender->resolved(record, RECORD_RETURNED, NULL);
        return;
    }
    struct kafka_topic *topic = kafka_topics_use(&producer->topics, record->topic);
    int32_t partition =
        record->key.data
            ? partitioner(NULL, record->key.data, record->key.size, topic->partitions, NULL, NULL)
            : (int32_t)(topic->keyless++ / KEYLESS_RUN % (uint64_t)topic->partitions);
    record->route = topic;
    record->partition = partition;
    kafka_topics_expect(&producer->topics, topic);
    record_queue_add(&topic->queues[partition].waiting, record);
    feed(producer, topic, partition);
}

static void on_reported(const rd_kafka_message_t *message, void *data)
{
    struct kafka_producer *producer = data;
    struct record *record = message->_private;
    struct kafka_topic *topic = record->route;
    struct partition_queue *queue = &topic->queues[record->partition];
    producer->in_flight--;
    /* Success without an offset is the library's guess, and it can be wrong. */
    if (message->err || message->offset < 0) {
        fail(producer, queue, record, message->err);
        return;
    }
    partition_queue_delivered(queue, record, uv_now(producer->loop));
    queue->uncommitted += producer->options.transactional;
    kafka_topics_delivered(&producer->topics, topic, uv_now(producer->loop));
    producer->failures = 0;
    outage_end(&producer->halts);
    resolve(record, RECORD_DELIVERED, NULL);
    /* The library sends one request a partition at a time, so it gets them whole. */
    if (queue->in_flight == 0)
        feed(producer, topic, message->partition);
}

static void on_troubled(rd_kafka_resp_err_t code, const struct error *error, void *data)
{
    struct kafka_producer *producer = data;
    if (code == RD_KAFKA_RESP_ERR__FATAL) {
        /* One fatal error is part of finding a bad record; a run of them is an outage. */
        if (producer->failures > 1)
            outage_begin(&producer->halts, error);
        give_up(producer, error->message);
    } else if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        outage_begin(producer->options.brokers, error);
        give_up(producer, error->message); /* the next handle reads the secrets again */
    } else {
        producer->tls_failed = code == RD_KAFKA_RESP_ERR__SSL || producer->tls_failed;
        kafka_topics_doubt(&producer->topics,
                           code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ? NULL : error);
    }
}

static void on_served(void *data)
{
    struct kafka_producer *producer = data;
    if (producer->broken && producer->in_flight == 0)
        timer_after(producer->timer, 0);
}

static void on_topics_changed(void *data)
{
    struct kafka_producer *producer = data;
    /* Records that cannot leave would fill the window, and hold up the other topics. */
    for (struct kafka_topic *topic = producer->topics.all; topic; topic = topic->hh.next)
        if (topic->state == TOPIC_BLOCKED && topic->unresolved)
            give_up(producer, topic->outage.cause.message);
    if (producer->tls_failed && !producer->topics.reachable)
        give_up(producer, "TLS fails; the next handle reads the certificates again");
    producer->tls_failed = false;
    producer->options.changed(producer->options.data);
}

bool kafka_producer_open(struct kafka_producer *producer, const char *transactional_id,
                         struct error *error)
{
    static const struct kafka_events EVENTS = {on_reported, on_troubled, on_served};
    static const char *const DEFAULTS[][2] = {
        {"enable.idempotence", "true"},
        {"acks", "all"},
        {"compression.type", "lz4"},
        {"linger.ms", "0"},
        {"retry.backoff.ms", "20"},
        {"request.timeout.ms", "10000"},
        {"queue.buffering.max.messages", "10000000"},
        {"queue.buffering.max.kbytes", "2147483647"},
    };
    struct pairs defaults = {0};
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++)
        pairs_set(&defaults, DEFAULTS[i][0], DEFAULTS[i][1]);
    if (transactional_id) {
        pairs_set(&defaults, "transactional.id", transactional_id);
    } else {
        pairs_set(&defaults, "enable.gapless.guarantee", "true");
        pairs_set(&defaults, "message.timeout.ms", "0");
    }
    producer->client =
        kafka_client_open(producer->loop, RD_KAFKA_PRODUCER, producer->options.settings, &defaults,
                          producer->options.brokers->log, &EVENTS, producer, error);
    pairs_free(&defaults);
    kafka_topics_attach(&producer->topics, producer->client);
    if (!producer->client && !transactional_id)
        timer_after(producer->timer, MAX_REOPEN_DELAY_MS);
    return producer->client != NULL;
}

static void close_client(struct kafka_producer *producer)
{
    kafka_topics_attach(&producer->topics, NULL);
    if (producer->client)
        kafka_client_close(producer->client);
    producer->client = NULL;
    producer->broken = false;
}

static void on_timer(void *data)
{
    struct kafka_producer *producer = data;
    if (producer->in_flight) {
        rd_kafka_purge(kafka_client_handle(producer->client), RD_KAFKA_PURGE_F_QUEUE |
                                                                  RD_KAFKA_PURGE_F_INFLIGHT |
                                                                  RD_KAFKA_PURGE_F_NON_BLOCKING);
        timer_after(producer->timer, PURGE_AGAIN_MS);
        return;
    }
    struct error error;
    if (producer->client)
        close_client(producer);
    else if (!kafka_producer_open(producer, NULL, &error))
        outage_begin(producer->options.brokers, &error);
    if (!producer->client && !producer->options.transactional) {
        uint64_t failures = producer->failures++;
        timer_after(producer->timer, failures ? backoff_brief(failures, MAX_REOPEN_DELAY_MS) : 0);
    }
    producer->options.changed(producer->options.data);
}

struct kafka_producer *kafka_producer_new(uv_loop_t *loop,
                                          const struct kafka_producer_options *options)
{
    struct kafka_producer *producer = memory_zeroed(1, sizeof *producer);
    producer->loop = loop;
    producer->options = *options;
    producer->halts =
        (struct outage){.log = options->brokers->log, .subject = options->brokers->subject};
    producer->timer = timer_new(loop, on_timer, producer);
    kafka_topics_init(&producer->topics, loop, options->brokers, on_topics_changed, producer);
    return producer;
}

void kafka_producer_abort(struct kafka_producer *producer)
{
    give_up(producer, "its records are no longer wanted");
}

void kafka_producer_free(struct kafka_producer *producer)
{
    if (!producer)
        return;
    close_client(producer);
    kafka_topics_free(&producer->topics);
    timer_free(producer->timer);
    free(producer);
}

struct kafka_client *kafka_producer_client(const struct kafka_producer *producer)
{
    return producer->broken ? NULL : producer->client;
}

bool kafka_producer_is_closed(const struct kafka_producer *producer)
{
    return !producer->client;
}

bool kafka_producer_is_ready(const struct kafka_producer *producer)
{
    return kafka_producer_client(producer) && producer->topics.reachable;
}

enum topic_state kafka_producer_topic(struct kafka_producer *producer, const char *name)
{
    enum topic_state state = kafka_topics_use(&producer->topics, name)->state;
    return kafka_producer_client(producer) || state == TOPIC_BLOCKED ? state : TOPIC_UNKNOWN;
}

const struct list *kafka_producer_blocked(const struct kafka_producer *producer, uint64_t *revision)
{
    *revision = producer->topics.revision;
    return &producer->topics.blocked;
}

const struct error *kafka_producer_why_blocked(const struct kafka_producer *producer,
                                               const char *name)
{
    struct kafka_topic *topic;
    HASH_FIND_STR(producer->topics.all, name, topic);
    return topic && topic->state == TOPIC_BLOCKED ? &topic->outage.cause : NULL;
}

void kafka_producer_committed(struct kafka_producer *producer)
{
    for (struct kafka_topic *topic = producer->topics.all; topic; topic = topic->hh.next)
        for (size_t i = 0; i < topic->queue_count; i++)
            topic->queues[i].uncommitted = 0;
}
