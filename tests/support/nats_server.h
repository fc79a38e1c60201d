/* The client side of a far end that far_nats() has made. */
#pragma once

#include "support/far_end.h"

#include <nats/nats.h>

/* Subjects that end in this are denied to the sidecar's user. */
#define NATS_DENIED ".denied"

/* As a user who may do anything. */
natsConnection *nats_server_connect(const struct far_end *end);
void nats_check(natsStatus status);
