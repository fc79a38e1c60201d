/* Makes a sink of a carrier that cannot keep order. Each topic and key has one parcel in flight at
 * a time, so no failure can let a record overtake an earlier one. Pure logic.
 *
 * The core sends records to the sequencer, which queues them. The carrier takes parcels whenever it
 * has room, and reports on each exactly once. A parcel is a list of records, linked by `next`. */
#pragma once

#include "publisher/core/sink.h"
#include "runtime/log.h"

enum parcel_fate {
    PARCEL_DELIVERED,
    PARCEL_REFUSED,    /* Through the fault of a record in it. */
    PARCEL_FAILED,     /* It may have arrived, and the fault may be anybody's. */
    PARCEL_UNWANTED,   /* The server is full, or asks for a pause. */
    PARCEL_UNROUTABLE, /* Its topic leads nowhere. */
    PARCEL_ABANDONED,  /* The connection has gone. */
};

struct parcel_report {
    enum parcel_fate fate;
    const char *reason; /* Unless it was delivered or abandoned. */
    uint64_t wait_ms;   /* Optional, if it is unwanted. */
};

struct carrier {
    struct sink_status (*status)(struct carrier *carrier);
    /* Takes the parcels that it has room for. It must report on each within a bounded time. */
    void (*pump)(struct carrier *carrier);
    /* Reports all its parcels as abandoned, at once. */
    void (*abort)(struct carrier *carrier);
    /* Has sequencer_advance() called at that time or earlier, but not from inside this call. */
    void (*set_alarm)(struct carrier *carrier, uint64_t when);
    /* Has the core told that the sink has changed. */
    void (*changed)(struct carrier *carrier);
};

struct sequencer_setup {
    struct carrier *carrier;
    struct log *log;
    const char *name; /* For the log. */
    size_t max_record;
    bool one_route; /* All topics go to one place, and fail together. */
};

struct sequencer;

struct sequencer *sequencer_new(const struct sequencer_setup *setup);
/* No record may be unresolved. */
void sequencer_free(struct sequencer *sequencer);
struct sink *sequencer_sink(struct sequencer *sequencer);

/* Does what is due, and has the carrier pump. Call it after reports, and when the carrier's status
 * has changed. */
void sequencer_advance(struct sequencer *sequencer);
/* For pump(): the next parcel, of one route, or NULL. Only a lone record exceeds `most_bytes`. */
struct record *sequencer_take(struct sequencer *sequencer, size_t most_records, size_t most_bytes);
void sequencer_report(struct sequencer *sequencer, struct record *parcel,
                      const struct parcel_report *report);
