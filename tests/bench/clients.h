/* Publishing to a far end with its client library alone, as well as that library allows, with the
 * acknowledgements that pgcrier waits for. */
#pragma once

#include "support/far_end.h"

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

struct client *client_of(struct far_end *end);
