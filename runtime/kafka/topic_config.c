#include "runtime/kafka/topic_config.h"

#include <string.h>

static const char *value_of(const rd_kafka_ConfigResource_t *config, const char *name)
{
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(config, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), name) == 0 &&
            rd_kafka_ConfigEntry_value(entries[i]))
            return rd_kafka_ConfigEntry_value(entries[i]);
    return "";
}

static int64_t number_of(const rd_kafka_ConfigResource_t *config, const char *name)
{
    return strtoll(value_of(config, name), NULL, 10);
}

static void take_config(struct kafka_description *topic, const rd_kafka_ConfigResource_t *config)
{
    const char *policy = value_of(config, "cleanup.policy");
    topic->compacted = strstr(policy, "compact") != NULL;
    topic->max_batch_bytes = (size_t)number_of(config, "max.message.bytes");
    topic->max_ahead_ms = number_of(config, "message.timestamp.after.max.ms");
    topic->max_behind_ms = number_of(config, "message.timestamp.before.max.ms");
    if (strcmp(value_of(config, "message.timestamp.type"), "LogAppendTime") == 0)
        topic->max_ahead_ms = topic->max_behind_ms = 0;
    topic->min_replicas = (long)number_of(config, "min.insync.replicas");
    topic->retention_ms = strstr(policy, "delete") ? number_of(config, "retention.ms") : 0;
    topic->tombstone_ms = number_of(config, "delete.retention.ms");
    topic->config_known = topic->max_batch_bytes > 0;
}

static void take_configs(const rd_kafka_event_t *event, struct kafka_description **topics,
                         size_t count)
{
    size_t answer_count = 0;
    const rd_kafka_ConfigResource_t **answers =
        rd_kafka_DescribeConfigs_result_resources(event, &answer_count);
    for (size_t i = 0; i < count; i++)
        for (size_t a = 0; a < answer_count; a++)
            if (answers[a] &&
                strcmp(rd_kafka_ConfigResource_name(answers[a]), topics[i]->name) == 0)
                take_config(topics[i], answers[a]);
}

/* Any broker can answer. Left to itself, librdkafka would wait for a controller, which may never be
 * named. */
rd_kafka_resp_err_t kafka_topic_config_read(rd_kafka_t *handle, int32_t broker,
                                            struct kafka_description **topics, size_t count,
                                            int timeout_ms)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_new(handle);
    rd_kafka_ConfigResource_t **asked = memory_zeroed(count, sizeof(rd_kafka_ConfigResource_t *));
    for (size_t i = 0; i < count; i++)
        asked[i] = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topics[i]->name);
    rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_ANY);
    rd_kafka_AdminOptions_set_request_timeout(options, timeout_ms, NULL, 0);
    rd_kafka_AdminOptions_set_broker(options, broker, NULL, 0);
    rd_kafka_DescribeConfigs(handle, asked, count, options, queue);
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    if (!code)
        take_configs(event, topics, count);
    rd_kafka_event_destroy(event);
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_ConfigResource_destroy_array(asked, count);
    free(asked);
    rd_kafka_queue_destroy(queue);
    bool silent = code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT ||
                  code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE;
    return silent ? code : RD_KAFKA_RESP_ERR_NO_ERROR;
}
