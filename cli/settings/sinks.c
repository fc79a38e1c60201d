#include "cli/settings/sinks.h"

#include "schema/template.h"

static bool refuse_topic(const struct outbox_settings *outbox, const char *setting,
                         const char *topic, struct error *error)
{
    return error_set(error, ERROR_SETTINGS,
                     "%s: \"%.300s\" is no legal topic name; sink: %s allows %s", setting, topic,
                     SINK_NAMES[outbox->sink], SINK_RULES[outbox->sink].topic_rule);
}

bool sink_settings_check_topic(const struct outbox_settings *outbox, const char *setting,
                               const char *topic, struct error *error)
{
    return SINK_RULES[outbox->sink].allows_topic(slice_of(topic)) ||
           refuse_topic(outbox, setting, topic, error);
}

static bool check_topics(const struct outbox_settings *outbox, struct error *error)
{
    /* There is none if the user's has been refused, and it is empty if only rows name topics. */
    if (outbox->topic && *outbox->topic && !outbox->topic_from_name) {
        struct template template;
        bool legal = template_parse(&template, outbox->topic, error) &&
                     template_suits_topic(&template, SINK_RULES[outbox->sink].allows_topic);
        template_free(&template);
        if (!legal)
            return refuse_topic(outbox, "topic", outbox->topic, error);
    }
    return !outbox->dead_letter_topic ||
           sink_settings_check_topic(outbox, "dead_letter_topic", outbox->dead_letter_topic, error);
}

bool sink_settings_complete(struct outbox_settings *outbox, struct error *error)
{
    if (outbox->delivery == DELIVERY_EXACTLY_ONCE && outbox->sink != SINK_KAFKA)
        return error_set(error, ERROR_SETTINGS, "delivery: exactly-once needs sink: kafka");
    return check_topics(outbox, error);
}
