/* Connecting to RabbitMQ as an outbox's settings say. It blocks. */
#pragma once

#include "runtime/log.h"
#include "schema/outbox.h"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#else
#include <amqp.h>
#endif

#define RABBITMQ_CHANNEL 1
/* RayTree's exchange, and the topic that stands for its routing keys. */
#define RABBITMQ_RAYTREE "entity_changes"

/* Empty for the default exchange. */
const char *rabbitmq_exchange(const struct outbox_settings *outbox);
/* Logs in, opens the channel, and makes sure of the exchange. NULL on failure. With `declares`,
 * RayTree's exchange is made if it is missing. */
amqp_connection_state_t rabbitmq_connect(const struct outbox_settings *outbox, struct log *log,
                                         bool declares, struct error *error);
/* Answers the server's closing of the channel if `was_closed`, and opens it, with confirms. */
bool rabbitmq_open_channel(amqp_connection_state_t connection, bool was_closed,
                           struct error *error);
/* The reply's code if the server has closed the channel or the connection, else 0. */
int rabbitmq_explain(const amqp_method_t *method, struct error *error);
