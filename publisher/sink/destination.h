/* One kind of sink in a running process. It holds what the outboxes' sinks share, such as a
 * connection. Loop thread only. */
#pragma once

#include "publisher/core/sink.h"
#include "schema/declared.h"

struct destination_setup {
    const struct surroundings *surroundings; /* It must outlive the destination. */
    const char *transactional_prefix;
    /* Called once if it can never take records again. */
    void (*broken)(void *data, const struct error *error);
    void *data;
    bool replays; /* Its records have been delivered before, and are to arrive again. */
};

struct destination {
    /* A sink for that outbox, which the destination owns. `changed` is called when the answer to
     * one of its questions may have changed. */
    struct sink *(*attach)(struct destination *destination, const struct outbox_settings *outbox,
                           callback_fn *changed, void *data);
    /* Optional: frees such a sink. None of its records may be unresolved, and no call open. */
    void (*detach)(struct destination *destination, struct sink *sink);
    /* Optional: whether the files that the outbox's settings name will do. */
    bool (*vet)(struct destination *destination, const struct outbox_settings *outbox,
                struct error *error);
    /* Optional: has secrets that it keeps in memory read again before they are next used. */
    void (*reread)(struct destination *destination);
    /* Whether its servers answer. NULL if it has none. */
    bool (*is_reachable)(const struct destination *destination);
    /* No record may be unresolved, and no call open. */
    void (*free)(struct destination *destination);
};
