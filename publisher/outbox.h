/* One outbox in a running publisher, and the publisher as its parts see it. Loop thread only.
 *
 * Events only record what has happened and poke the outbox. outbox.c then looks at the whole state
 * and starts whatever can be started, so no callback has to know what should follow it. */
#pragma once

#include "publisher/plan/ration.h"
#include "publisher/plan/ringing.h"
#include "publisher/publisher.h"
#include "publisher/sink/sink.h"

enum drain_state { DRAIN_OFF, DRAIN_RUNNING, DRAIN_DONE, DRAIN_STUCK };

struct outbox {
    struct doorbell doorbell; /* first: its callback finds the outbox by it */
    struct publisher *publisher;
    const struct surroundings *surroundings;
    const struct outbox_settings *settings;
    const char *name;
    struct timer *timer;
    struct term *term; /* NULL while it stands by */
    bool vacant;       /* the lease seems free to take */
    bool unwanted;     /* the lease is to be handed over */
    bool releasing;
    bool compacted; /* it has met a compacted topic */
    bool told_of_polling;
    struct outbox *prev, *next; /* in the publisher's line; `prev` is NULL outside it */
    uint64_t abstain_until;
    struct outage outage;
    uint64_t failures; /* in a row */
    uint64_t retry_at;
    struct sink transactional; /* made when it is first needed */
    struct outbox_stats stats;
    struct {
        enum drain_state state;
        bool asking;
        bool bounded; /* `through` is known */
        int64_t through;
        uint64_t ask_at;
    } drain;
};

struct publisher {
    const struct surroundings *surroundings;
    const struct publisher_settings *settings;
    const struct part_events *events;
    void *data;
    struct sink sink;
    struct listener *listener;
    struct ringing ringing;
    struct window window;
    struct outbox *line; /* those that wait for room in it */
    struct outbox *outboxes;
    size_t outbox_count;
    struct {
        struct timer *timer;
        bool beating;
        bool again;
        uint64_t rested_at;
        struct outage outage;
    } heartbeat;
    enum { PUBLISHER_IDLE, PUBLISHER_RUNNING, PUBLISHER_STOPPING, PUBLISHER_LEAVING } phase;
    bool started;
    bool was_ready;        /* the sink, when the heartbeat was last told */
    uint64_t last_read_at; /* while stopping: no read starts after this */
    uint64_t abort_at;     /* and what Kafka has not acknowledged by now is given up */
};

void outbox_init(struct outbox *outbox, struct publisher *publisher,
                 const struct outbox_settings *settings);
void outbox_free(struct outbox *outbox);
/* Makes it look at its state on the loop's next turn, or at `when`. */
void outbox_poke(struct outbox *outbox);
void outbox_poke_at(struct outbox *outbox, uint64_t when);
/* Logs the error unless the pool has, and backs off. */
void outbox_failed(struct outbox *outbox, const struct error *error);
void outbox_succeeded(struct outbox *outbox);
/* False while it is backing off; it is then poked when that ends. */
bool outbox_may_retry(struct outbox *outbox);
/* How it is woken just now, and why it does not publish, if it does not; for the lease row. */
const char *outbox_wake_mode(const struct outbox *outbox);
const char *outbox_trouble(const struct outbox *outbox);

/* publisher.c */

/* Changes how much of the window is used, and tells whoever waits for room. */
void publisher_charge(struct publisher *publisher, size_t before, size_t now);
/* An outbox has stopped or finished its drain. */
void publisher_review(struct publisher *publisher);
bool publisher_is_watched(const struct publisher *publisher);

/* heartbeat.c: renews the leases, and finds out which to take and which to hand over. */
void heartbeat_init(struct publisher *publisher);
void heartbeat_soon(void *data); /* the publisher */

/* drain.c: finds out when `run --drain` is over. */
void drain_advance(struct outbox *outbox);
