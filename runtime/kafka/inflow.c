#include "runtime/kafka/inflow.h"

#include "runtime/kafka/expansion.h"
#include "runtime/memory.h"

#include <uv.h>

#define NAME "pgcrier"
#define FETCH_API 1
/* librdkafka also puts entries of its own in the queue, and takes them out without a word. */
#define RECHECK_NS 50000000

struct kafka_inflow {
    uv_mutex_t mutex; /* It guards the next three. */
    uv_cond_t emptied;
    rd_kafka_queue_t *queue;
    size_t budget;
    _Atomic uint64_t deferrals;
};

struct kafka_inflow *kafka_inflow_new(void)
{
    struct kafka_inflow *inflow = memory_zeroed(1, sizeof *inflow);
    if (uv_mutex_init(&inflow->mutex) != 0 || uv_cond_init(&inflow->emptied) != 0)
        abort();
    return inflow;
}

static rd_kafka_resp_err_t on_thread_started(rd_kafka_t *handle, rd_kafka_thread_type_t type,
                                             const char *name, void *data)
{
    (void)name;
    char limit[24] = "";
    rd_kafka_conf_get(rd_kafka_conf(handle), "receive.message.max.bytes", limit,
                      &(size_t){sizeof limit});
    if (type == RD_KAFKA_THREAD_BROKER)
        kafka_expansion_limit(strtoul(limit, NULL, 10), &((struct kafka_inflow *)data)->deferrals);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* A fetch's response comes here on its broker's thread, with no lock held, before it is parsed. */
static rd_kafka_resp_err_t on_response(rd_kafka_t *handle, int socket, const char *broker,
                                       int32_t broker_id, int16_t api, int16_t version,
                                       int32_t correlation, size_t size, int64_t took,
                                       rd_kafka_resp_err_t code, void *data)
{
    (void)handle, (void)socket, (void)broker, (void)broker_id, (void)version;
    (void)correlation, (void)size, (void)took;
    struct kafka_inflow *inflow = data;
    if (api != FETCH_API || code)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    uv_mutex_lock(&inflow->mutex);
    while (inflow->queue && rd_kafka_queue_length(inflow->queue) > 0)
        uv_cond_timedwait(&inflow->emptied, &inflow->mutex, RECHECK_NS);
    kafka_expansion_begin_response(inflow->budget);
    uv_mutex_unlock(&inflow->mutex);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

static rd_kafka_resp_err_t on_new(rd_kafka_t *handle, const rd_kafka_conf_t *conf, void *data,
                                  char *reason, size_t reason_size)
{
    (void)conf, (void)reason, (void)reason_size;
    rd_kafka_interceptor_add_on_thread_start(handle, NAME, on_thread_started, data);
    return rd_kafka_interceptor_add_on_response_received(handle, NAME, on_response, data);
}

void kafka_inflow_configure(struct kafka_inflow *inflow, rd_kafka_conf_t *conf)
{
    rd_kafka_conf_interceptor_add_on_new(conf, NAME, on_new, inflow);
}

void kafka_inflow_bound(struct kafka_inflow *inflow, rd_kafka_queue_t *queue, size_t budget)
{
    uv_mutex_lock(&inflow->mutex);
    inflow->queue = queue;
    inflow->budget = budget;
    uv_cond_broadcast(&inflow->emptied);
    uv_mutex_unlock(&inflow->mutex);
}

rd_kafka_message_t *kafka_inflow_take(struct kafka_inflow *inflow, int timeout_ms)
{
    rd_kafka_message_t *message = rd_kafka_consume_queue(inflow->queue, 0);
    if (message)
        return message;
    uv_mutex_lock(&inflow->mutex);
    uv_cond_broadcast(&inflow->emptied);
    uv_mutex_unlock(&inflow->mutex);
    return timeout_ms ? rd_kafka_consume_queue(inflow->queue, timeout_ms) : NULL;
}

uint64_t kafka_inflow_deferrals(const struct kafka_inflow *inflow)
{
    return inflow->deferrals;
}

void kafka_inflow_free(void *inflow)
{
    struct kafka_inflow *self = inflow;
    uv_cond_destroy(&self->emptied);
    uv_mutex_destroy(&self->mutex);
    free(self);
}
