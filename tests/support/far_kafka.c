/* The shared Kafka as a far end. It asks for the password only with TLS. */
#include "support/far_end.h"

#include "support/topic.h"

static const char *address(const struct far_end *end)
{
    return *(const char **)end->state;
}

static void add_topic(struct far_end *end, const char *name, int capacity)
{
    require(!capacity, "a topic of Kafka's is never full");
    topic_create(address(end), name, 3, text("max.message.bytes=%d", FAR_END_MAX_SIZE));
}

static void take(const rd_kafka_message_t *message, void *data)
{
    struct far_end *end = data;
    struct buffer headers = {0};
    if (message->key)
        arrival_add_header(&headers, slice_of("pgcrier-key"),
                           (struct slice){message->key, message->key_len});
    rd_kafka_headers_t *all = NULL;
    rd_kafka_message_headers(message, &all);
    const char *name;
    const void *value;
    for (size_t i = 0, size; all && !rd_kafka_header_get_all(all, i, &name, &value, &size); i++)
        arrival_add_header(&headers, slice_of(name), (struct slice){value, size});
    *APPEND(end->arrivals, end->arrival_count) =
        arrival_of(slice_of(rd_kafka_topic_name(message->rkt)),
                   (struct slice){message->payload, message->len}, buffer_text(&headers));
    buffer_free(&headers);
}

static void collect(struct far_end *end)
{
    far_end_forget(end);
    for (size_t i = 0; i < end->topics.count; i++)
        topic_scan(address(end), end->topics.items[i], take, end);
}

static const char *settings(const struct far_access *access)
{
    const char *brokers = text("brokers: '%s:%d'\n", access->host, access->port);
    if (!access->ca_file)
        return brokers;
    return text("%skafka_password_file: '%s'\nkafka: {security.protocol: SASL_SSL, sasl.mechanism: "
                "PLAIN, sasl.username: alice, ssl.ca.location: '%s'}\n",
                brokers, access->password_file, access->ca_file);
}

struct far_end *far_kafka(const struct broker *broker, int detour, const char *folder)
{
    static const struct far_end_type TYPE = {"kafka", .add_topic = add_topic, collect, settings};
    struct far_end *end = far_end_new(&TYPE, folder, sizeof(const char *));
    *(const char **)end->state = broker->address;
    end->port = broker->nodes->detour_ports[detour];
    end->proxy_port = broker->nodes->advertised_ports[detour];
    end->tls_port = broker->sasl_tls_port;
    end->certificate = (struct certificate){broker->certificate, broker->key};
    return end;
}
