#include "support/topic.h"

#include "runtime/list.h"
#include "runtime/text.h"

static struct pairs split_pairs(const char *written)
{
    struct pairs pairs = {0};
    char *copy = memory_text(written);
    for (char *rest = copy, *pair; (pair = strsep(&rest, " "));) {
        const char *name = strsep(&pair, "=");
        if (pair)
            pairs_set(&pairs, name, pair);
    }
    free(copy);
    return pairs;
}

rd_kafka_conf_t *client_settings(const char *brokers, const char *properties)
{
    char reason[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    struct pairs pairs = split_pairs(
        text("bootstrap.servers=%s log_level=0 socket.nagle.disable=true %s", brokers, properties));
    for (size_t i = 0; i < pairs.count; i++)
        require(!rd_kafka_conf_set(conf, pairs.items[i].name, pairs.items[i].value, reason,
                                   sizeof reason),
                "%s", reason);
    pairs_free(&pairs);
    return conf;
}

rd_kafka_t *client_new(rd_kafka_type_t type, const char *brokers, const char *properties)
{
    char reason[256];
    rd_kafka_t *client =
        rd_kafka_new(type, client_settings(brokers, properties), reason, sizeof reason);
    require(client, "%s", reason);
    return client;
}

/* 0 unless every partition has a leader. */
static int count_partitions(rd_kafka_t *client, const char *name)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    const struct rd_kafka_metadata *metadata;
    int count = 0;
    if (!rd_kafka_metadata(client, 0, topic, &metadata, 5000)) {
        count = metadata->topics->partition_cnt;
        for (int i = 0; i < count; i++)
            count = metadata->topics->partitions[i].leader < 0 ? 0 : count;
        rd_kafka_metadata_destroy(metadata);
    }
    rd_kafka_topic_destroy(topic);
    return count;
}

struct admin {
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
};

static struct admin admin_open(const char *brokers)
{
    rd_kafka_t *client = client_new(RD_KAFKA_PRODUCER, brokers, "");
    return (struct admin){client, rd_kafka_queue_new(client)};
}

/* `ready` names a topic to wait for, or is NULL. */
static void admin_close(struct admin admin, const char *ready)
{
    rd_kafka_event_t *event = rd_kafka_queue_poll(admin.queue, PATIENCE_MS);
    require(event && !rd_kafka_event_error(event), "Kafka: %s",
            event ? rd_kafka_event_error_string(event) : "no answer");
    rd_kafka_event_destroy(event);
    rd_kafka_queue_destroy(admin.queue);
    await(!ready || count_partitions(admin.client, ready));
    rd_kafka_destroy(admin.client);
}

void topic_create(const char *brokers, const char *name, int partitions, const char *config)
{
    char reason[256];
    struct admin admin = admin_open(brokers);
    struct pairs pairs = split_pairs(config);
    const char *replicas = pairs_get(&pairs, "replicas");
    const char *broker = pairs_get(&pairs, "broker");
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(
        name, partitions, replicas ? (int)strtol(replicas, NULL, 10) : -1, reason, sizeof reason);
    for (int32_t i = 0; broker && i < partitions; i++)
        rd_kafka_NewTopic_set_replica_assignment(
            topic, i, &(int32_t){(int32_t)strtol(broker, NULL, 10)}, 1, reason, sizeof reason);
    for (size_t i = 0; i < pairs.count; i++)
        if (pairs.items[i].value != replicas && pairs.items[i].value != broker)
            rd_kafka_NewTopic_set_config(topic, pairs.items[i].name, pairs.items[i].value);
    pairs_free(&pairs);
    rd_kafka_CreateTopics(admin.client, &topic, 1, NULL, admin.queue);
    rd_kafka_NewTopic_destroy(topic);
    admin_close(admin, name);
}

int topic_leader(const char *brokers, const char *name)
{
    rd_kafka_t *client = client_new(RD_KAFKA_PRODUCER, brokers, "");
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client, name, NULL);
    const struct rd_kafka_metadata *metadata;
    require(!rd_kafka_metadata(client, 0, topic, &metadata, PATIENCE_MS), "Kafka does not answer");
    int leader = metadata->topics->partition_cnt ? metadata->topics->partitions->leader : -1;
    rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(topic);
    rd_kafka_destroy(client);
    return leader;
}

void topic_configure(const char *brokers, const char *name, const char *config)
{
    struct admin admin = admin_open(brokers);
    rd_kafka_ConfigResource_t *topic = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name);
    struct pairs pairs = split_pairs(config);
    for (size_t i = 0; i < pairs.count; i++)
        rd_kafka_ConfigResource_set_config(topic, pairs.items[i].name, pairs.items[i].value);
    pairs_free(&pairs);
    rd_kafka_AlterConfigs(admin.client, &topic, 1, NULL, admin.queue);
    rd_kafka_ConfigResource_destroy(topic);
    admin_close(admin, name);
}

void topic_delete(const char *brokers, const char *name)
{
    struct admin admin = admin_open(brokers);
    rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(name);
    rd_kafka_DeleteTopics(admin.client, &topic, 1, NULL, admin.queue);
    rd_kafka_DeleteTopic_destroy(topic);
    admin_close(admin, NULL);
}

void topic_trim(const char *brokers, const char *name, int partition, int64_t offset)
{
    struct admin admin = admin_open(brokers);
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(list, name, partition)->offset = offset;
    rd_kafka_DeleteRecords_t *records = rd_kafka_DeleteRecords_new(list);
    rd_kafka_DeleteRecords(admin.client, &records, 1, NULL, admin.queue);
    rd_kafka_DeleteRecords_destroy(records);
    rd_kafka_topic_partition_list_destroy(list);
    admin_close(admin, NULL);
}

void topic_add_partitions(const char *brokers, const char *name, int total)
{
    char reason[256];
    struct admin admin = admin_open(brokers);
    rd_kafka_NewPartitions_t *more =
        rd_kafka_NewPartitions_new(name, (size_t)total, reason, sizeof reason);
    rd_kafka_CreatePartitions(admin.client, &more, 1, NULL, admin.queue);
    rd_kafka_NewPartitions_destroy(more);
    await(count_partitions(admin.client, name) == total);
    admin_close(admin, NULL);
}

void topic_allow(const char *brokers, const char *name, const char *user,
                 rd_kafka_AclOperation_t operation)
{
    struct admin admin = admin_open(brokers);
    rd_kafka_AclBinding_t *rule = rd_kafka_AclBinding_new(
        RD_KAFKA_RESOURCE_TOPIC, name, RD_KAFKA_RESOURCE_PATTERN_LITERAL, text("User:%s", user),
        "*", operation, RD_KAFKA_ACL_PERMISSION_TYPE_ALLOW, NULL, 0);
    rd_kafka_CreateAcls(admin.client, &rule, 1, NULL, admin.queue);
    rd_kafka_AclBinding_destroy(rule);
    admin_close(admin, name);
}

void topic_produce(rd_kafka_t *producer, const char *name, const char *key, struct slice value,
                   const char *headers)
{
    rd_kafka_headers_t *list = rd_kafka_headers_new(2);
    struct pairs pairs = split_pairs(headers);
    for (size_t i = 0; i < pairs.count; i++)
        rd_kafka_header_add(list, pairs.items[i].name, -1, pairs.items[i].value, -1);
    pairs_free(&pairs);
    require(!rd_kafka_producev(producer, RD_KAFKA_VTYPE_TOPIC, name, RD_KAFKA_VTYPE_KEY, key,
                               slice_of(key).size, RD_KAFKA_VTYPE_VALUE, value.data, value.size,
                               RD_KAFKA_VTYPE_HEADERS, list, RD_KAFKA_VTYPE_MSGFLAGS,
                               RD_KAFKA_MSG_F_COPY | RD_KAFKA_MSG_F_BLOCK, RD_KAFKA_VTYPE_END),
            "cannot produce");
}

rd_kafka_t *topic_follow(const char *brokers, const char *name, int64_t offset,
                         const char *properties, int *partitions)
{
    rd_kafka_t *consumer = client_new(
        RD_KAFKA_CONSUMER, brokers,
        text("group.id=reader enable.auto.commit=false fetch.error.backoff.ms=20 %s", properties));
    rd_kafka_poll_set_consumer(consumer);
    await((*partitions = count_partitions(consumer, name)));
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(*partitions);
    for (int i = 0; i < *partitions; i++)
        rd_kafka_topic_partition_list_add(list, name, i)->offset = offset;
    rd_kafka_assign(consumer, list);
    rd_kafka_topic_partition_list_destroy(list);
    return consumer;
}

/* A broker answers a commit before it lets readers see the records. A transaction that a dead
 * producer has left open does not end so soon, and is not waited for. */
static void await_commits(const char *brokers, const char *name, rd_kafka_t *reader, int partitions)
{
    rd_kafka_t *eager = client_new(RD_KAFKA_CONSUMER, brokers, "isolation.level=read_uncommitted");
    int64_t written = topic_size(eager, name, partitions);
    rd_kafka_destroy(eager);
    for (uint64_t deadline = timer_now() + 3000;
         topic_size(reader, name, partitions) < written && timer_now() < deadline;)
        uv_sleep(20);
}

void topic_scan(const char *brokers, const char *name, topic_visit_fn *visit, void *data)
{
    int partitions;
    rd_kafka_t *reader = client_new(RD_KAFKA_CONSUMER, brokers, "");
    await((partitions = count_partitions(reader, name)));
    await_commits(brokers, name, reader, partitions);
    rd_kafka_destroy(reader);
    rd_kafka_t *consumer =
        topic_follow(brokers, name, 0,
                     "enable.partition.eof=true fetch.wait.max.ms=10 auto.offset.reset=earliest "
                     "queued.min.messages=1000000 queued.max.messages.kbytes=1000000",
                     &partitions);
    bool *ended = memory_zeroed((size_t)partitions, sizeof *ended);
    for (int left = partitions; left > 0;) {
        rd_kafka_message_t *message = rd_kafka_consumer_poll(consumer, PATIENCE_MS);
        require(message, "cannot read topic %s", name);
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            left -= !ended[message->partition];
            ended[message->partition] = true;
        } else if (!message->err) {
            visit(message, data);
        }
        rd_kafka_message_destroy(message);
    }
    free(ended);
    rd_kafka_destroy(consumer);
}

int64_t topic_size(rd_kafka_t *client, const char *name, int partitions)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(partitions);
    for (int i = 0; i < partitions; i++)
        rd_kafka_topic_partition_list_add(list, name, i)->offset = RD_KAFKA_OFFSET_END;
    int64_t size = 0;
    bool answered = !rd_kafka_offsets_for_times(client, list, PATIENCE_MS);
    for (int i = 0; answered && i < partitions; i++)
        size += list->elems[i].offset > 0 ? list->elems[i].offset : 0;
    rd_kafka_topic_partition_list_destroy(list);
    return size;
}

static struct slice kept_slice(const void *data, size_t size)
{
    return (struct slice){data ? keep(memory_copy(data, size)) : NULL, size};
}

static void collect(const rd_kafka_message_t *message, void *data)
{
    struct received_list *list = data;
    struct buffer all = {0};
    rd_kafka_headers_t *headers;
    const char *name;
    const void *value;
    size_t size;
    for (size_t i = 0; !rd_kafka_message_headers(message, &headers) &&
                       !rd_kafka_header_get_all(headers, i, &name, &value, &size);
         i++) {
        buffer_format(&all, "%s%s", name, value ? "=" : "");
        text_add_printable(&all, (struct slice){value, size});
        buffer_add_char(&all, ';');
    }
    const char *sequence = kafka_message_header(message, "sequence").data;
    *APPEND(list->items, list->count) = (struct received){
        .partition = message->partition,
        .time_ms = rd_kafka_message_timestamp(message, NULL),
        .key = kept_slice(message->key, message->key_len),
        .value = kept_slice(message->payload, message->len),
        .headers = keep(buffer_take(&all)),
        .sequence = sequence ? strtoll(sequence, NULL, 10) : message->offset,
    };
}

static int by_sequence(const void *a, const void *b)
{
    int64_t difference =
        ((const struct received *)a)->sequence - ((const struct received *)b)->sequence;
    return (difference > 0) - (difference < 0);
}

struct received_list topic_read(const char *brokers, const char *name)
{
    struct received_list list = {0};
    topic_scan(brokers, name, collect, &list);
    if (list.items)
        qsort(list.items, list.count, sizeof *list.items, by_sequence);
    keep((char *)list.items);
    return list;
}
