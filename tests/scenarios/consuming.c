#include "scenarios/consuming.h"

static void send_to(rd_kafka_t *producer, const char *topic, int partition, const char *key,
                    struct slice value, const char *headers)
{
    rd_kafka_headers_t *list = rd_kafka_headers_new(1);
    const char *equals = strchr(headers, '=');
    if (equals)
        rd_kafka_header_add(list, headers, equals - headers, equals + 1, -1);
    require(!rd_kafka_producev(producer, RD_KAFKA_VTYPE_TOPIC, topic, RD_KAFKA_VTYPE_PARTITION,
                               partition, RD_KAFKA_VTYPE_KEY, key, slice_of(key).size,
                               RD_KAFKA_VTYPE_VALUE, value.data, value.size, RD_KAFKA_VTYPE_HEADERS,
                               list, RD_KAFKA_VTYPE_MSGFLAGS, RD_KAFKA_MSG_F_COPY,
                               RD_KAFKA_VTYPE_END),
            "cannot produce");
}

static void finish(rd_kafka_t *producer)
{
    require(!rd_kafka_flush(producer, PATIENCE_MS), "cannot produce");
    rd_kafka_destroy(producer);
}

/* Knowing the topic early spares librdkafka 2.0 a wait of a second. */
static rd_kafka_t *open_producer(struct world *w, const char *properties)
{
    rd_kafka_t *producer = client_new(RD_KAFKA_PRODUCER, w->brokers, properties);
    topic_size(producer, w->topic, 1);
    return producer;
}

void produce_numbers(struct world *w, int partition, int first, int count)
{
    rd_kafka_t *producer = open_producer(w, "max.in.flight=1");
    for (int n = first; n < first + count; n++)
        send_to(producer, w->topic, partition, NULL, slice_of(text("{\"n\": %d}", n)), "");
    finish(producer);
}

void produce_record(struct world *w, int partition, const char *key, struct slice value,
                    const char *headers, const char *properties)
{
    rd_kafka_t *producer = open_producer(w, properties);
    send_to(producer, w->topic, partition, key, value, headers);
    finish(producer);
}

void recreate_topic(struct world *w, int partitions, const char *config)
{
    topic_delete(w->brokers, w->topic);
    topic_create(w->brokers, w->topic, partitions, config);
    /* The broker hears of both after the controller has answered, and serves the old log until
     * then. */
    rd_kafka_t *client = client_new(RD_KAFKA_PRODUCER, w->brokers, "");
    await(topic_size(client, w->topic, partitions) == 0);
    rd_kafka_destroy(client);
}

const char *feed_cause(struct world *w, const char *table)
{
    return sql(w, text("SELECT coalesce(max(cause), '') FROM pgcrier.feed_status() WHERE "
                       "\"table\"::regclass = '%s'::regclass",
                       table));
}

void stage_orders(struct world *w, const char *columns)
{
    create_topic(w, "@T", 3, "");
    sql(w, text("CREATE TABLE orders (id int PRIMARY KEY, %s)", columns));
    configure(w, "outboxes: [{table: outbox, topic: '@T', entity: {capture: orders}}]\n"
                 "mirrors: [{table: copy, topic: '@T'}]");
    command(w, 0, "migrate");
}

bool copy_is_equal(struct world *w, const char *columns)
{
    const char *rows = text("(SELECT array_agg(ROW(id, %s)::text ORDER BY id) FROM", columns);
    return holds(w, text("%s orders) IS NOT DISTINCT FROM %s copy)", rows, rows));
}
