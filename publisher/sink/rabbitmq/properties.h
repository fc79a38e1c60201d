/* A record as an AMQP message. Pure logic. */
#pragma once

#include "publisher/sink/message.h"
#include "publisher/sink/rabbitmq/connection.h"

/* It serves one record after another. Start with {outbox}. */
struct rabbitmq_message {
    const struct outbox_settings *outbox;
    struct buffer routing_key;
    bool has_derived_key; /* The routing key is RayTree's, and not the topic. */
    amqp_basic_properties_t properties;

    struct message_headers headers;
    struct buffer entries, bytes, id;
};

/* Returns NULL, or why RabbitMQ cannot take it. The properties must fit into one frame. */
const char *rabbitmq_message_write(struct rabbitmq_message *message, const struct record *record,
                                   size_t frame_size);
void rabbitmq_message_free(struct rabbitmq_message *message);
