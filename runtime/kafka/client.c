#include "runtime/kafka/client.h"

#include "runtime/job.h"

#include <stdatomic.h>
#include <string.h>
#include <syslog.h>

struct kafka_client {
    struct kafka_origin origin; /* First, for the client is its handle's opaque. */
    uv_async_t wake;
    rd_kafka_t *handle;
    rd_kafka_queue_t *queue;
    rd_kafka_queue_t *records;
    const struct kafka_events *events;
    void *data;
    _Atomic(char *) complaint; /* librdkafka's threads set it */
    void (*release_kept)(void *data);
    void *kept;
    unsigned calls;
    bool closed;
};

struct call {
    struct kafka_client *client;
    kafka_work_fn *work;
    kafka_done_fn *done;
    void *data;
};

/* What matters also arrives as an event, where it is logged once. */
static void on_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
    (void)level;
    const struct kafka_origin *origin = rd_kafka_opaque(handle);
    log_write(origin->log, LOG_LEVEL_DEBUG, "librdkafka", "%s: %s", facility, text);
}

static void on_client_log(const rd_kafka_t *handle, int level, const char *facility,
                          const char *text)
{
    struct kafka_client *client = rd_kafka_opaque(handle);
    log_write(client->origin.log, LOG_LEVEL_DEBUG, "librdkafka", "%s: %s", facility, text);
    const char *after_thread = strstr(text, "]: ");
    if ((level <= LOG_WARNING && strcmp(facility, "CONFWARN") != 0) ||
        strstr(text, "encountered error"))
        free(atomic_exchange(&client->complaint,
                             memory_text(after_thread ? after_thread + 3 : text)));
}

char *kafka_client_take_complaint(struct kafka_client *client)
{
    return atomic_exchange(&client->complaint, NULL);
}

/* On the loop's thread, while it polls the queue. */
static void on_throttle(rd_kafka_t *handle, const char *broker, int32_t broker_id, int ms,
                        void *data)
{
    (void)handle;
    (void)broker;
    (void)broker_id;
    struct kafka_client *client = data;
    if (ms > 0)
        client->events->throttled((uint64_t)ms, client->data);
}

static rd_kafka_t *make_handle(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                               struct kafka_origin *origin, struct error *error)
{
    rd_kafka_conf_set_opaque(conf, origin);
    kafka_token_configure(origin->settings, conf);
    int events = RD_KAFKA_EVENT_ERROR;
    events |= type == RD_KAFKA_PRODUCER ? RD_KAFKA_EVENT_DR : 0;
    rd_kafka_conf_set_events(conf, events);
    char reason[400];
    rd_kafka_t *handle = rd_kafka_new(type, conf, reason, sizeof reason);
    if (!handle) {
        rd_kafka_conf_destroy(conf);
        error_set(error, ERROR_SETTINGS, "librdkafka refuses its settings: %s", reason);
    } else {
        kafka_token_start(origin->settings, handle);
    }
    return handle;
}

rd_kafka_t *kafka_handle_new(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                             struct kafka_origin *origin, struct error *error)
{
    if (!conf)
        return NULL;
    rd_kafka_conf_set_log_cb(conf, on_log);
    return make_handle(type, conf, origin, error);
}

bool kafka_handle_event(rd_kafka_event_t *event, const struct kafka_settings *settings,
                        struct error *error)
{
    if (rd_kafka_event_type(event) != RD_KAFKA_EVENT_ERROR)
        return false;
    error_set(error, ERROR_CONNECTION, "%s", rd_kafka_event_error_string(event));
    if (rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
        credential_doubt(settings->token);
        kafka_settings_explain_login(settings, error);
    }
    return true;
}

/* On a thread of librdkafka's, with the queue locked. */
static void on_queue_filled(rd_kafka_t *handle, void *data)
{
    (void)handle;
    uv_async_send(data);
}

static void on_wake(uv_async_t *wake)
{
    struct kafka_client *client = wake->data;
    rd_kafka_event_t *event;
    while ((event = rd_kafka_queue_poll(client->queue, 0))) {
        struct error error;
        const rd_kafka_message_t *message;
        if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_DR)
            while ((message = rd_kafka_event_message_next(event)))
                client->events->reported(message, client->data);
        else if (kafka_handle_event(event, client->origin.settings, &error))
            client->events->troubled(rd_kafka_event_error_is_fatal(event)
                                         ? RD_KAFKA_RESP_ERR__FATAL
                                         : rd_kafka_event_error(event),
                                     &error, client->data);
        rd_kafka_event_destroy(event);
    }
    client->events->served(client->data);
}

struct kafka_client *kafka_client_open(uv_loop_t *loop, rd_kafka_type_t type,
                                       const struct kafka_settings *settings,
                                       const struct pairs *defaults, struct log *log,
                                       const struct kafka_events *events, void *data,
                                       struct error *error)
{
    rd_kafka_conf_t *conf = kafka_settings_configure(settings, defaults, log, error);
    if (!conf)
        return NULL;
    struct kafka_client *client = memory_zeroed(1, sizeof *client);
    *client = (struct kafka_client){.origin = {settings, log}, .events = events, .data = data};
    rd_kafka_conf_set_log_cb(conf, on_client_log);
    if (events->throttled)
        rd_kafka_conf_set_throttle_cb(conf, on_throttle);
    if (events->configure)
        events->configure(conf, data);
    client->handle = make_handle(type, conf, &client->origin, error);
    if (!client->handle) {
        free(kafka_client_take_complaint(client));
        free(client);
        return NULL;
    }
    client->queue = rd_kafka_queue_get_main(client->handle);
    client->records = rd_kafka_queue_new(client->handle);
    if (uv_async_init(loop, &client->wake, on_wake) != 0)
        abort();
    client->wake.data = client;
    rd_kafka_queue_cb_event_enable(client->queue, on_queue_filled, &client->wake);
    rd_kafka_queue_cb_event_enable(client->records, on_queue_filled, &client->wake);
    uv_async_send(&client->wake); /* the hook misses what is queued already */
    return client;
}

rd_kafka_t *kafka_client_handle(const struct kafka_client *client)
{
    return client->handle;
}

rd_kafka_queue_t *kafka_client_records(const struct kafka_client *client)
{
    return client->records;
}

void kafka_client_wake(struct kafka_client *client)
{
    uv_async_send(&client->wake);
}

void kafka_client_keep(struct kafka_client *client, void (*release)(void *data), void *data)
{
    client->release_kept = release;
    client->kept = data;
}

static void destroy_blocking(void *data)
{
    struct kafka_client *client = data;
    rd_kafka_queue_destroy(client->records);
    rd_kafka_queue_destroy(client->queue);
    rd_kafka_destroy(client->handle);
    if (client->release_kept)
        client->release_kept(client->kept);
    free(kafka_client_take_complaint(client));
}

static void release(struct kafka_client *client)
{
    if (--client->calls == 0 && client->closed)
        job_start(client->wake.loop, destroy_blocking, free, client);
}

static void call_blocking(void *data)
{
    struct call *call = data;
    call->work(call->client->handle, call->data);
}

static void on_called(void *data)
{
    struct call *call = data;
    call->done(call->data, !call->client->closed);
    release(call->client);
    free(call);
}

void kafka_client_call(struct kafka_client *client, kafka_work_fn *work, kafka_done_fn *done,
                       void *data)
{
    struct call call = {client, work, done, data};
    client->calls++;
    job_start(client->wake.loop, call_blocking, on_called, memory_copy(&call, sizeof call));
}

static void on_closed(uv_handle_t *wake)
{
    release(wake->data);
}

void kafka_client_close(struct kafka_client *client)
{
    client->closed = true;
    client->calls++;
    rd_kafka_queue_cb_event_enable(client->queue, NULL, NULL);
    rd_kafka_queue_cb_event_enable(client->records, NULL, NULL);
    uv_close((uv_handle_t *)&client->wake, on_closed);
}
