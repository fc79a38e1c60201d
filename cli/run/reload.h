/* Reloading the settings of a running sidecar. Loop thread only; what blocks is done on a thread.
 *
 *     read and compare ──► try the new and changed tables ──► apply ──► the old ones retire
 *
 * Until it is applied a reload touches nothing that runs, so a refusal only has to drop it. A
 * request that comes meanwhile is served afterwards, or at once if this one has to wait. */
#pragma once

#include "cli/captures/watch.h"
#include "cli/command.h"
#include "cli/run/admission.h"
#include "cli/web/monitor.h"

/* What a reload rearranges. All of it outlives the loop, or lasts until reload_stop(). */
struct reload_parts {
    struct pg_pool *pool;
    struct admission *admission;
    struct publisher *publisher;
    struct consumer *consumer;
    struct capture_watch *captures;
    struct monitor *monitor; /* NULL without `http`. */
};

struct reload;

struct reload *reload_new(struct invocation *invocation);
/* The declarations in force, which stay at this address, and likewise shutdown_grace. */
const struct declared *reload_declared(const struct reload *reload);
uint64_t reload_grace_ms(const struct reload *reload);

/* Requests wait for this. */
void reload_start(struct reload *reload, const struct reload_parts *parts);
void reload_request(struct reload *reload);
/* Something that it may be waiting for has ended: a migration, or a table's retirement. */
void reload_wake(struct reload *reload);
/* Nothing is applied after this. A thread that is at work goes on, and keeps the loop alive. */
void reload_stop(struct reload *reload);
/* After the loop has ended. */
void reload_free(struct reload *reload);
