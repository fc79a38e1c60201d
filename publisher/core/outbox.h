/* One outbox in a running sidecar. It takes the lease when that is vacant, has one tenure after
 * another for as long as it holds it, and gives it up when it is told to. */
#pragma once

#include "publisher/core/drain.h"

struct outbox;

/* A sidecar's outboxes by their indexes, with NULL where there is none. */
struct outboxes {
    struct outbox **items;
    size_t count;
};

/* `context` is copied. The outbox does nothing until it is admitted. */
struct outbox *outbox_new(const struct context *context);
/* It must have no tenure. */
void outbox_free(struct outbox *outbox);
const struct context *outbox_context(const struct outbox *outbox);

void outbox_admit(struct outbox *outbox);
bool outbox_is_admitted(const struct outbox *outbox);
void outbox_begin_drain(struct outbox *outbox);
/* Sends what has been committed by now, as far as `grace_ms` allows, and hands the lease over. A
 * second call changes nothing. */
void outbox_stop(struct outbox *outbox, uint64_t grace_ms);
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

/* Whether it has been told to stop, and has neither a tenure nor the lease. */
bool outbox_has_stopped(const struct outbox *outbox);
/* Only after outbox_begin_drain(). */
enum drain_state outbox_drain_state(const struct outbox *outbox);
