/* A real RabbitMQ on loopback, with an epmd of its own. */
#pragma once

#include "support/far_end.h"

#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#else
#include <amqp.h>
#endif

/* Each topic of a far end is a durable queue, bound to this exchange under its own name. */
#define RABBIT_EXCHANGE "amq.topic"
/* Routing keys that end in this are denied. */
#define RABBIT_DENIED "_denied"

struct rabbit {
    const char *folder; /* NULL if it has not been launched. */
    const char *environment;
    int port, tls_port;
    struct certificate certificate;
    struct process epmd, process;
};

/* Starts it, without waiting. */
struct rabbit rabbit_launch(const char *folder);
void rabbit_kill(struct rabbit *rabbit);
/* Waits until it takes a login, and opens channel 1. */
amqp_connection_state_t rabbit_connect(const struct rabbit *rabbit);
/* Fails the test unless the connection's last call has succeeded. */
void rabbit_check(amqp_connection_state_t connection);

/* These are for a far end that far_rabbitmq() has made. */
const struct rabbit *rabbit_of(const struct far_end *end);
/* Runs "MODULE FUNCTION [ARGUMENTS]" in the broker. */
void rabbit_call(const struct far_end *end, const char *call);
void rabbit_bind(struct far_end *end, const char *queue, const char *exchange, const char *key);
