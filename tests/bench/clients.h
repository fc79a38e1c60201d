/* Publishing to a far end with its client library alone, as well as that library allows, with the
 * headers that pgcrier sends, as many in flight, and the acknowledgements that it waits for. */
#pragma once

#include "support/far_end.h"

/* It signs the requests to a webhook. */
#define CLIENT_SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

struct outgoing {
    const char *topic, *key, *event_id, *sequence;
    struct slice value; /* It lives until the next wait for all. */
};

struct client {
    /* It waits only while too many are unacknowledged. */
    void (*publish)(struct client *client, const struct outgoing *event);
    void (*await_all)(struct client *client);
    void (*close)(struct client *client);
};

struct client *client_of(const struct far_end *end, int port);
