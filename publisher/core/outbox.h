/* One outbox in a running sidecar. It takes the lease when that is vacant, has one tenure after
 * another for as long as it holds it, and gives it up when it is told to. */
#pragma once

#include "publisher/core/drain.h"

/* What the sidecar as a whole is doing. */
struct orders {
    bool stopping;
    uint64_t last_read_at; /* While it stops, no read starts after this, */
    uint64_t abort_at;     /* and what the sink has not acknowledged by then is given up. */
};

struct outbox;

/* `context` is copied, and `orders` must outlive the outbox. */
struct outbox *outbox_new(const struct context *context, const struct orders *orders);
/* It must be at rest. */
void outbox_free(struct outbox *outbox);
const struct context *outbox_context(const struct outbox *outbox);

void outbox_begin_drain(struct outbox *outbox);
/* One step. */
void outbox_advance(struct outbox *outbox);

void outbox_sink_changed(struct outbox *outbox);
/* A doorbell has rung, which may be another outbox's. */
void outbox_rung(struct outbox *outbox, unsigned table, bool pressing, uint64_t now);
void outbox_bell_answered(struct outbox *outbox, bool armed);

/* Its entry for a heartbeat. `owner` says whether the sidecar holds any lease. */
struct roster_entry outbox_report(struct outbox *outbox, bool owner);
void outbox_take_verdict(struct outbox *outbox, const struct roster_entry *verdict);
const struct lease *outbox_lease(const struct outbox *outbox);

/* Whether it has neither a tenure nor the lease. */
bool outbox_is_at_rest(const struct outbox *outbox);
/* Only after outbox_begin_drain(). */
enum drain_state outbox_drain_state(const struct outbox *outbox);
