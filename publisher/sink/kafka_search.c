#include "publisher/sink/kafka_search.h"

#include "runtime/kafka/probe.h"

#include <time.h>
#include <uthash.h>

#define TIMEOUT_MS 6000
/* Another producer's open transaction hides all that follows it, until the broker aborts it. */
#define SILENCE_MS 90000
/* The clock of the sidecar that sent the records may have been this far behind. */
#define CLOCK_SLACK_MS 900000
#define UUID_TEXT_SIZE 36
#define END_UNKNOWN (-1)
#define END_REACHED (-2)

struct wanted {
    char id[UUID_TEXT_SIZE];
    struct sink_event *event;
    UT_hash_handle hh;
};

struct task {
    struct sink_search search;
    char *topic;
    char *group;
    const struct kafka_settings *settings;
    struct log *log;
    struct wanted *index;
    struct error error;
    kafka_search_fn *done;
    void *data;
};

static struct wanted *make_index(struct task *task)
{
    struct wanted *all = memory_zeroed(task->search.count, sizeof *all);
    struct buffer text = {0};
    for (size_t i = 0; i < task->search.count; i++) {
        text.size = 0;
        text_add_uuid(&text, task->search.events[i].id);
        memcpy(all[i].id, text.data, UUID_TEXT_SIZE);
        all[i].event = &task->search.events[i];
        HASH_ADD(hh, task->index, id, UUID_TEXT_SIZE, &all[i]);
    }
    buffer_free(&text);
    return all;
}

static void look_at(struct task *task, const rd_kafka_message_t *message)
{
    struct slice id = kafka_message_header(message, "event_id");
    struct wanted *wanted = NULL;
    if (id.size == UUID_TEXT_SIZE)
        HASH_FIND(hh, task->index, id.data, UUID_TEXT_SIZE, wanted);
    if (wanted)
        wanted->event->found = true;
}

/* Whether the partition has been read as far as it went when its first answer came. The cached high
 * watermark counts the records of open transactions too. */
static bool reaches_end(rd_kafka_t *handle, const struct task *task,
                        const rd_kafka_message_t *message, int64_t *end)
{
    int64_t low;
    if (*end == END_UNKNOWN &&
        (rd_kafka_get_watermark_offsets(handle, task->topic, message->partition, &low, end) ||
         *end < 0))
        *end = END_UNKNOWN;
    int64_t next = message->err ? message->offset : message->offset + 1;
    if (*end < 0 || next < *end)
        return false;
    *end = END_REACHED;
    return true;
}

static rd_kafka_resp_err_t read_partitions(rd_kafka_t *handle, struct task *task,
                                           rd_kafka_queue_t *queue, int32_t partitions)
{
    int64_t *ends = memory_zeroed((size_t)partitions, sizeof *ends);
    for (int32_t i = 0; i < partitions; i++)
        ends[i] = END_UNKNOWN;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    for (int32_t left = partitions; left > 0 && !code;) {
        rd_kafka_message_t *message = rd_kafka_consume_queue(queue, SILENCE_MS);
        if (!message) {
            code = RD_KAFKA_RESP_ERR__TIMED_OUT;
            break;
        }
        if (!message->err)
            look_at(task, message);
        if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
            code = message->err;
        else
            left -= reaches_end(handle, task, message, &ends[message->partition]);
        rd_kafka_message_destroy(message);
    }
    free(ends);
    return code;
}

static rd_kafka_resp_err_t read_tail(rd_kafka_t *handle, struct task *task, int32_t partitions)
{
    uint64_t now = (uint64_t)time(NULL) * 1000 - CLOCK_SLACK_MS;
    rd_kafka_topic_partition_list_t *starts = rd_kafka_topic_partition_list_new(partitions);
    for (int32_t i = 0; i < partitions; i++)
        rd_kafka_topic_partition_list_add(starts, task->topic, i)->offset =
            task->search.age_ms < now ? (int64_t)(now - task->search.age_ms) : 0;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(handle, starts, TIMEOUT_MS);

    rd_kafka_topic_t *topic = rd_kafka_topic_new(handle, task->topic, NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(handle);
    int started = 0;
    while (!code && started < partitions) {
        const rd_kafka_topic_partition_t *start = &starts->elems[started];
        /* If no record is that young yet, the last stable one is the place to wait at. "The end"
         * would be looked up again, and could by then be past a transaction that has just ended. */
        int64_t offset = start->offset >= 0 ? start->offset : RD_KAFKA_OFFSET_TAIL(1000);
        code = start->err;
        if (!code &&
            (!topic || rd_kafka_consume_start_queue(topic, start->partition, offset, queue)))
            code = rd_kafka_last_error();
        started += !code;
    }
    if (!code)
        code = read_partitions(handle, task, queue, partitions);
    while (started > 0)
        rd_kafka_consume_stop(topic, starts->elems[--started].partition);
    rd_kafka_queue_destroy(queue);
    if (topic)
        rd_kafka_topic_destroy(topic);
    rd_kafka_topic_partition_list_destroy(starts);
    return code;
}

static void search_blocking(rd_kafka_t *producer, void *data)
{
    struct task *task = data;
    struct kafka_description topic = {.name = task->topic};
    kafka_describe_topic(producer, &topic);
    task->search.compacted = topic.compacted;
    /* Nothing can have been committed to a topic that is missing, or that may not be read. */
    if (topic.missing || topic.error.class == ERROR_FATAL)
        return;
    if (topic.partitions == 0) {
        task->error = topic.error;
        return;
    }
    struct kafka_probe probe;
    if (kafka_probe_open(&probe, task->settings, task->group, task->log, &task->error)) {
        struct wanted *all = make_index(task);
        rd_kafka_resp_err_t code = read_tail(probe.handle, task, topic.partitions);
        if (code && code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
            error_set(&task->error, ERROR_TRANSIENT, "cannot search topic %s for claimed rows: %s",
                      task->topic, rd_kafka_err2str(code));
        HASH_CLEAR(hh, task->index);
        free(all);
    }
    kafka_probe_close(&probe);
}

static void on_done(void *data, bool wanted)
{
    struct task *task = data;
    if (wanted)
        task->done(task->data, task->error.class ? &task->error : NULL, &task->search);
    free(task->search.events);
    free(task->group);
    free(task->topic);
    free(task);
}

void kafka_search(struct kafka_client *client, const struct surroundings *surroundings,
                  const char *group, const struct sink_search *search, kafka_search_fn *done,
                  void *data)
{
    struct task *task = memory_zeroed(1, sizeof *task);
    *task = (struct task){
        .search = {.age_ms = search->age_ms,
                   .events = memory_copy(search->events, search->count * sizeof *search->events),
                   .count = search->count},
        .topic = memory_text(search->topic),
        .group = memory_text(group),
        .settings = surroundings->kafka,
        .log = surroundings->log,
        .done = done,
        .data = data};
    kafka_client_call(client, search_blocking, on_done, task);
}
