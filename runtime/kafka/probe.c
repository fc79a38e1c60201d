#include "runtime/kafka/probe.h"

#include "runtime/kafka/client.h"
#include "runtime/kafka/inflow.h"

#define SILENCE_MS 30000
#define RESPONSE_BUDGET (8 << 20)

/* Replaces `error` by the library's own complaint, which says more than a timeout. */
static void serve(struct kafka_probe *probe, struct error *error)
{
    rd_kafka_queue_t *queue = rd_kafka_queue_get_main(probe->handle);
    struct error complaint;
    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(queue, 0));
         rd_kafka_event_destroy(event))
        if (kafka_handle_event(event, probe->settings, &complaint) && error &&
            rd_kafka_event_error(event) != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
            snprintf(error->message, sizeof error->message, "%s", complaint.message);
            if (*complaint.hint)
                error_hint(error, "%s", complaint.hint);
        }
    rd_kafka_queue_destroy(queue);
}

bool kafka_probe_open(struct kafka_probe *probe, const struct kafka_settings *settings,
                      const char *group, struct log *log, struct error *error)
{
    struct pairs defaults = {0};
    if (group)
        pairs_set(&defaults, "group.id", group);
    pairs_set(&defaults, "enable.auto.commit", "false");
    pairs_set(&defaults, "enable.partition.eof", "true");
    pairs_set(&defaults, "auto.offset.reset", "earliest");
    pairs_set(&defaults, "fetch.wait.max.ms", "20");
    /* With a full queue librdkafka stops fetching for a second. */
    pairs_set(&defaults, "queued.min.messages", "500000");
    pairs_set(&defaults, "queued.max.messages.kbytes", "200000");
    char largest[24];
    snprintf(largest, sizeof largest, "%zu", kafka_settings_max_record(settings));
    pairs_set(&defaults, "fetch.max.bytes", largest);
    pairs_set(&defaults, "fetch.error.backoff.ms", "25");
    rd_kafka_conf_t *conf = kafka_settings_configure(settings, &defaults, log, error);
    pairs_free(&defaults);
    struct kafka_inflow *inflow = kafka_inflow_new();
    if (conf)
        kafka_inflow_configure(inflow, conf);
    *probe = (struct kafka_probe){NULL, settings, log, inflow, {settings, log}};
    probe->handle = kafka_handle_new(RD_KAFKA_CONSUMER, conf, &probe->origin, error);
    if (!probe->handle)
        return false;
    /* The token's command has a deadline of its own, which may be longer than that of a question.
     */
    char *token =
        settings->token ? credential_get(settings->token, log, &(uint64_t){0}, error) : NULL;
    if (settings->token && !token)
        return false;
    free(token);
    if (kafka_describe_cluster(probe->handle, error))
        return true;
    serve(probe, error);
    return false;
}

void kafka_probe_close(struct kafka_probe *probe)
{
    if (probe->handle)
        rd_kafka_destroy_flags(probe->handle, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
    if (probe->inflow)
        kafka_inflow_free(probe->inflow);
}

void kafka_probe_topic(struct kafka_probe *probe, struct kafka_description *topic)
{
    serve(probe, NULL);
    kafka_describe_topic(probe->handle, topic);
}

static bool read_to_the_end(struct kafka_probe *probe, int32_t partitions,
                            void (*visit)(const rd_kafka_message_t *message, void *data),
                            void *data, struct error *error)
{
    bool *ended = memory_zeroed((size_t)partitions, sizeof *ended);
    bool fine = true;
    /* A deferred batch comes again, and one that is damaged fails again. */
    uint64_t excused = kafka_inflow_deferrals(probe->inflow);
    for (uint64_t count = 0; fine && partitions > 0; count++) {
        rd_kafka_message_t *message = kafka_inflow_take(probe->inflow, SILENCE_MS);
        if (!message) {
            fine = error_set(error, ERROR_CONNECTION, "Kafka has sent nothing for %d s",
                             SILENCE_MS / 1000);
            break;
        }
        if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
            partitions -= !ended[message->partition];
            ended[message->partition] = true;
        } else if (message->err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION &&
                   excused < kafka_inflow_deferrals(probe->inflow)) {
            excused++;
        } else if (message->err) {
            fine = error_set(error, ERROR_FATAL, "%s", rd_kafka_message_errstr(message));
        } else if (!ended[message->partition]) {
            visit(message, data);
        }
        rd_kafka_message_destroy(message);
        if (count % 4096 == 0)
            serve(probe, NULL);
    }
    free(ended);
    return fine;
}

bool kafka_probe_read(struct kafka_probe *probe, const struct kafka_description *topic,
                      void (*visit)(const rd_kafka_message_t *message, void *data), void *data,
                      struct error *error)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(probe->handle, topic->name, NULL);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(probe->handle);
    kafka_inflow_bound(probe->inflow, queue, RESPONSE_BUDGET);
    int32_t started = 0;
    while (handle && started < topic->partitions &&
           rd_kafka_consume_start_queue(handle, started, RD_KAFKA_OFFSET_BEGINNING, queue) == 0)
        started++;
    bool fine = started == topic->partitions
                    ? read_to_the_end(probe, started, visit, data, error)
                    : error_set(error, ERROR_FATAL, "%s", rd_kafka_err2str(rd_kafka_last_error()));
    while (started > 0)
        rd_kafka_consume_stop(handle, --started);
    kafka_inflow_bound(probe->inflow, NULL, 0);
    rd_kafka_queue_destroy(queue);
    if (handle)
        rd_kafka_topic_destroy(handle);
    return fine || error_wrap(error, "cannot read topic %s", topic->name);
}

struct slice kafka_message_header(const rd_kafka_message_t *message, const char *name)
{
    rd_kafka_headers_t *headers;
    const void *value = NULL;
    size_t size = 0;
    if (!rd_kafka_message_headers(message, &headers))
        rd_kafka_header_get_last(headers, name, &value, &size);
    return (struct slice){value, size};
}
