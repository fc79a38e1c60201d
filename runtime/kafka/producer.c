#include "runtime/kafka/producer.h"

#include "runtime/backoff.h"
#include "runtime/invariant.h"
#include "runtime/kafka/advice.h"
#include "runtime/kafka/flow.h"
#include "runtime/kafka/forecast.h"
#include "runtime/kafka/inquiries.h"
#include "runtime/kafka/quota.h"
#include "runtime/kafka/stalls.h"
#include "runtime/state.h"

#include <time.h>

/* When a handle is given up, replies that are on their way still save their records from a resend.
 */
#define LAST_REPLIES_MS 1000
#define LAST_HEALTHY_REPLIES_MS 300
#define PURGE_AGAIN_MS 200
#define MAX_REOPEN_DELAY_MS 5000
/* A record is called unacceptable only by limits that were read this lately. */
#define LIMITS_FRESH_MS 500
/* Our clock may be the wrong one, so a timestamp is judged only after a broker has refused one. */
#define TIMESTAMPS_SUSPECT_MS 60000

enum handle_state { HANDLE_NONE, HANDLE_OPEN, HANDLE_GIVEN_UP };

static const struct state_rule HANDLE[] = {
    [HANDLE_NONE] = {"no producer", STATE_TO(HANDLE_OPEN)},
    [HANDLE_OPEN] = {"producing", STATE_TO(HANDLE_GIVEN_UP) | STATE_TO(HANDLE_NONE)},
    [HANDLE_GIVEN_UP] = {"giving the producer up", STATE_TO(HANDLE_NONE)},
};

struct kafka_producer {
    uv_loop_t *loop;
    struct kafka_producer_options options;
    enum handle_state state;
    struct kafka_client *client;
    enum batch_codec codec;
    struct kafka_topics topics;
    struct kafka_inquiries *inquiries;
    struct kafka_stalls *stalls;
    struct kafka_quota *quota;
    bool tls_failed;
    struct outage halts;
    struct kafka_flow flow;
    uint64_t failures; /* handles given up since a record was last delivered */
    uint64_t reopen_at;
    struct timer *timer;
};

static void set_state(struct kafka_producer *producer, enum handle_state state, const char *reason)
{
    const struct outage *brokers = producer->options.brokers;
    producer->state =
        state_move(HANDLE, producer->state, state, brokers->log, brokers->subject, reason);
}

/* Returns the records that wait, and has those in flight purged after `grace_ms`. */
static void give_up(struct kafka_producer *producer, uint64_t grace_ms, const char *cause)
{
    if (producer->state != HANDLE_OPEN)
        return;
    set_state(producer, HANDLE_GIVEN_UP, cause);
    kafka_flow_stop(&producer->flow, cause);
    if (rd_kafka_fatal_error(kafka_client_handle(producer->client), NULL, 0))
        grace_ms = LAST_REPLIES_MS;
    timer_after(producer->timer, producer->flow.in_flight ? grace_ms : 0);
}

/* One failed handle is part of finding a bad record; a run of them is an outage. */
static void halt(struct kafka_producer *producer, const struct error *cause)
{
    if (producer->state != HANDLE_OPEN)
        return;
    struct error advised = *cause;
    kafka_advise(&advised);
    if (producer->failures > 1)
        outage_begin(&producer->halts, &advised);
    give_up(producer, 0, cause->message);
}

/* librdkafka has dropped a record, though the handle was in use. */
static void fail_untold(struct kafka_producer *producer)
{
    char reason[400];
    struct error cause;
    if (rd_kafka_fatal_error(kafka_client_handle(producer->client), reason, sizeof reason)) {
        error_set(&cause, ERROR_CONNECTION, "%s", reason);
        halt(producer, &cause);
        return;
    }
    char *complaint = kafka_client_take_complaint(producer->client);
    kafka_topics_block_suspects(&producer->topics,
                                complaint ? complaint : "the transaction has failed");
    free(complaint);
}

static void on_failed(void *data, enum kafka_blame blame, const char *reason)
{
    struct kafka_producer *producer = data;
    struct error cause;
    if (blame == BLAME_PRODUCER) {
        error_set(&cause, ERROR_CONNECTION, "the producer has failed: %s", reason);
        halt(producer, &cause);
    } else if (blame != BLAME_UNTOLD) {
        producer->failures = 0; /* The row or the topic backs off, and the others should not. */
    } else if (producer->state == HANDLE_OPEN) {
        fail_untold(producer);
    }
    give_up(producer, 0, reason);
}

void kafka_producer_send(struct kafka_producer *producer, struct record *record,
                         kafka_partitioner_fn *partitioner)
{
    struct kafka_topic *topic = kafka_topics_find(&producer->topics, record->topic);
    if (producer->state != HANDLE_OPEN || !topic || !topic_state_is_ready(topic->state)) {
        record->sender->resolved(record, RECORD_RETURNED, NULL);
        return;
    }
    if (topic->unresolved == 0)
        kafka_stalls_watch(producer->stalls);
    kafka_flow_send(&producer->flow, topic, record, partitioner);
}

enum record_forecast kafka_producer_forecast(struct kafka_producer *producer,
                                             const struct record *record, const char **reason)
{
    struct kafka_topic *topic = kafka_topics_find(&producer->topics, record->topic);
    uint64_t now = uv_now(producer->loop);
    if (!topic || topic->config != CONFIG_KNOWN)
        return RECORD_ACCEPTABLE;
    if (forecast_too_large(record, producer->codec, topic->max_batch_bytes))
        *reason = rd_kafka_err2str(RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE);
    else if (topic->timestamp_refused_at &&
             now < topic->timestamp_refused_at + TIMESTAMPS_SUSPECT_MS &&
             forecast_untimely(record, (int64_t)time(NULL) * 1000, topic->max_ahead_ms,
                               topic->max_behind_ms))
        *reason = rd_kafka_err2str(RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP);
    else
        return RECORD_ACCEPTABLE;
    if (now < topic->described_at + LIMITS_FRESH_MS)
        return RECORD_UNACCEPTABLE;
    kafka_topics_describe_urgently(&producer->topics, topic);
    return RECORD_UNDECIDED;
}

static void on_reported(const rd_kafka_message_t *message, void *data)
{
    struct kafka_producer *producer = data;
    if (kafka_flow_report(&producer->flow, message, producer->options.transactional)) {
        producer->failures = 0;
        outage_end(&producer->halts);
    }
}

static void on_troubled(rd_kafka_resp_err_t code, const struct error *error, void *data)
{
    struct kafka_producer *producer = data;
    if (code == RD_KAFKA_RESP_ERR__FATAL) {
        halt(producer, error);
    } else if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        outage_begin(producer->options.brokers, error);
        give_up(producer, 0, error->message); /* The next handle reads the secrets again. */
    } else {
        producer->tls_failed = code == RD_KAFKA_RESP_ERR__SSL || producer->tls_failed;
        kafka_inquiries_doubt(producer->inquiries,
                              code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ? NULL : error);
    }
}

static void on_served(void *data)
{
    struct kafka_producer *producer = data;
    if (producer->state == HANDLE_GIVEN_UP && producer->flow.in_flight == 0)
        timer_after(producer->timer, 0);
}

static void on_throttled(uint64_t ms, void *data)
{
    struct kafka_producer *producer = data;
    producer->topics.throttled_until = kafka_quota_throttled(producer->quota, ms);
}

static void on_topics_changed(void *data)
{
    struct kafka_producer *producer = data;
    size_t stuck = 0;
    size_t healthy = 0;
    for (struct kafka_topic *topic = producer->topics.all; topic; topic = topic->hh.next)
        *(topic->state == TOPIC_BLOCKED ? &stuck : &healthy) += topic->unresolved;
    /* Records that cannot leave would fill the window, and hold up the other topics. */
    if (stuck && producer->state == HANDLE_OPEN)
        producer->failures = 0; /* The topic backs off, and the others should not. */
    if (stuck)
        give_up(producer, healthy && !producer->options.transactional ? LAST_HEALTHY_REPLIES_MS : 0,
                "the producer holds records of a blocked topic");
    if (producer->tls_failed && !producer->topics.reachable)
        give_up(producer, 0, "TLS fails; the next handle reads the certificates again");
    producer->tls_failed = false;
    producer->options.changed(producer->options.data);
}

static void on_wedged(void *data)
{
    struct kafka_producer *producer = data;
    log_write(producer->options.brokers->log, LOG_LEVEL_WARNING, producer->options.brokers->subject,
              "replacing the producer, because a new one reaches brokers that it does not");
    give_up(producer, LAST_HEALTHY_REPLIES_MS, "a new producer reaches more brokers");
}

static void add_defaults(const struct kafka_producer *producer, const char *transactional_id,
                         struct pairs *defaults)
{
    static const char *const DEFAULTS[][2] = {
        {"enable.idempotence", "true"},
        {"acks", "all"},
        {"compression.type", "lz4"},
        {"linger.ms", "0"},
        {"message.copy.max.bytes", "1024"},
        {"retry.backoff.ms", "20"},
        {"request.timeout.ms", "10000"},
        {"queue.buffering.max.messages", "10000000"},
        {"queue.buffering.max.kbytes", "2147483647"},
    };
    for (size_t i = 0; i < COUNT_OF(DEFAULTS); i++)
        pairs_set(defaults, DEFAULTS[i][0], DEFAULTS[i][1]);
    if (transactional_id) {
        pairs_set(defaults, "transactional.id", transactional_id);
    } else {
        pairs_set(defaults, "enable.gapless.guarantee", "true");
        pairs_set(defaults, "message.timeout.ms", "0");
    }
    /* Only then does the library say why it retries, which costs a few log calls a request. */
    if (kafka_stalls_unexplained(producer->stalls))
        pairs_set(defaults, "debug", "msg");
}

static void attach(struct kafka_producer *producer, struct kafka_client *client)
{
    producer->client = client;
    producer->flow.handle = client ? kafka_client_handle(client) : NULL;
    kafka_inquiries_attach(producer->inquiries, client);
    kafka_stalls_attach(producer->stalls, client);
}

bool kafka_producer_open(struct kafka_producer *producer, const char *transactional_id,
                         struct error *error)
{
    static const struct kafka_events EVENTS = {on_reported, on_troubled, on_served, on_throttled};
    INVARIANT(producer->state == HANDLE_NONE);
    if (outage_is_on(&producer->halts) && timer_now() < producer->reopen_at) {
        *error = producer->halts.cause;
        error->class = ERROR_TRANSIENT;
        return false;
    }
    struct pairs defaults = {0};
    add_defaults(producer, transactional_id, &defaults);
    attach(producer,
           kafka_client_open(producer->loop, RD_KAFKA_PRODUCER, producer->options.settings,
                             &defaults, producer->options.brokers->log, &EVENTS, producer, error));
    pairs_free(&defaults);
    if (producer->client)
        set_state(producer, HANDLE_OPEN, "it has a new handle");
    else if (!transactional_id)
        timer_after(producer->timer, MAX_REOPEN_DELAY_MS);
    return producer->client != NULL;
}

static void close_client(struct kafka_producer *producer)
{
    INVARIANT(producer->flow.in_flight == 0);
    set_state(producer, HANDLE_NONE, "every record is resolved");
    kafka_topics_detach(&producer->topics);
    kafka_client_close(producer->client);
    attach(producer, NULL);
}

static void on_timer(void *data)
{
    struct kafka_producer *producer = data;
    if (producer->flow.in_flight) {
        rd_kafka_purge(kafka_client_handle(producer->client), RD_KAFKA_PURGE_F_QUEUE |
                                                                  RD_KAFKA_PURGE_F_INFLIGHT |
                                                                  RD_KAFKA_PURGE_F_NON_BLOCKING);
        timer_after(producer->timer, PURGE_AGAIN_MS);
        return;
    }
    struct error error;
    if (producer->state == HANDLE_GIVEN_UP) {
        close_client(producer);
        uint64_t failures = producer->failures++;
        producer->reopen_at =
            failures ? timer_now() + backoff_brief(failures, MAX_REOPEN_DELAY_MS) : 0;
        if (!producer->options.transactional)
            timer_at(producer->timer, producer->reopen_at);
    } else if (!kafka_producer_open(producer, NULL, &error)) {
        outage_begin(producer->options.brokers, &error);
        timer_after(producer->timer, backoff_brief(++producer->failures, MAX_REOPEN_DELAY_MS));
    }
    producer->options.changed(producer->options.data);
}

static void on_topics_due(void *data)
{
    kafka_inquiries_advance(((struct kafka_producer *)data)->inquiries);
}

static void on_feeding_due(void *data)
{
    kafka_flow_feed(&((struct kafka_producer *)data)->flow);
}

struct kafka_producer *kafka_producer_new(uv_loop_t *loop,
                                          const struct kafka_producer_options *options)
{
    static const struct kafka_inquiry_events EVENTS = {on_topics_changed, on_wedged};
    struct kafka_producer *producer = memory_zeroed(1, sizeof *producer);
    struct kafka_topics *topics = &producer->topics;
    *producer = (struct kafka_producer){
        .loop = loop,
        .options = *options,
        .codec = forecast_codec(&options->settings->properties),
        .inquiries = kafka_inquiries_new(topics, options->settings, &EVENTS, producer),
        .stalls =
            kafka_stalls_new(loop, topics, options->transactional, on_topics_changed, producer),
        .quota = kafka_quota_new(loop, options->brokers->log),
        .halts = {.log = options->brokers->log, .subject = options->brokers->subject},
        .timer = timer_new(loop, on_timer, producer)};
    producer->flow = (struct kafka_flow){.topics = topics,
                                         .quota = producer->quota,
                                         .feeding = timer_new(loop, on_feeding_due, producer),
                                         .failed = on_failed,
                                         .data = producer};
    kafka_topics_init(topics, options->brokers, timer_new(loop, on_topics_due, producer));
    return producer;
}

void kafka_producer_abort(struct kafka_producer *producer)
{
    give_up(producer, 0, "its records are no longer wanted");
}

void kafka_producer_free(struct kafka_producer *producer)
{
    if (!producer)
        return;
    if (producer->client)
        close_client(producer);
    kafka_quota_free(producer->quota);
    kafka_stalls_free(producer->stalls);
    kafka_inquiries_free(producer->inquiries);
    kafka_topics_free(&producer->topics);
    timer_free(producer->topics.timer);
    timer_free(producer->timer);
    timer_free(producer->flow.feeding);
    free(producer->flow.due);
    free(producer);
}

struct kafka_client *kafka_producer_client(const struct kafka_producer *producer)
{
    return producer->state == HANDLE_OPEN ? producer->client : NULL;
}

bool kafka_producer_is_closed(const struct kafka_producer *producer)
{
    return producer->state == HANDLE_NONE;
}

bool kafka_producer_is_ready(const struct kafka_producer *producer)
{
    return producer->state == HANDLE_OPEN && producer->topics.reachable;
}

enum topic_state kafka_producer_topic(struct kafka_producer *producer, const char *name)
{
    enum topic_state state = kafka_topics_use(&producer->topics, name);
    return producer->state == HANDLE_OPEN || state == TOPIC_BLOCKED ? state : TOPIC_UNKNOWN;
}

const struct error *kafka_producer_why_blocked(struct kafka_producer *producer, const char *name)
{
    return kafka_topics_why_blocked(&producer->topics, name);
}

bool kafka_producer_lacks(struct kafka_producer *producer, const char *name)
{
    const struct kafka_topic *topic = kafka_topics_find(&producer->topics, name);
    return !topic || topic->missing;
}

const struct error *kafka_producer_trouble(const struct kafka_producer *producer)
{
    return outage_is_on(&producer->halts) ? &producer->halts.cause
                                          : kafka_quota_trouble(producer->quota);
}

uint64_t kafka_producer_throttled_ms(const struct kafka_producer *producer)
{
    uint64_t now = timer_now();
    return producer->topics.throttled_until > now ? producer->topics.throttled_until - now : 0;
}

void kafka_producer_committed(struct kafka_producer *producer)
{
    kafka_topics_committed(&producer->topics);
}

void kafka_producer_blame_topics(struct kafka_producer *producer, const char *reason)
{
    kafka_topics_block_suspects(&producer->topics, reason);
}
