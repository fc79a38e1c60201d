/* What the core needs from the process that it runs in, besides stores and sinks. The sidecar
 * provides it with a libuv loop, and the simulator with virtual time. */
#pragma once

#include "publisher/stats.h"
#include "runtime/error.h"

#include <stdint.h>

#define NEVER UINT64_MAX

enum hearing {
    HEARING_NOTHING,
    HEARING_RINGS,
    HEARING_RINGS_AT_A_RISK, /* A ring would make the application's PREPARE TRANSACTION fail. */
};

struct host {
    /* The monotonic clock. All other times in the core are this, in milliseconds. */
    uint64_t (*now_us)(struct host *host);
    uint64_t (*random)(struct host *host);
    /* Has core_alarm() called at `when`, unless that alarm is already set for earlier. It is never
     * called from inside this function. */
    void (*set_alarm)(struct host *host, size_t alarm, uint64_t when);

    enum hearing (*hearing)(struct host *host);
    /* Says which table's doorbell an outbox wants armed, or 0 for none, and returns whether it is.
     * `tries` grants one more attempt to arm it, which core_bell_answered() answers. */
    bool (*want_bell)(struct host *host, size_t outbox, unsigned table, bool tries);

    /* The schema or a table's registration has gone, so a migration is due. */
    void (*outdated)(struct host *host);
    /* The drain has ended, or the sidecar cannot go on. `error` is NULL if all went well. */
    void (*finished)(struct host *host, const struct error *error);
    /* The core has been told to stop, and has let every lease go. */
    void (*stopped)(struct host *host);
    /* The outbox has been told to retire, and is gone: its store, its sinks and its index are free.
     * `stats` lasts as long as the call. */
    void (*retired)(struct host *host, size_t outbox, const struct outbox_stats *stats);
};
