/* `run --drain`: finding out when all that was committed before the start has gone. */
#pragma once

#include "publisher/core/tenure.h"

enum drain_state {
    DRAIN_RUNNING,
    DRAIN_DONE,
    DRAIN_STUCK, /* The rows that are left need a person. */
};

struct drain;

struct drain *drain_new(struct context *context);
void drain_free(struct drain *drain);
/* `tenure` is NULL while another sidecar publishes. `early`: a takeover may be about to find rows
 * that the receipts hide, so an empty backlog proves nothing. */
void drain_advance(struct drain *drain, const struct tenure *tenure, bool early);
enum drain_state drain_state(const struct drain *drain);
