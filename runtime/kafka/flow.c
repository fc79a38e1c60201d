#include "runtime/kafka/flow.h"

#include "runtime/invariant.h"
#include "runtime/kafka/describe.h"

#include <time.h>

#define KEYLESS_RUN 256
/* So many records of a topic go to the library at once, for the sake of their delay. */
#define FEW_RECORDS 64

static void resolve(struct record *record, enum record_outcome outcome, const char *reason)
{
    struct kafka_topic *topic = record->route;
    INVARIANT(topic->unresolved > 0);
    topic->unresolved--;
    record->sender->resolved(record, outcome, reason);
}

/* Why a record comes back that has not failed itself. */
static const char *why_stopped(const struct kafka_flow *flow, const struct kafka_topic *topic)
{
    return topic->state == TOPIC_BLOCKED && outage_is_on(&topic->outage)
               ? topic->outage.cause.message
               : flow->cause;
}

void kafka_flow_stop(struct kafka_flow *flow, const char *cause)
{
    snprintf(flow->cause, sizeof flow->cause, "%s", cause);
    flow->handle = NULL;
    flow->due_count = 0;
    for (struct kafka_topic *topic = flow->topics->all; topic; topic = topic->hh.next)
        for (size_t i = 0; topic->unresolved && i < topic->queue_count; i++)
            for (struct record *record; (record = record_queue_take(&topic->queues[i].waiting));)
                resolve(record, RECORD_RETURNED, why_stopped(flow, topic));
}

static void fail(struct kafka_flow *flow, struct record *record, rd_kafka_resp_err_t code)
{
    struct kafka_topic *topic = record->route;
    struct partition_queue *queue = &topic->queues[record->partition];
    enum kafka_blame blame = kafka_blame(code);
    bool at_fault = false;
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE && topic->config != CONFIG_KNOWN &&
        !queue->single)
        topic->max_batch_bytes = queue->in_flight_bytes / 2;
    if (code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP)
        topic->timestamp_refused_at = timer_now();
    if (blame == BLAME_RECORD)
        at_fault = partition_queue_refused(queue, record);
    else
        partition_queue_returned(queue, record);
    if (blame == BLAME_TOPIC && topic->state != TOPIC_BLOCKED) {
        struct error cause;
        kafka_describe_refusal(&cause, topic->name, code);
        kafka_topics_block(flow->topics, topic, &cause);
    }
    const char *reason =
        code ? rd_kafka_err2str(code) : "an acknowledgement came without an offset";
    flow->failed(flow->data, blame, reason);
    INVARIANT(!flow->handle);
    resolve(record, at_fault ? RECORD_REFUSED : RECORD_RETURNED,
            blame == BLAME_UNTOLD ? why_stopped(flow, topic) : reason);
}

static rd_kafka_resp_err_t produce(rd_kafka_t *handle, struct kafka_topic *topic, int32_t partition,
                                   struct record *record, int64_t time_ms)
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
    rd_kafka_resp_err_t code = rd_kafka_producev(
        handle, RD_KAFKA_VTYPE_RKT, topic->handle, RD_KAFKA_VTYPE_PARTITION, partition,
        RD_KAFKA_VTYPE_KEY, record->key.data, record->key.size, RD_KAFKA_VTYPE_VALUE,
        record->value.data, record->value.size, RD_KAFKA_VTYPE_HEADERS, headers,
        RD_KAFKA_VTYPE_TIMESTAMP, time_ms, RD_KAFKA_VTYPE_OPAQUE, record, RD_KAFKA_VTYPE_END);
    if (code)
        rd_kafka_headers_destroy(headers);
    return code;
}

static void feed(struct kafka_flow *flow, struct kafka_topic *topic, int32_t partition)
{
    uint64_t now = timer_loop_now(flow->topics->timer);
    size_t limit = kafka_quota_limit(flow->quota, topic->max_batch_bytes, now);
    struct timespec clock;
    clock_gettime(CLOCK_REALTIME, &clock);
    int64_t time_ms = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    struct record *record;
    while (flow->handle && (record = partition_queue_next(&topic->queues[partition], limit, now))) {
        __builtin_prefetch(record->next);
        rd_kafka_resp_err_t code = produce(flow->handle, topic, partition, record,
                                           record->time_ms ? record->time_ms : time_ms);
        if (code)
            fail(flow, record, code);
        else
            flow->in_flight++;
    }
}

void kafka_flow_send(struct kafka_flow *flow, struct kafka_topic *topic, struct record *record,
                     kafka_partitioner_fn *partitioner)
{
    int32_t partition =
        record->key.data
            ? partitioner(NULL, record->key.data, record->key.size, topic->partitions, NULL, NULL)
            : (int32_t)(topic->keyless++ / KEYLESS_RUN % (uint64_t)topic->partitions);
    record->route = topic;
    record->partition = partition;
    topic->unresolved++;
    struct record_queue *waiting = &topic->queues[partition].waiting;
    bool is_first = !waiting->first;
    record_queue_add(waiting, record);
    /* Behind others, it is fed with them. */
    if (!is_first)
        return;
    if (topic->unresolved <= FEW_RECORDS) {
        feed(flow, topic, partition);
        return;
    }
    *APPEND(flow->due, flow->due_count) = (struct kafka_place){topic, partition};
    timer_by(flow->feeding, 0);
}

/* A partition at a time, the library makes larger requests, and its memory is in their order. */
void kafka_flow_feed(struct kafka_flow *flow)
{
    for (size_t i = 0; i < flow->due_count; i++)
        feed(flow, flow->due[i].topic, flow->due[i].partition);
    flow->due_count = 0;
}

bool kafka_flow_report(struct kafka_flow *flow, const rd_kafka_message_t *message,
                       bool transactional)
{
    struct record *record = message->_private;
    struct kafka_topic *topic = record->route;
    struct partition_queue *queue = &topic->queues[record->partition];
    flow->in_flight--;
    /* Its partition's next record is likely to be reported next, and long out of the cache. */
    __builtin_prefetch(record->next);
    /* Success without an offset is the library's guess, and it can be wrong. */
    if (message->err || message->offset < 0) {
        fail(flow, record, message->err);
        return false;
    }
    uint64_t now = timer_loop_now(flow->topics->timer);
    partition_queue_delivered(queue, record, now);
    queue->uncommitted += transactional;
    flow->topics->reachable = true;
    flow->topics->heard_at = now;
    if (!transactional)
        kafka_topics_succeeded(topic);
    resolve(record, RECORD_DELIVERED, NULL);
    /* The library sends one request a partition at a time, so it gets them whole. */
    if (queue->in_flight == 0)
        feed(flow, topic, message->partition);
    return true;
}
