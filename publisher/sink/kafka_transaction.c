#include "publisher/sink/kafka_transaction.h"

#include "runtime/kafka/advice.h"
#include "runtime/kafka/probe.h"
#include "runtime/timer.h"

/* librdkafka can lose track of a call when a connection is cut; starting again mends that. */
#define TIMEOUT_MS 6000
#define COORDINATOR_WAIT_MS 3000

struct task {
    char *id;
    struct list topics;
    char *marker;
    int timeout_ms;
    const struct kafka_settings *settings;
    struct log *log;
    struct pairs markers;
    struct error error;
    bool topic_denied;
    kafka_transaction_fn *done;
    void *data;
};

static bool fail(struct error *error, const char *id, rd_kafka_resp_err_t code, const char *reason)
{
    bool denied = code == RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED ||
                  code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
    error_set(error, denied ? ERROR_FATAL : ERROR_TRANSIENT, "Kafka transaction: %s", reason);
    kafka_advise(error);
    if (denied)
        error_hint(error,
                   "exactly-once needs Write on the transactional id %s, Read on the group "
                   "of that name, and Read on the topic",
                   id);
    return false;
}

/* Destroys `outcome`. */
static bool succeeded(rd_kafka_error_t *outcome, const char *id, struct error *error)
{
    if (!outcome)
        return true;
    fail(error, id, rd_kafka_error_code(outcome), rd_kafka_error_string(outcome));
    rd_kafka_error_destroy(outcome);
    return false;
}

static void collect_markers(struct task *task, rd_kafka_event_t *event)
{
    if (rd_kafka_event_error(event)) {
        fail(&task->error, task->id, rd_kafka_event_error(event),
             rd_kafka_event_error_string(event));
        return;
    }
    size_t count;
    const rd_kafka_group_result_t *group =
        rd_kafka_ListConsumerGroupOffsets_result_groups(event, &count)[0];
    const rd_kafka_error_t *refusal = rd_kafka_group_result_error(group);
    if (refusal) {
        fail(&task->error, task->id, rd_kafka_error_code(refusal), rd_kafka_error_string(refusal));
        return;
    }
    const rd_kafka_topic_partition_list_t *offsets = rd_kafka_group_result_partitions(group);
    for (int i = 0; offsets && i < offsets->cnt; i++) {
        const rd_kafka_topic_partition_t *offset = &offsets->elems[i];
        if (offset->err)
            fail(&task->error, task->id, offset->err, rd_kafka_err2str(offset->err));
        if (offset->metadata_size == 0)
            continue;
        char *marker = memory_copy(offset->metadata, offset->metadata_size);
        pairs_set(&task->markers, offset->topic, marker);
        free(marker);
    }
}

static void read_markers(rd_kafka_t *handle, struct task *task)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_new(handle);
    rd_kafka_ListConsumerGroupOffsets_t *asked =
        rd_kafka_ListConsumerGroupOffsets_new(task->id, NULL);
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS);
    rd_kafka_AdminOptions_set_request_timeout(options, TIMEOUT_MS, NULL, 0);
    /* A marker whose commit the broker is still writing must not read as the one before it. */
    if (succeeded(rd_kafka_AdminOptions_set_require_stable_offsets(options, 1), task->id,
                  &task->error)) {
        rd_kafka_ListConsumerGroupOffsets(handle, &asked, 1, options, queue);
        rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);
        collect_markers(task, event);
        rd_kafka_event_destroy(event);
    }
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_ListConsumerGroupOffsets_destroy(asked);
    rd_kafka_queue_destroy(queue);
}

/* The markers are read through a consumer: on a producer's handle, librdkafka crashes if the answer
 * is that the coordinator has moved. */
static void init_blocking(rd_kafka_t *handle, void *data)
{
    struct task *task = data;
    if (!succeeded(rd_kafka_init_transactions(handle, TIMEOUT_MS), task->id, &task->error))
        return;
    struct kafka_probe probe;
    bool opened = kafka_probe_open(&probe, task->settings, task->id, task->log, &task->error);
    /* A cluster creates its offsets topic when it is first asked, and says "not yet" meanwhile. */
    for (uint64_t deadline = timer_now() + COORDINATOR_WAIT_MS; opened; uv_sleep(100)) {
        task->error.class = ERROR_NONE;
        pairs_free(&task->markers);
        read_markers(probe.handle, task);
        if (task->error.class != ERROR_TRANSIENT || timer_now() > deadline)
            break;
    }
    kafka_probe_close(&probe);
}

static void commit_blocking(rd_kafka_t *handle, void *data)
{
    struct task *task = data;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);
    for (size_t i = 0; i < task->topics.count; i++) {
        rd_kafka_topic_partition_t *offset =
            rd_kafka_topic_partition_list_add(offsets, task->topics.items[i], 0);
        offset->offset = 0; /* a negative one would be dropped without a word */
        offset->metadata_size = strlen(task->marker);
        offset->metadata = memory_text(task->marker);
    }
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata_new(task->id);
    rd_kafka_error_t *refusal =
        rd_kafka_send_offsets_to_transaction(handle, offsets, group, task->timeout_ms);
    task->topic_denied =
        rd_kafka_error_code(refusal) == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    if (succeeded(refusal, task->id, &task->error))
        succeeded(rd_kafka_commit_transaction(handle, task->timeout_ms), task->id, &task->error);
    rd_kafka_consumer_group_metadata_destroy(group);
    rd_kafka_topic_partition_list_destroy(offsets);
}

static void on_done(void *data, bool wanted)
{
    struct task *task = data;
    if (wanted)
        task->done(task->data, (struct kafka_outcome){task->error.class ? &task->error : NULL,
                                                      task->topic_denied, &task->markers});
    pairs_free(&task->markers);
    list_free(&task->topics);
    free(task->marker);
    free(task->id);
    free(task);
}

static struct task *task_new(const char *id, kafka_transaction_fn *done, void *data)
{
    struct task task = {.id = memory_text(id), .done = done, .data = data};
    return memory_copy(&task, sizeof task);
}

void kafka_transaction_init(struct kafka_client *client, const struct kafka_settings *settings,
                            struct log *log, const char *id, kafka_transaction_fn *done, void *data)
{
    struct task *task = task_new(id, done, data);
    task->settings = settings;
    task->log = log;
    kafka_client_call(client, init_blocking, on_done, task);
}

bool kafka_transaction_begin(struct kafka_client *client, struct error *error)
{
    return succeeded(rd_kafka_begin_transaction(kafka_client_handle(client)), "", error);
}

void kafka_transaction_commit(struct kafka_client *client, const char *id,
                              const struct list *topics, const char *marker, uint64_t throttled_ms,
                              kafka_transaction_fn *done, void *data)
{
    struct task *task = task_new(id, done, data);
    for (size_t i = 0; i < topics->count; i++)
        list_add(&task->topics, topics->items[i]);
    task->marker = memory_text(marker);
    task->timeout_ms = TIMEOUT_MS + (int)throttled_ms;
    kafka_client_call(client, commit_blocking, on_done, task);
}
