#include "runtime/kafka/describe.h"

#include <string.h>

#define TIMEOUT_MS 3000

static bool unreachable(rd_kafka_t *handle, struct error *error, rd_kafka_resp_err_t code)
{
    char brokers[256] = "";
    rd_kafka_conf_get(rd_kafka_conf(handle), "metadata.broker.list", brokers,
                      &(size_t){sizeof brokers - 1});
    error_set(error, ERROR_CONNECTION, "no broker answers at %s: %s", brokers,
              rd_kafka_err2str(code));
    return error_hint(error, "check brokers, their advertised listeners and security.protocol");
}

bool kafka_describe_cluster(rd_kafka_t *handle, struct error *error)
{
    const struct rd_kafka_metadata *metadata;
    rd_kafka_resp_err_t code = rd_kafka_metadata(handle, 0, NULL, &metadata, TIMEOUT_MS);
    if (code)
        return unreachable(handle, error, code);
    rd_kafka_metadata_destroy(metadata);
    return true;
}

static bool is_missing(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
}

void kafka_describe_refusal(struct error *error, const char *topic, rd_kafka_resp_err_t code)
{
    if (is_missing(code)) {
        error_set(error, ERROR_TRANSIENT, "topic %s does not exist, and its rows wait", topic);
        error_hint(error, "create it, or set allow.auto.create.topics=true");
        return;
    }
    bool denied = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    error_set(error, denied ? ERROR_FATAL : ERROR_TRANSIENT,
              "topic %s takes no records, and its rows wait: %s", topic, rd_kafka_err2str(code));
    if (denied)
        error_hint(error, "allow Write, Describe and DescribeConfigs on it");
}

static void take_config(struct kafka_description *topic, const rd_kafka_ConfigEntry_t **entries,
                        size_t count)
{
    bool deletes = true;
    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (!value)
            continue;
        if (strcmp(name, "cleanup.policy") == 0) {
            topic->compacted = strstr(value, "compact") != NULL;
            deletes = strstr(value, "delete") != NULL;
        } else if (strcmp(name, "max.message.bytes") == 0) {
            topic->max_batch_bytes = strtoul(value, NULL, 10);
        } else if (strcmp(name, "min.insync.replicas") == 0) {
            topic->min_replicas = strtol(value, NULL, 10);
        } else if (strcmp(name, "retention.ms") == 0) {
            topic->retention_ms = strtoll(value, NULL, 10);
        } else if (strcmp(name, "delete.retention.ms") == 0) {
            topic->tombstone_ms = strtoll(value, NULL, 10);
        }
    }
    topic->retention_ms = deletes ? topic->retention_ms : 0;
    topic->config_known = topic->max_batch_bytes > 0;
}

/* Any broker can answer. librdkafka would wait for a controller, which may never be named. */
static void read_config(rd_kafka_t *handle, int32_t broker, struct kafka_description *topic)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_new(handle);
    rd_kafka_ConfigResource_t *asked =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic->name);
    rd_kafka_AdminOptions_t *options = rd_kafka_AdminOptions_new(handle, RD_KAFKA_ADMIN_OP_ANY);
    rd_kafka_AdminOptions_set_request_timeout(options, TIMEOUT_MS, NULL, 0);
    rd_kafka_AdminOptions_set_broker(options, broker, NULL, 0);
    rd_kafka_DescribeConfigs(handle, &asked, 1, options, queue);
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);

    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = NULL;
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    if (!code) {
        const rd_kafka_ConfigResource_t **answers =
            rd_kafka_DescribeConfigs_result_resources(event, &count);
        entries = count ? rd_kafka_ConfigResource_configs(answers[0], &count) : NULL;
    } else if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT) {
        unreachable(handle, &topic->error, code);
    }
    take_config(topic, entries, count);
    rd_kafka_event_destroy(event);
    rd_kafka_AdminOptions_destroy(options);
    rd_kafka_ConfigResource_destroy(asked);
    rd_kafka_queue_destroy(queue);
}

static rd_kafka_resp_err_t check_partitions(const struct rd_kafka_metadata_topic *found,
                                            long needed)
{
    for (int i = 0; i < found->partition_cnt; i++) {
        const struct rd_kafka_metadata_partition *partition = &found->partitions[i];
        if (partition->leader < 0)
            return RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        /* Kafka 4 asks for no more replicas than there are. */
        if (partition->isr_cnt < needed && partition->isr_cnt < partition->replica_cnt)
            return RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS;
    }
    return found->partition_cnt ? RD_KAFKA_RESP_ERR_NO_ERROR
                                : RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
}

void kafka_describe_topic(rd_kafka_t *handle, struct kafka_description *topic)
{
    rd_kafka_topic_t *named = rd_kafka_topic_new(handle, topic->name, NULL);
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code =
        named ? rd_kafka_metadata(handle, 0, named, &metadata, TIMEOUT_MS) : rd_kafka_last_error();
    if (named)
        rd_kafka_topic_destroy(named);
    if (!metadata) {
        unreachable(handle, &topic->error, code);
        return;
    }
    code = metadata->topic_cnt ? metadata->topics->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    if (!code) {
        topic->partitions = metadata->topics->partition_cnt;
        topic->replicas = topic->partitions ? metadata->topics->partitions->replica_cnt : 0;
        if (topic->partitions && metadata->topics->partitions->leader >= 0)
            read_config(handle, metadata->topics->partitions->leader, topic);
        code = check_partitions(metadata->topics, topic->min_replicas);
    }
    topic->missing = is_missing(code);
    if (code)
        kafka_describe_refusal(&topic->error, topic->name, code);
    rd_kafka_metadata_destroy(metadata);
}
