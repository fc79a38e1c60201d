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
    /* Whether its servers answer. NULL if it has none. */
    bool (*is_reachable)(const struct destination *destination);
    /* No record may be unresolved, and no call open. */
    void (*free)(struct destination *destination);
};
