#include "runtime/kafka/describe.h"

#include "runtime/kafka/ping.h"
#include "runtime/kafka/topic_config.h"

#include <string.h>

#define TIMEOUT_MS KAFKA_DESCRIBE_TIMEOUT_MS
/* After a listing, at most this many missing topics are asked for by name, to have them created. */
#define MAX_CREATIONS 100

/* An inquiry goes through three steps: the topics' metadata, a ping to each broker that leads one
 * of their partitions, and their configuration from a broker that has answered. */
struct progress {
    rd_kafka_t *handle;
    const struct kafka_inquiry *inquiry;
    const struct rd_kafka_metadata **replies;
    size_t reply_count;
    const struct rd_kafka_metadata_topic **found; /* for each topic; NULL if it is in no reply */
    struct kafka_ping *pings;
    int32_t *leaders; /* whom each ping is for */
    size_t leader_count;
};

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
        error_hint(error, "create it, unless create_topics is set and about to");
        return;
    }
    bool denied = code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED;
    error_set(error, denied ? ERROR_FATAL : ERROR_TRANSIENT,
              "topic %s takes no records, and its rows wait: %s", topic, rd_kafka_err2str(code));
    if (denied)
        error_hint(error, "allow Write, Describe and DescribeConfigs on it");
}

/* For one topic, or for all if `name` is NULL. NULL if no broker answers. */
static const struct rd_kafka_metadata *ask(struct progress *progress, const char *name,
                                           struct error *error)
{
    rd_kafka_topic_t *named = name ? rd_kafka_topic_new(progress->handle, name, NULL) : NULL;
    const struct rd_kafka_metadata *reply = NULL;
    rd_kafka_resp_err_t code =
        name && !named ? rd_kafka_last_error()
                       : rd_kafka_metadata(progress->handle, !name, named, &reply, TIMEOUT_MS);
    if (named)
        rd_kafka_topic_destroy(named);
    if (reply)
        progress->replies[progress->reply_count++] = reply;
    else
        unreachable(progress->handle, error, code);
    return reply;
}

static bool list_cluster(struct progress *progress, struct error *error)
{
    const struct kafka_inquiry *inquiry = progress->inquiry;
    const struct rd_kafka_metadata *reply = ask(progress, NULL, error);
    for (int t = 0; reply && t < reply->topic_cnt; t++) {
        list_add(inquiry->listing, reply->topics[t].topic);
        for (size_t i = 0; i < inquiry->count; i++)
            if (strcmp(inquiry->topics[i].name, reply->topics[t].topic) == 0)
                progress->found[i] = &reply->topics[t];
    }
    return reply != NULL;
}

static bool may_create_topics(rd_kafka_t *handle)
{
    char allowed[8] = "";
    rd_kafka_conf_get(rd_kafka_conf(handle), "allow.auto.create.topics", allowed,
                      &(size_t){sizeof allowed - 1});
    return strcmp(allowed, "true") == 0;
}

static bool find_topics(struct progress *progress, struct error *error)
{
    const struct kafka_inquiry *inquiry = progress->inquiry;
    size_t by_name = inquiry->count;
    if (inquiry->listing) {
        by_name = may_create_topics(progress->handle) ? MAX_CREATIONS : 0;
        if (!list_cluster(progress, error))
            return false;
    }
    for (size_t i = 0; i < inquiry->count && by_name > 0; i++) {
        if (progress->found[i])
            continue;
        by_name--;
        const struct rd_kafka_metadata *reply = ask(progress, inquiry->topics[i].name, error);
        if (!reply)
            return false;
        progress->found[i] = reply->topic_cnt ? reply->topics : NULL;
    }
    return true;
}

static bool exists(const struct rd_kafka_metadata_topic *found)
{
    return found && !found->err;
}

static const struct kafka_ping *ping_of(const struct progress *progress, int32_t leader)
{
    for (size_t i = 0; i < progress->leader_count; i++)
        if (progress->leaders[i] == leader)
            return &progress->pings[i];
    return NULL;
}

static void add_pings(struct progress *progress, const struct rd_kafka_metadata_topic *found)
{
    for (int i = 0; i < found->partition_cnt; i++) {
        const struct rd_kafka_metadata_partition *partition = &found->partitions[i];
        if (partition->leader < 0 || ping_of(progress, partition->leader))
            continue;
        size_t at = progress->leader_count;
        *APPEND(progress->leaders, progress->leader_count) = partition->leader;
        *APPEND(progress->pings, at) = (struct kafka_ping){found->topic, partition->id, 1};
    }
}

/* False if no broker of the cluster answers but for metadata, which a bootstrap address can give.
 */
static bool ping_leaders(struct progress *progress, struct error *error)
{
    const struct kafka_inquiry *inquiry = progress->inquiry;
    for (size_t i = 0; i < inquiry->count; i++)
        if (exists(progress->found[i]))
            add_pings(progress, progress->found[i]);
    if (progress->leader_count == 0)
        return true;
    size_t brokers = (size_t)progress->replies[0]->broker_cnt;
    int timeout_ms = brokers > 1 ? inquiry->leader_timeout_ms : TIMEOUT_MS;
    kafka_ping_all(progress->handle, progress->pings, progress->leader_count, timeout_ms);
    size_t silent = 0;
    for (size_t i = 0; i < progress->leader_count; i++)
        silent += !progress->pings[i].answered;
    return silent < brokers || timeout_ms < TIMEOUT_MS ||
           unreachable(progress->handle, error, RD_KAFKA_RESP_ERR__TIMED_OUT);
}

static bool read_configs(const struct progress *progress, struct error *error)
{
    const struct kafka_inquiry *inquiry = progress->inquiry;
    size_t answerer = 0;
    while (answerer < progress->leader_count && !progress->pings[answerer].answered)
        answerer++;
    if (answerer == progress->leader_count)
        return true;
    struct kafka_description **topics =
        memory_zeroed(inquiry->count, sizeof(struct kafka_description *));
    size_t count = 0;
    for (size_t i = 0; i < inquiry->count; i++)
        if (exists(progress->found[i]))
            topics[count++] = &inquiry->topics[i];
    rd_kafka_resp_err_t code = kafka_topic_config_read(
        progress->handle, progress->leaders[answerer], topics, count, TIMEOUT_MS);
    free(topics);
    return !code || unreachable(progress->handle, error, code);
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

static void name_silent_leader(const struct progress *progress, int32_t leader,
                               struct kafka_description *topic)
{
    const struct rd_kafka_metadata *cluster = progress->replies[0];
    struct rd_kafka_metadata_broker broker = {0};
    for (int i = 0; i < cluster->broker_cnt; i++)
        if (cluster->brokers[i].id == leader)
            broker = cluster->brokers[i];
    topic->leader_silent = true;
    error_set(&topic->error, ERROR_TRANSIENT,
              "topic %s takes no records, and its rows wait: its leader, broker %d at %s:%d, does "
              "not answer",
              topic->name, leader, broker.host ? broker.host : "?", broker.port);
    error_hint(&topic->error, "check that broker, and its advertised listeners");
}

static void judge(const struct progress *progress, const struct rd_kafka_metadata_topic *found,
                  struct kafka_description *topic)
{
    rd_kafka_resp_err_t code = found ? found->err : RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC;
    if (exists(found)) {
        topic->partitions = found->partition_cnt;
        topic->replicas = topic->partitions ? found->partitions->replica_cnt : 0;
        code = check_partitions(found, topic->min_replicas);
    }
    topic->missing = is_missing(code);
    if (!found || code) {
        kafka_describe_refusal(&topic->error, topic->name, code);
        return;
    }
    for (int i = 0; i < found->partition_cnt && !topic->leader_silent; i++) {
        const struct kafka_ping *ping = ping_of(progress, found->partitions[i].leader);
        if (ping && !ping->answered)
            name_silent_leader(progress, found->partitions[i].leader, topic);
    }
}

bool kafka_describe_topics(rd_kafka_t *handle, const struct kafka_inquiry *inquiry,
                           struct error *error)
{
    if (inquiry->count == 0 && !inquiry->listing)
        return kafka_describe_cluster(handle, error);
    struct progress progress = {
        .handle = handle,
        .inquiry = inquiry,
        .replies = memory_zeroed(inquiry->count + 1, sizeof(struct rd_kafka_metadata *)),
        .found = memory_zeroed(inquiry->count, sizeof(struct rd_kafka_metadata_topic *))};
    bool answered = find_topics(&progress, error) && ping_leaders(&progress, error) &&
                    read_configs(&progress, error);
    for (size_t i = 0; answered && i < inquiry->count; i++)
        judge(&progress, progress.found[i], &inquiry->topics[i]);
    for (size_t i = 0; i < progress.reply_count; i++)
        rd_kafka_metadata_destroy(progress.replies[i]);
    free(progress.replies);
    free(progress.found);
    free(progress.pings);
    free(progress.leaders);
    return answered;
}

void kafka_describe_topic(rd_kafka_t *handle, struct kafka_description *topic)
{
    const struct kafka_inquiry inquiry = {topic, 1, TIMEOUT_MS};
    kafka_describe_topics(handle, &inquiry, &topic->error);
}
