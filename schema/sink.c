#include "schema/sink.h"

#include "runtime/record.h"
#include "runtime/text.h"

#define MAX_TOPIC 255
#define KAFKA_RULE "1 to 249 of a-z, A-Z, 0-9, '.', '_' and '-'"
#define KAFKA_LIMIT "message.max.bytes and the topic's max.message.bytes"
#define TEXT_RULE "1 to 255 bytes without control characters"

const char *const SINK_NAMES[] = {"kafka", "stdout", "webhook", "nats", "rabbitmq", NULL};

static bool is_short_text(struct slice name)
{
    for (size_t i = 0; i < name.size; i++)
        if ((unsigned char)name.data[i] < ' ' || name.data[i] == 0x7f)
            return false;
    return name.size > 0 && name.size <= MAX_TOPIC && text_utf8_prefix(name) == name.size;
}

/* Escaping does not keep a server from taking . and .. for steps in a path. */
static bool is_path_segment(struct slice name)
{
    return is_short_text(name) && !slice_is(name, ".") && !slice_is(name, "..");
}

/* Subjects that start with $ are the server's own, and a message there can delete a stream. */
static bool is_subject(struct slice name)
{
    if (!is_short_text(name) || *name.data == '$' || *name.data == '.' ||
        name.data[name.size - 1] == '.' || memmem(name.data, name.size, "..", 2) ||
        memmem(name.data, name.size, "_INBOX.", strlen("_INBOX.")) == name.data)
        return false;
    for (size_t i = 0; i < name.size; i++)
        if (strchr(" *>", name.data[i]))
            return false;
    return true;
}

/* stdout takes what Kafka would, so that a trial shows the same failures. */
const struct sink_rules SINK_RULES[SINK_KINDS] = {
    [SINK_KAFKA] = {"Kafka", record_topic_is_legal, KAFKA_RULE, KAFKA_LIMIT},
    [SINK_STDOUT] = {"standard output", record_topic_is_legal, KAFKA_RULE, KAFKA_LIMIT},
    [SINK_WEBHOOK] = {"webhook", is_path_segment, TEXT_RULE ", other than . and ..",
                      "webhook.max_size"},
    [SINK_NATS] = {"NATS", is_subject,
                   "up to 255 bytes of words between dots, without spaces, * or >, that do not "
                   "start with $ or _INBOX",
                   "nats.max_size"},
    [SINK_RABBITMQ] = {"RabbitMQ", is_short_text, TEXT_RULE, "rabbitmq.max_size"},
};
