/* The sinks other than Kafka. */
#include "cli/check/findings.h"

#include "publisher/sink/sink.h"
#include "schema/layout.h"

struct examined {
    struct findings *findings;
    const char *subject;
};

static void on_found(void *data, const struct error *finding)
{
    const struct examined *examined = data;
    enum grade grade = finding->class == ERROR_NONE        ? GRADE_OK
                       : finding->class == ERROR_TRANSIENT ? GRADE_WARNING
                                                           : GRADE_FAILED;
    findings_add(examined->findings, grade, examined->subject,
                 *finding->hint ? finding->hint : "start the server, or mend the settings", "%s",
                 finding->message);
}

void check_sinks(struct findings *findings)
{
    struct invocation *invocation = findings->invocation;
    const struct declared *declared = &invocation->settings->declared;
    for (size_t i = 0; i < declared->outbox_count; i++) {
        const struct outbox_settings *outbox = &declared->outboxes[i];
        struct list *topics = &findings->sink_topics[i];
        /* Where rows can name their topic, one made of the table's name may never be used. */
        bool is_optional = layout_row(outbox)->topic && outbox->topic_from_name;
        if (*outbox->topic && !is_optional && !strchr(outbox->topic, '{') &&
            !list_has(topics, outbox->topic))
            list_add(topics, outbox->topic);
        if (outbox->dead_letter_topic && !list_has(topics, outbox->dead_letter_topic))
            list_add(topics, outbox->dead_letter_topic);
        char *subject = memory_format("sink of %s", outbox->table.display);
        sinks_examine(&(struct examination){&invocation->loop, invocation->log, outbox, topics,
                                            on_found, &(struct examined){findings, subject}});
        free(subject);
    }
}
