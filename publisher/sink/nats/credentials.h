/* A .creds file, which has a user's JWT and the seed of its key. */
#pragma once

#include "runtime/log.h"

#include <nats/nats.h>

/* A zeroed one is empty. */
struct nats_credentials {
    char *jwt, *seed;
};

/* Free them whether or not this succeeds. */
bool nats_credentials_read(struct nats_credentials *credentials, const char *file, struct log *log,
                           struct error *error);
/* They must live until the connection has been made. */
natsStatus nats_credentials_use(struct nats_credentials *credentials, natsOptions *options);
void nats_credentials_free(struct nats_credentials *credentials);
