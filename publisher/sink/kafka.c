#include "publisher/sink/sink.h"

const char *const SINK_NAMES[] = {"kafka", "stdout", NULL};

static bool is_ready(void *producer)
{
    return kafka_producer_is_ready(producer);
}

static enum topic_state topic(void *producer, const char *name)
{
    return kafka_producer_topic(producer, name);
}

static const struct list *blocked(void *producer, uint64_t *revision)
{
    return kafka_producer_blocked(producer, revision);
}

static const struct error *why_blocked(void *producer, const char *name)
{
    return kafka_producer_why_blocked(producer, name);
}

static void send_record(void *producer, struct record *record, kafka_partitioner_fn *partitioner)
{
    kafka_producer_send(producer, record, partitioner);
}

static void abort_producer(void *producer)
{
    kafka_producer_abort(producer);
}

static void free_producer(void *producer)
{
    kafka_producer_free(producer);
}

struct sink sink_kafka(struct kafka_producer *producer)
{
    static const struct sink_type TYPE = {is_ready,    topic,          blocked,      why_blocked,
                                          send_record, abort_producer, free_producer};
    return (struct sink){&TYPE, producer};
}
