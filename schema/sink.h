/* The kinds of sink, and what the settings can say about them. */
#pragma once

#include "runtime/buffer.h"
#include "runtime/list.h"

enum sink_kind { SINK_KAFKA, SINK_STDOUT, SINK_WEBHOOK, SINK_NATS, SINK_RABBITMQ, SINK_KINDS };

extern const char *const SINK_NAMES[];

/* What is known of a kind of sink without connecting to one. */
struct sink_rules {
    const char *title; /* What sentences call it. */
    bool (*allows_topic)(struct slice name);
    const char *topic_rule; /* The same in words. */
    const char *size_limit; /* What to raise for a larger record. */
};

extern const struct sink_rules SINK_RULES[SINK_KINDS];

/* The settings below webhook, nats or rabbitmq, whichever is the outbox's sink. */
struct endpoint_settings {
    const char *url;
    const char *user;
    const char *password_file;
    const char *token_file;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    uint64_t timeout_ms;
    uint64_t concurrency;
    uint64_t max_size;

    const char *secret_file; /* From here on, each is for one kind only. */
    struct pairs headers;
    uint64_t batch;
    bool structured;
    const char *credentials_file;
    const char *exchange;
};
