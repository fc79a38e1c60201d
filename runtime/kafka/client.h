/* A librdkafka handle on the loop: its events arrive there, and its blocking calls run elsewhere.
 * Loop thread only. */
#pragma once

#include "runtime/kafka/token.h"

#include <uv.h>

struct kafka_client;

struct kafka_events {
    void (*reported)(const rd_kafka_message_t *message, void *data);
    /* Informational, unless `code` is RD_KAFKA_RESP_ERR__FATAL. */
    void (*troubled)(rd_kafka_resp_err_t code, const struct error *error, void *data);
    /* After each round of the above. Only this one may close the client. */
    void (*served)(void *data);
    /* Optional. A broker will ignore this client for that long, because it is over its quota. */
    void (*throttled)(uint64_t ms, void *data);
    /* Optional. It may add to the configuration, but not set its opaque, before the handle is made.
     */
    void (*configure)(rd_kafka_conf_t *conf, void *data);
};

/* A handle for code that may block; the caller destroys it. Takes `conf`, and `origin` must outlive
 * it. NULL on failure. */
rd_kafka_t *kafka_handle_new(rd_kafka_type_t type, rd_kafka_conf_t *conf,
                             struct kafka_origin *origin, struct error *error);
/* Deals with an event that any handle can get. True if it was an error, which it describes. */
bool kafka_handle_event(rd_kafka_event_t *event, const struct kafka_settings *settings,
                        struct error *error);

/* `settings` and `log` must outlive the loop. NULL on failure. */
struct kafka_client *kafka_client_open(uv_loop_t *loop, rd_kafka_type_t type,
                                       const struct kafka_settings *settings,
                                       const struct pairs *defaults, struct log *log,
                                       const struct kafka_events *events, void *data,
                                       struct error *error);
rd_kafka_t *kafka_client_handle(const struct kafka_client *client);
/* The latest failure that librdkafka has only logged, for the caller to free; NULL if there has
 * been none since the last call. It logs retried produce requests only with `debug=msg`. */
char *kafka_client_take_complaint(struct kafka_client *client);

/* A consumer's queue for fetched records. `served` is called when it ceases to be empty. */
rd_kafka_queue_t *kafka_client_records(const struct kafka_client *client);

typedef void kafka_work_fn(rd_kafka_t *handle, void *data);
/* `wanted` is false if the client has been closed meanwhile. */
typedef void kafka_done_fn(void *data, bool wanted);
/* Runs `work` on a thread, then `done` on the loop. */
void kafka_client_call(struct kafka_client *client, kafka_work_fn *work, kafka_done_fn *done,
                       void *data);
/* Has `served` called once more, after the loop has seen to its sockets. */
void kafka_client_wake(struct kafka_client *client);
/* `release` gets `data` once the handle has been destroyed, perhaps on another thread. */
void kafka_client_keep(struct kafka_client *client, void (*release)(void *data), void *data);
/* Every record must have been reported, and every topic handle destroyed. No more events come. */
void kafka_client_close(struct kafka_client *client);
