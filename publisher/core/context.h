/* What all the parts that serve one outbox are given. None of it says what the outbox is doing:
 * each part keeps that to itself.
 *
 * An answer from a store or a sink only records what has happened, and wakes the outbox. Its next
 * step then looks at every part and starts whatever can be started, so no callback has to know what
 * should follow it. */
#pragma once

#include "publisher/core/host.h"
#include "publisher/core/sink.h"
#include "publisher/core/store.h"
#include "publisher/policy/ringing.h"
#include "publisher/policy/rota.h"
#include "publisher/stats.h"
#include "runtime/outage.h"
#include "schema/outbox.h"

/* What the outboxes of one sidecar share. */
struct commons {
    struct host *host;
    struct roster *roster;
    struct log *log;
    size_t batch_size;
    size_t outbox_count;
    size_t heartbeat_alarm; /* The other alarms are the outboxes' indexes. */
    bool beat_wanted;       /* A heartbeat is due out of turn. */
    struct ringing ringing;
    unsigned hasty_claims; /* Since a durable commit was last timed for the doorbells, */
    uint64_t measured_at;  /* and when one was last made for that alone. */
    struct window window;
    struct context *line; /* The outboxes that wait for room in the window. */
};

struct context {
    struct commons *commons;
    size_t index;
    const char *name;
    struct log *log;
    const struct outbox_settings *settings;
    struct store *store;
    struct sink *sink;
    struct sink *letter_sink; /* For the dead-letter topic, if there is one. */
    struct rota rota;
    bool drains;    /* The sidecar ends once the outbox is empty. */
    size_t charged; /* Its part of the window. */
    struct outbox_stats stats;
    struct outage tending;       /* While the receipts are not audited, rows can stay unfound. */
    struct context *prev, *next; /* In the line; `prev` is NULL outside it. */
};

uint64_t context_now_us(const struct context *context);
uint64_t context_now(const struct context *context);
uint64_t context_random(const struct context *context);
/* The time that is `delay_ms` from now, or NEVER for a delay of NEVER. */
uint64_t context_after(const struct context *context, uint64_t delay_ms);

/* Each makes the outbox take a step: soon, or at `when`. */
void context_wake(const struct context *context);
void context_wake_at(const struct context *context, uint64_t when);
/* Whether `when` has come. If not, the outbox is woken then. */
bool context_is_due(const struct context *context, uint64_t when);
void commons_beat_soon(struct commons *commons);

/* Changes how much of the window something takes, and wakes whoever waits for room. */
void context_charge(struct context *context, size_t before, size_t now);
/* Joins the line for the window, or leaves it. */
void context_queue(struct context *context, bool waits);
bool context_has_turn(const struct context *context);
/* Whether no other outbox is in the line, or takes much of the window. */
bool context_is_alone(const struct context *context);
bool context_is_in_line(const struct context *context);
/* Whether it is in a line that does not move, because a stuck outbox holds the window. */
bool context_is_shut_out(const struct context *context);
