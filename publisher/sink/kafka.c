#include "publisher/sink/kafka.h"

#include "publisher/sink/kafka_creator.h"
#include "publisher/sink/kafka_search.h"
#include "publisher/sink/kafka_transaction.h"
#include "runtime/invariant.h"
#include "runtime/kafka/producer.h"

struct cluster {
    struct destination destination;
    struct destination_setup setup;
    struct kafka_producer *shared;
    struct kafka_sink *sinks;
};

struct kafka_sink {
    struct sink sink;
    struct cluster *cluster;
    const struct outbox_settings *outbox;
    kafka_partitioner_fn *partitioner;
    callback_fn *changed;
    void *data;
    struct kafka_producer *apart; /* NULL unless it is isolated. */
    /* It is made when it is first needed, and kept, since it remembers its backoff. */
    struct kafka_producer *transactional;
    enum sink_mode mode; /* SINK_LOST is worked out, and never stored. */
    char *id;
    struct sink_call *call; /* The open one. */
    struct error *refusal;  /* Why the transactional producer could not be opened. */
    struct timer *timer;
    struct kafka_creator *creator; /* NULL unless it creates topics. */
    struct kafka_sink *next;
};

static struct kafka_producer *producer_of(struct sink *base)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    if (sink->mode == SINK_TRANSACTIONAL)
        return sink->transactional;
    return sink->apart ? sink->apart : sink->cluster->shared;
}

static struct sink_status status(struct sink *sink)
{
    const struct outage *brokers =
        ((struct kafka_sink *)sink)->cluster->setup.surroundings->brokers;
    struct kafka_producer *producer = producer_of(sink);
    const struct error *trouble =
        outage_is_on(brokers) ? &brokers->cause : kafka_producer_trouble(producer);
    return (struct sink_status){.ready = kafka_producer_is_ready(producer),
                                .away = outage_is_on(brokers),
                                .away_since = brokers->since,
                                .throttled = kafka_producer_throttled_ms(producer) > 0,
                                .trouble = trouble ? trouble->message : NULL};
}

static enum topic_state topic(struct sink *sink, const char *name, const char **why)
{
    enum topic_state state = kafka_producer_topic(producer_of(sink), name);
    struct kafka_creator *creator = ((struct kafka_sink *)sink)->creator;
    if (state == TOPIC_BLOCKED && creator && kafka_producer_lacks(producer_of(sink), name))
        return kafka_creator_want(creator, name, why);
    const struct error *cause =
        why && state == TOPIC_BLOCKED ? kafka_producer_why_blocked(producer_of(sink), name) : NULL;
    if (cause)
        *why = cause->message;
    return state;
}

static enum record_forecast forecast(struct sink *sink, const struct record *record,
                                     const char **why)
{
    return kafka_producer_forecast(producer_of(sink), record, why);
}

static void send_record(struct sink *sink, struct record *record)
{
    kafka_producer_send(producer_of(sink), record, ((struct kafka_sink *)sink)->partitioner);
}

static void abort_records(struct sink *sink)
{
    kafka_producer_abort(producer_of(sink));
}

static void answer(struct kafka_sink *sink, const struct error *error)
{
    struct sink_call *call = sink->call;
    sink->call = NULL;
    if (call)
        call->done(call, error);
}

/* A call that blocks in librdkafka may take long to notice that its producer has gone. */
static void on_own_changed(void *data)
{
    struct kafka_sink *sink = data;
    if (sink->call && !kafka_producer_client(sink->transactional)) {
        const struct error *cause =
            sink->refusal ? sink->refusal : kafka_producer_trouble(sink->transactional);
        struct error error;
        error_set(&error, ERROR_TRANSIENT, "Kafka transaction: its producer was given up");
        if (cause)
            error = *cause;
        answer(sink, &error);
    }
    sink->changed(sink->data);
}

static struct kafka_producer *make_producer(const struct cluster *cluster, bool transactional,
                                            callback_fn *changed, void *data)
{
    const struct surroundings *surroundings = cluster->setup.surroundings;
    return kafka_producer_new(surroundings->loop,
                              &(struct kafka_producer_options){.settings = surroundings->kafka,
                                                               .brokers = surroundings->brokers,
                                                               .transactional = transactional,
                                                               .changed = changed,
                                                               .data = data});
}

/* After an error that passes, the producer tries again by itself. */
static bool open_plain(const struct cluster *cluster, struct kafka_producer *producer,
                       struct error *error)
{
    if (kafka_producer_open(producer, NULL, error))
        return true;
    if (error_passes(error))
        outage_begin(cluster->setup.surroundings->brokers, error);
    return error_passes(error);
}

static void isolate(struct sink *base, bool apart)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    bool has_company = sink->cluster->sinks->next != NULL;
    if (apart && !sink->apart && has_company) {
        struct error error;
        sink->apart = make_producer(sink->cluster, false, on_own_changed, sink);
        open_plain(sink->cluster, sink->apart, &error);
    } else if (!apart && sink->apart) {
        kafka_producer_free(sink->apart);
        sink->apart = NULL;
    }
}

static enum sink_mode mode(struct sink *base)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    if (sink->mode == SINK_LEAVING && kafka_producer_is_closed(sink->transactional) && !sink->call)
        sink->mode = SINK_PLAIN;
    bool lost = sink->mode == SINK_TRANSACTIONAL && !kafka_producer_client(sink->transactional);
    return lost ? SINK_LOST : sink->mode;
}

/* Returns the client to make the call with. Without one, the call fails on the loop's next turn. */
static struct kafka_client *open_call(struct kafka_sink *sink, struct sink_call *call)
{
    INVARIANT(!sink->call && sink->mode == SINK_TRANSACTIONAL);
    sink->call = call;
    struct kafka_client *client = kafka_producer_client(sink->transactional);
    if (!client)
        timer_after(sink->timer, 0);
    return client;
}

static void on_fenced(void *data, struct kafka_outcome outcome)
{
    struct kafka_sink *sink = data;
    if (sink->call && !outcome.error)
        pairs_add_all(&((struct sink_fence *)sink->call)->markers, outcome.markers);
    answer(sink, outcome.error);
}

static void fence(struct sink *base, struct sink_fence *fence)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    const struct destination_setup *setup = &sink->cluster->setup;
    INVARIANT(mode(base) == SINK_PLAIN);
    if (!sink->transactional)
        sink->transactional = make_producer(sink->cluster, true, on_own_changed, sink);
    sink->mode = SINK_TRANSACTIONAL;
    free(sink->id);
    sink->id = memory_format("%s%s", setup->transactional_prefix, fence->identity);
    struct error error;
    free(sink->refusal);
    sink->refusal = kafka_producer_open(sink->transactional, sink->id, &error)
                        ? NULL
                        : memory_copy(&error, sizeof error);
    struct kafka_client *client = open_call(sink, &fence->call);
    if (client)
        kafka_transaction_init(client, setup->surroundings->kafka, setup->surroundings->log,
                               sink->id, on_fenced, sink);
}

static void on_searched(void *data, const struct error *error, const struct sink_search *result)
{
    struct kafka_sink *sink = data;
    struct sink_search *search = (struct sink_search *)sink->call;
    if (search && !error) {
        memcpy(search->events, result->events, search->count * sizeof *search->events);
        search->compacted = result->compacted;
    }
    answer(sink, error);
}

static void search(struct sink *base, struct sink_search *search)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    struct kafka_client *client = open_call(sink, &search->call);
    /* A record that carries its row's time can have any. */
    if (sink->outbox->debezium.timestamp_column)
        search->age_ms = UINT64_MAX;
    if (client)
        kafka_search(client, sink->cluster->setup.surroundings, sink->id, search, on_searched,
                     sink);
}

static bool begin(struct sink *sink, struct error *error)
{
    struct kafka_client *client = kafka_producer_client(producer_of(sink));
    return client
               ? kafka_transaction_begin(client, error)
               : error_set(error, ERROR_TRANSIENT, "Kafka transaction: its producer was given up");
}

static void on_committed(void *data, struct kafka_outcome outcome)
{
    struct kafka_sink *sink = data;
    struct error explained;
    const struct error *error = outcome.error;
    if (outcome.topic_denied)
        kafka_producer_blame_topics(sink->transactional, error->message);
    if (!error)
        kafka_producer_committed(sink->transactional);
    const struct error *trouble = kafka_producer_trouble(sink->transactional);
    if (error && trouble && error_passes(error)) {
        error_set(&explained, error->class, "%.300s: %.300s", error->message, trouble->message);
        error = &explained;
    }
    answer(sink, error);
}

static void commit(struct sink *base, struct sink_call *call, const struct list *topics,
                   const char *marker)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    struct kafka_client *client = open_call(sink, call);
    if (client)
        kafka_transaction_commit(client, sink->id, topics, marker,
                                 kafka_producer_throttled_ms(sink->transactional), on_committed,
                                 sink);
}

static void leave(struct sink *base)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    INVARIANT(sink->mode == SINK_TRANSACTIONAL);
    sink->mode = SINK_LEAVING;
    kafka_producer_abort(sink->transactional);
    timer_after(sink->timer, 0);
}

static struct sink *attach(struct destination *destination, const struct outbox_settings *outbox,
                           callback_fn *changed, void *data)
{
    static const struct sink_type TYPE = {status,        topic,   forecast, send_record,
                                          abort_records, isolate, mode,     fence,
                                          search,        begin,   commit,   leave};
    struct cluster *cluster = (struct cluster *)destination;
    const struct surroundings *surroundings = cluster->setup.surroundings;
    /* RayTree's consumers expect librdkafka's hash, and all others Java's. */
    bool raytree = outbox->layout == LAYOUT_ENTITY && outbox->format == FORMAT_RAYTREE;
    struct kafka_sink *sink = memory_zeroed(1, sizeof *sink);
    *sink = (struct kafka_sink){
        .sink = {&TYPE,
                 {.lasting = true,
                  .transactions = true,
                  .max_record = kafka_settings_max_record(surroundings->kafka)}},
        .cluster = cluster,
        .outbox = outbox,
        .partitioner = kafka_settings_partitioner(surroundings->kafka,
                                                  (enum kafka_partitioner)outbox->partitioner,
                                                  raytree ? PARTITIONER_CRC32 : PARTITIONER_AUTO),
        .changed = changed,
        .data = data,
        .timer = timer_new(surroundings->loop, on_own_changed, sink),
        .next = cluster->sinks};
    if (outbox->creation.enabled)
        sink->creator = kafka_creator_new(surroundings, outbox, cluster->shared, changed, data);
    cluster->sinks = sink;
    return &sink->sink;
}

static void on_shared_changed(void *data)
{
    for (struct kafka_sink *sink = ((struct cluster *)data)->sinks; sink; sink = sink->next)
        sink->changed(sink->data);
}

static bool is_reachable(const struct destination *destination)
{
    return kafka_producer_is_ready(((const struct cluster *)destination)->shared);
}

static void detach(struct destination *destination, struct sink *base)
{
    struct kafka_sink *sink = (struct kafka_sink *)base;
    struct kafka_sink **link = &((struct cluster *)destination)->sinks;
    while (*link != sink)
        link = &(*link)->next;
    *link = sink->next;
    kafka_creator_free(sink->creator);
    kafka_producer_free(sink->apart);
    kafka_producer_free(sink->transactional);
    timer_free(sink->timer);
    free(sink->refusal);
    free(sink->id);
    free(sink);
}

static void free_cluster(struct destination *destination)
{
    struct cluster *cluster = (struct cluster *)destination;
    for (struct kafka_sink *sink = cluster->sinks, *next; sink; sink = next) {
        next = sink->next;
        detach(destination, &sink->sink);
    }
    kafka_producer_free(cluster->shared);
    free(cluster);
}

struct destination *kafka_open(const struct destination_setup *setup, struct error *error)
{
    struct cluster *cluster = memory_zeroed(1, sizeof *cluster);
    *cluster = (struct cluster){
        .destination = {attach, detach, .is_reachable = is_reachable, .free = free_cluster},
        .setup = *setup};
    cluster->shared = make_producer(cluster, false, on_shared_changed, cluster);
    struct error failure;
    if (open_plain(cluster, cluster->shared, &failure))
        return &cluster->destination;
    *error = failure;
    free_cluster(&cluster->destination);
    return NULL;
}
