/* Connecting to NATS as an outbox's settings say. It blocks. */
#pragma once

#include "runtime/log.h"
#include "schema/sink.h"

#include <nats/nats.h>

/* How long the server may take over a connection, a write or a ping. */
#define NATS_PATIENCE_MS 5000
#define NATS_NO_STREAM "no JetStream stream takes this subject"

/* Optional. They are called on a thread of the library's, and `closed` last. */
struct nats_events {
    natsErrHandler complained;
    natsConnectionHandler closed;
    void *data;
};

/* The connection never reconnects, since the library would then send what it has buffered. */
natsConnection *nats_connect(const struct endpoint_settings *endpoint, struct log *log,
                             const struct nats_events *events, struct error *error);
/* Of a JSON object in an answer. Its data is NULL if there is no such member. */
struct slice nats_member(struct slice object, const char *quoted_name);
/* The library's account of this thread's last failure, for the caller to free. */
char *nats_explain(natsStatus status);
/* What the server has last complained of on that connection; empty for NATS_OK. */
natsStatus nats_read_complaint(natsConnection *connection, char *text, size_t room);
