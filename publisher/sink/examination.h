/* What `pgcrier check` asks of a sink other than Kafka, which it can do without sending an event.
 */
#pragma once

#include "runtime/log.h"
#include "schema/outbox.h"

#include <uv.h>

struct examination {
    uv_loop_t *loop;
    struct log *log;
    const struct outbox_settings *outbox;
    const struct list *topics; /* Those that are known to be needed. */
    /* For each finding. The class is ERROR_NONE if all is well, and ERROR_TRANSIENT for a warning.
     */
    void (*found)(void *data, const struct error *finding);
    void *data;
};

/* It blocks. */
typedef void examine_fn(const struct examination *examination);
