#include "cli/check/findings.h"

#include "publisher/registry/registry.h"
#include "runtime/kafka/probe.h"
#include "schema/layout.h"

static void note(struct list *topics, const char *topic)
{
    if (topic && record_topic_is_legal(slice_of(topic)) && !list_has(topics, topic))
        list_add(topics, topic);
}

static void check_limits(struct findings *findings, const struct kafka_description *topic,
                         const char *subject)
{
    const struct settings *settings = findings->invocation->settings;
    if (!topic->config_known) {
        findings_add(findings, GRADE_WARNING, subject, "allow DescribeConfigs on it",
                     "its configuration cannot be read, so it is taken to be not compacted");
        return;
    }
    findings_add(findings, GRADE_OK, subject, NULL,
                 "%d partitions, %d replicas, max.message.bytes %zu%s", topic->partitions,
                 topic->replicas, topic->max_batch_bytes, topic->compacted ? ", compacted" : "");
    size_t largest = kafka_settings_max_record(&settings->kafka);
    if (topic->max_batch_bytes < largest)
        findings_add(findings, GRADE_WARNING, subject,
                     "raise its max.message.bytes if events can be that large",
                     "it refuses records of %zu to %zu bytes, whose rows would be quarantined",
                     topic->max_batch_bytes, largest);
    if (topic->replicas > 1 && topic->min_replicas < 2)
        findings_add(findings, GRADE_WARNING, subject, "set min.insync.replicas=2",
                     "it may acknowledge a record that only one broker has");
    for (size_t i = 0; topic->compacted && i < settings->declared.outbox_count; i++)
        if (settings->declared.outboxes[i].sink == SINK_KAFKA &&
            settings->declared.outboxes[i].delivery == DELIVERY_AT_LEAST_ONCE &&
            strcmp(settings->declared.outboxes[i].topic, topic->name) == 0)
            findings_add(findings, GRADE_WARNING, subject, "set delivery: exactly-once",
                         "a late resend would become its key's surviving value");
}

static bool may_be_created(const struct declared *declared, const char *topic)
{
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        if (outbox->creation.enabled && (layout_row(outbox)->topic || strchr(outbox->topic, '{') ||
                                         strcmp(outbox->topic, topic) == 0 ||
                                         slice_is(slice_of(outbox->dead_letter_topic), topic)))
            return true;
    }
    return false;
}

static void check_registries(struct findings *findings)
{
    const struct declared *declared = &findings->invocation->settings->declared;
    struct list asked = {0};
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct registry_settings *registry = &declared->outboxes[i].registry;
        if (!outbox_uses_registry(&declared->outboxes[i]) || list_has(&asked, registry->url))
            continue;
        list_add(&asked, registry->url);
        struct error error;
        if (registry_probe(registry, findings->invocation->log, &error))
            findings_add(findings, GRADE_OK, "schema registry", NULL, "it answers");
        else
            findings_fail(findings, "schema registry", &error, "check schema_registry.url");
    }
    list_free(&asked);
}

static void check_topics(struct findings *findings, struct kafka_probe *probe,
                         const struct list *names, const struct list *done)
{
    for (size_t i = 0; i < names->count; i++) {
        if (done && list_has(done, names->items[i]))
            continue;
        struct kafka_description topic = {.name = names->items[i]};
        char *subject = memory_format("topic %s", topic.name);
        kafka_probe_topic(probe, &topic);
        if (topic.missing && may_be_created(&findings->invocation->settings->declared, topic.name))
            findings_add(findings, GRADE_OK, subject, NULL,
                         "it does not exist, and create_topics will create it");
        else if (topic.missing && done && !list_has(&findings->chosen_topics, topic.name))
            findings_add(findings, GRADE_OK, subject, NULL,
                         "it does not exist, so every row must name its topic");
        else if (topic.missing && done)
            findings_add(findings, GRADE_WARNING, subject, topic.error.hint,
                         "it does not exist, so rows that name no topic would wait");
        else if (topic.error.class != ERROR_NONE)
            findings_fail(findings, subject, &topic.error, "bring its brokers back");
        else
            check_limits(findings, &topic, subject);
        free(subject);
    }
}

void check_kafka(struct findings *findings)
{
    const struct settings *settings = findings->invocation->settings;
    for (size_t i = 0; i < settings->declared.outbox_count; i++) {
        const struct outbox_settings *outbox = &settings->declared.outboxes[i];
        if (outbox->sink != SINK_KAFKA)
            continue;
        note(layout_row(outbox)->topic && !layout_of(outbox)->copy_suffix
                 ? &findings->default_topics
                 : &findings->topics,
             outbox->topic);
        if (!outbox->topic_from_name)
            note(&findings->chosen_topics, outbox->topic);
        note(&findings->topics, outbox->dead_letter_topic);
    }
    for (size_t i = 0; i < settings->declared.feed_count; i++)
        for (size_t t = 0; t < settings->declared.feeds[i].topics.count; t++)
            note(&findings->topics, settings->declared.feeds[i].topics.items[t]);

    struct error error = {0};
    bool too_old = kafka_settings_explain_login(&settings->kafka, &error);
    findings_add(findings, too_old ? GRADE_WARNING : GRADE_OK, "librdkafka", error.hint,
                 "version %s%s", rd_kafka_version_str(),
                 too_old ? " does SCRAM only with Kafka 3" : "");
    struct kafka_probe probe;
    if (kafka_probe_open(&probe, &settings->kafka, NULL, findings->invocation->log, &error)) {
        findings_add(findings, GRADE_OK, "brokers", NULL, "they answer");
        check_topics(findings, &probe, &findings->topics, NULL);
        check_topics(findings, &probe, &findings->default_topics, &findings->topics);
    } else {
        findings_fail(findings, "brokers", &error, "check the kafka settings");
    }
    kafka_probe_close(&probe);
    check_registries(findings);
}
