/* Logging in with OAUTHBEARER, by a token from a file or a command. librdkafka asks for it on a
 * thread of its own, at first and again at four fifths of its life. */
#pragma once

#include "runtime/kafka/settings.h"

/* A handle's opaque begins with one. */
struct kafka_origin {
    const struct kafka_settings *settings;
    struct log *log;
};

/* Before and after the handle is made. They do nothing unless the settings have a token. */
void kafka_token_configure(const struct kafka_settings *settings, rd_kafka_conf_t *conf);
void kafka_token_start(const struct kafka_settings *settings, rd_kafka_t *handle);
