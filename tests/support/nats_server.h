/* What a far end of NATS has beyond the others. */
#pragma once

#include "support/far_end.h"

#include <nats/nats.h>

/* Subjects that end in this are denied to the sidecar's user. */
#define NATS_DENIED ".denied"

/* The server's max_payload. */
#define NATS_MAX_MESSAGE (2 * FAR_END_MAX_SIZE)

struct nats_door {
    const char *settings;                 /* The server's, for who may log in. */
    const char *credentials_file, *token; /* One of them, for the test itself. */
};

/* As far_nats(), with another kind of login. */
struct far_end *far_nats_behind(const char *folder, const struct nats_door *door);

/* As a user who may do anything. */
natsConnection *nats_server_connect(const struct far_end *end);
void nats_check(natsStatus status);
