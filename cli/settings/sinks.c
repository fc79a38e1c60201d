#include "cli/settings/sinks.h"

#include "publisher/sink/sink.h"
#include "publisher/sink/webhook/url.h"
#include "runtime/codec.h"
#include "runtime/http_client.h"

static bool has_scheme(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0 &&
           strncmp(url + strlen(scheme), "://", 3) == 0;
}

bool check_webhook_url(const char *key, const char *value, struct error *error)
{
    (void)key;
    struct template url;
    bool valid = webhook_url_parse(&url, value, error);
    template_free(&url);
    return valid;
}

/* After its scheme, it has the form of a URL for HTTP. */
static bool check_server_url(struct slice url, const char *plain, const char *secure,
                             struct error *error)
{
    if (!has_scheme(url.data, plain) && !has_scheme(url.data, secure))
        return error_set(error, ERROR_SETTINGS, "the URL must start with %s:// or %s://", secure,
                         plain);
    const char *rest = strchr(url.data, ':');
    if (memchr(url.data, '{', url.size) || memchr(url.data, '?', url.size) || rest[3] == '/')
        return error_set(error, ERROR_SETTINGS,
                         "the URL needs a host, and takes no query or {column}");
    char *likeness = memory_format("http%.*s", (int)(url.size - (size_t)(rest - url.data)), rest);
    bool valid = http_url_check(likeness, error);
    free(likeness);
    return valid;
}

bool check_nats_url(const char *key, const char *value, struct error *error)
{
    (void)key;
    do {
        struct slice url = {value, strcspn(value, ", ")};
        if (!check_server_url(url, "nats", "tls", error))
            return false;
        value += url.size + strspn(value + url.size, ", ");
    } while (*value);
    return true;
}

bool check_rabbitmq_url(const char *key, const char *value, struct error *error)
{
    (void)key;
    return check_server_url(slice_of(value), "amqp", "amqps", error);
}

bool check_exchange(const char *key, const char *value, struct error *error)
{
    (void)key;
    return SINK_RULES[SINK_RABBITMQ].allows_topic(slice_of(value)) ||
           error_set(error, ERROR_SETTINGS, "a name has %s", SINK_RULES[SINK_RABBITMQ].topic_rule);
}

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

static bool refuse(struct error *error, const char *problem)
{
    return error_set(error, ERROR_SETTINGS, "%s", problem);
}

static bool complete_webhook(struct outbox_settings *outbox, struct error *error)
{
    const struct endpoint_settings *webhook = &outbox->endpoint;
    struct template url;
    webhook_url_parse(&url, webhook->url, error);
    bool varies = webhook_url_varies_by_row(&url);
    bool has_columns = webhook_url_add_columns(&url, &outbox->headers) > 0;
    template_free(&url);
    if (varies && webhook->batch > 1)
        return refuse(error, "with webhook.batch, webhook.url can hold only {topic}");
    if (has_columns && outbox->dead_letter_topic)
        return refuse(error, "with dead_letter_topic, webhook.url can hold only {topic} and {key}");
    if (webhook->structured && outbox->format != FORMAT_CLOUDEVENTS)
        return refuse(error, "webhook.structured needs format: cloudevents");
    if ((webhook->structured || webhook->batch > 1) && outbox->compression != COMPRESSION_NONE)
        return refuse(error, "compression does not go with webhook.batch or webhook.structured");
    for (size_t i = 0; i < webhook->headers.count && webhook->token_file; i++)
        if (strcasecmp(webhook->headers.items[i].name, "authorization") == 0)
            return refuse(error,
                          "webhook.token_file and a header Authorization do not go together");
    return true;
}

static bool check_nats(const struct endpoint_settings *nats, struct error *error)
{
    if (!nats->user != !nats->password_file)
        return refuse(error, "nats.user and nats.password_file need each other");
    return !!nats->user + !!nats->token_file + !!nats->credentials_file +
                   !!strchr(nats->url, '@') <=
               1 ||
           refuse(error, "give one login: nats.user, nats.token_file, nats.credentials_file, or "
                         "one in nats.url");
}

static bool complete_endpoint(struct outbox_settings *outbox, struct error *error)
{
    const struct endpoint_settings *endpoint = &outbox->endpoint;
    const char *name = SINK_NAMES[outbox->sink];
    if (!sinks_include((enum sink_kind)outbox->sink))
        return error_set(error, ERROR_SETTINGS,
                         "this build has no sink: %s, since its library was left out", name);
    if (!endpoint->url)
        return error_set(error, ERROR_SETTINGS, "sink: %s needs a valid %s.url", name, name);
    if (endpoint->key_file && !endpoint->cert_file)
        return error_set(error, ERROR_SETTINGS, "%s.key_file needs %s.cert_file", name, name);
    if ((endpoint->ca_file || endpoint->cert_file) &&
        (has_scheme(endpoint->url, "http") || has_scheme(endpoint->url, "amqp")))
        return error_set(error, ERROR_SETTINGS, "%s.%s is set, but %s.url does not ask for TLS",
                         name, endpoint->ca_file ? "ca_file" : "cert_file", name);
    if (outbox->sink == SINK_WEBHOOK)
        return complete_webhook(outbox, error);
    return outbox->sink != SINK_NATS || check_nats(endpoint, error);
}

bool sink_settings_complete(struct outbox_settings *outbox, struct error *error)
{
    if (outbox->delivery == DELIVERY_EXACTLY_ONCE && outbox->sink != SINK_KAFKA)
        return error_set(error, ERROR_SETTINGS, "delivery: exactly-once needs sink: kafka");
    return check_topics(outbox, error) &&
           (outbox->sink == SINK_KAFKA || outbox->sink == SINK_STDOUT ||
            complete_endpoint(outbox, error));
}
