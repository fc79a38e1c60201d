/* The publisher's decisions, without I/O. Events come in through these functions and through the
 * answers to calls; actions go out through the host, the stores and the sinks. Given the same
 * events and the same random numbers, it does the same. One thread only. */
#pragma once

#include "publisher/core/context.h"

struct core_outbox {
    const struct outbox_settings *settings;
    struct store *store;
    struct sink *sink;
    struct sink *letter_sink; /* For the dead-letter topic; NULL if there is none. */
};

/* All that it points to must outlive the core, except the array of outboxes. */
struct core_setup {
    struct host *host;
    struct roster *roster;
    struct log *log;
    size_t window_size;
    size_t batch_size;
    const struct core_outbox *outboxes;
    size_t outbox_count;  /* The host needs an alarm for each, and one more. */
    const bool *admitted; /* Which of them may be published so far; NULL for all. */
};

struct core;

struct core *core_new(const struct core_setup *setup);
/* Before it has started, or after it has stopped. Calls that are still open must not be answered.
 */
void core_free(struct core *core);

/* With `drain` it finishes when all that is committed by now has gone. */
void core_start(struct core *core, bool drain);
/* Sends what has been committed by now, as far as `grace_ms` allows, and hands its leases over. */
void core_stop(struct core *core, uint64_t grace_ms);

void core_alarm(struct core *core, size_t alarm);
/* The host's hearing has changed, or an outbox has been admitted. */
void core_look_around(struct core *core);
void core_lease_released(struct core *core);
void core_sink_changed(struct core *core, size_t outbox);
void core_rung(struct core *core, unsigned table);
void core_bell_answered(struct core *core, size_t outbox, bool armed);

const struct outbox_stats *core_stats(const struct core *core, size_t outbox);
size_t core_window_used(const struct core *core);
