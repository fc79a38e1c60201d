/* The publisher's decisions, without I/O. Events come in through these functions and through the
 * answers to calls; actions go out through the host, the stores and the sinks. Given the same
 * events and the same random numbers, it does the same. One thread only. */
#pragma once

#include "publisher/core/context.h"

/* All that it points to must outlive the outbox, except the statistics. */
struct core_outbox {
    const struct outbox_settings *settings;
    struct store *store;
    struct sink *sink;
    struct sink *letter_sink;         /* For the dead-letter topic; NULL if there is none. */
    const struct outbox_stats *stats; /* To count on from; NULL to start at zero. */
};

/* All that it points to must outlive the core. */
struct core_setup {
    struct host *host;
    struct roster *roster;
    struct log *log;
    size_t window_size;
    size_t batch_size;
    size_t heartbeat_alarm; /* The host needs this alarm, and one for each outbox's index. */
};

struct core;

struct core *core_new(const struct core_setup *setup);
/* Before it has started, or after it has stopped. Calls that are still open must not be answered.
 */
void core_free(struct core *core);

/* Says how many outboxes there are to be, so that they can spread their periodic work. */
void core_expect(struct core *core, size_t outboxes);
/* Adds an outbox at a free index, which is at most one above the highest so far. No other may be
 * for the same table. It does nothing until it is admitted. Not during a drain or a stop. */
void core_add(struct core *core, size_t outbox, const struct core_outbox *given);
void core_admit(struct core *core, size_t outbox);
/* Stops that outbox as core_stop() would, and then tells the host, unless the whole core is
 * stopping by then. The others go on. */
void core_retire(struct core *core, size_t outbox, uint64_t grace_ms);

/* With `drain` it finishes when all that is committed by now has gone. */
void core_start(struct core *core, bool drain);
/* Sends what has been committed by now, as far as `grace_ms` allows, and hands its leases over. */
void core_stop(struct core *core, uint64_t grace_ms);

void core_alarm(struct core *core, size_t alarm);
/* The host's hearing has changed. */
void core_look_around(struct core *core);
void core_lease_released(struct core *core);
void core_sink_changed(struct core *core, size_t outbox);
void core_rung(struct core *core, unsigned table);
void core_bell_answered(struct core *core, size_t outbox, bool armed);

const struct outbox_stats *core_stats(const struct core *core, size_t outbox);
size_t core_window_used(const struct core *core);
