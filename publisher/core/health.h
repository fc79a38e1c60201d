/* Whether an outbox is getting anywhere, and how long it should wait before it tries again.
 *
 * Health comes from observed progress. If work is waiting and nothing finishes, the outbox is
 * stalled, whether or not any error has explained why. */
#pragma once

#include "publisher/core/context.h"

/* Work that has waited this long, with nothing finishing, is a stall. */
#define HEALTH_STALL_MS 15000

struct health;

struct health *health_new(struct context *context);
void health_free(struct health *health);

/* Each logs the error, unless the database's or the sink's outage explains it, and backs off. */
void health_failed(struct health *health, const struct error *error);
void health_store_failed(struct health *health, const struct store_call *call);
/* Something went wrong that is harmless once or twice. A run of them counts as a failure. */
void health_stumbled(struct health *health, const char *what);
/* Rows have been settled, or a read has shown that there is nothing to do. */
void health_progressed(struct health *health);
/* An owner may not last long enough to notice a stall. So the lease keeps the time since which its
 * owners have made no progress, and each has to prove that it does. */
void health_begin_tenure(struct health *health);
bool health_is_proved(const struct health *health);
/* False while it is backing off. The outbox is woken when that ends. */
bool health_may_retry(struct health *health);

/* Call it at each step. `awaited` is what work is waiting for, or NULL if none is. `stuck_since` is
 * when the oldest open batch last moved, or NEVER. */
void health_watch(struct health *health, const char *awaited, uint64_t stuck_since);
/* The last error that still stands, or NULL. */
const struct error *health_failure(const struct health *health);
/* A description of the stall, or NULL if there is none. */
const char *health_stall(const struct health *health);
