/* What the sinks behind a sequencer have in common. An outlet is one outbox's sink, with a
 * connection of its own, which is made again with backoff. Loop thread only. */
#pragma once

#include "publisher/sink/destination.h"
#include "publisher/sink/order/sequencer.h"
#include "runtime/outage.h"

struct outlet {
    struct carrier carrier;
    const struct outlet_type *type;
    const struct destination_setup *setup;
    const struct outbox_settings *outbox;
    struct sequencer *sequencer;
    const char *throttle; /* Why the server holds it back, or NULL. */
    uint64_t reread_at;   /* When secrets that it keeps in memory are due to be read again. */

    /* The rest is private. */
    bool is_up, has_news;
    uint64_t up_since, connect_at, failures;
    struct outage outage;
    struct timer *timer;
    callback_fn *changed;
    void *data;
    struct outlet *next;
};

struct outlet_type {
    enum sink_kind kind;
    size_t size; /* Of a struct that starts with an outlet, and is zeroed at first. */
    /* Optional: whether the files that the settings name will do. */
    bool (*vet)(const struct outbox_settings *outbox, struct log *log, struct error *error);
    /* Optional: whether all of the outbox's topics go to one place. */
    bool (*has_one_route)(const struct outbox_settings *outbox);
    /* Leads to outlet_up() or outlet_down(). */
    void (*connect)(struct outlet *outlet);
    /* As those of struct carrier. */
    void (*pump)(struct outlet *outlet);
    void (*abort)(struct outlet *outlet);
    void (*close)(struct outlet *outlet);
    const void *detail; /* For those functions. */
};

/* It copies the type. */
struct destination *outlets_open(const struct outlet_type *type,
                                 const struct destination_setup *setup, struct error *error);

/* Has sequencer_advance() called by then. */
void outlet_wake_by(struct outlet *outlet, uint64_t when);
void outlet_up(struct outlet *outlet);
/* Without a cause, it is no outage. */
void outlet_down(struct outlet *outlet, const struct error *cause);
