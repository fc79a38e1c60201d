/* Where one outbox's records go. Sinks may share a connection, which the core does not see.
 *
 * Whenever the answer to one of its questions may have changed, a sink has the core told through
 * core_sink_changed(). A function that takes a call calls `done` exactly once, never from inside
 * the function; the caller keeps the call and all that it points to until then. */
#pragma once

#include "runtime/error.h"
#include "runtime/list.h"
#include "runtime/record.h"
#include "runtime/text.h"

/* The size of a transaction's marker, at most. */
#define SINK_MAX_MARKER 2048

struct sink_abilities {
    bool lasting;      /* It keeps what it is sent, so no other kind of sink may take the rows. */
    bool transactions; /* It has the functions for exactly-once delivery. */
    size_t max_record;
    bool learns_by_sending; /* A blocked topic turns ready for each new try. */
};

struct sink_status {
    bool ready; /* It takes records now. */
    /* Its servers do not answer. It has logged that, and goes on trying. */
    bool away;
    uint64_t away_since;
    bool throttled;      /* Its servers hold it back on purpose. */
    const char *trouble; /* Why it is away or slow, or NULL. It lives until the next question. */
    bool full;           /* It has enough to do, and more rows would only take up the window. */
};

enum sink_mode {
    SINK_PLAIN,
    SINK_TRANSACTIONAL, /* From fence() on. Records are taken only inside a transaction. */
    SINK_LOST,          /* It was transactional, and has been fenced or has failed. */
    SINK_LEAVING,       /* From leave() until it is plain again. */
};

struct sink_call {
    /* `error` is NULL on success. */
    void (*done)(struct sink_call *call, const struct error *error);
    void *owner; /* For the caller. */
};

struct sink_fence {
    struct sink_call call;
    const char *identity;
    struct pairs markers; /* The last one committed on each topic. For the caller to free. */
};

struct sink_event {
    char id[UUID_SIZE];
    bool found;
};

/* Looks for committed records, once every transaction that is open on the topic has ended. */
struct sink_search {
    struct sink_call call;
    const char *topic;
    uint64_t age_ms; /* None of them was sent longer ago. */
    struct sink_event *events;
    size_t count;
    bool compacted; /* The topic forgets a record once a later one has its key. */
};

struct sink {
    const struct sink_type *type;
    struct sink_abilities abilities;
};

struct sink_type {
    struct sink_status (*status)(struct sink *sink);
    /* For a blocked topic, `why` is set if it is given, and lives until the next question. */
    enum topic_state (*topic)(struct sink *sink, const char *name, const char **why);
    /* Optional: whether a record for a ready topic is certain to be refused, and why. */
    enum record_forecast (*forecast)(struct sink *sink, const struct record *record,
                                     const char **why);
    /* For a topic that has just been found ready. It keeps the order of records with one key, as
     * struct record_sender describes. */
    void (*send)(struct sink *sink, struct record *record);
    /* Gives up on the records that are not resolved, which soon come back, and starts afresh. */
    void (*abort)(struct sink *sink);
    /* Optional: stops or resumes sharing a connection, which each refusal would disturb. No record
     * may be unresolved. */
    void (*isolate)(struct sink *sink, bool apart);

    /* The rest is for sinks with transactions. */

    enum sink_mode (*mode)(struct sink *sink);
    /* From a plain sink: shuts out every earlier sender with that identity, and ends its open
     * transaction. Follow it by leave(), also if it fails. */
    void (*fence)(struct sink *sink, struct sink_fence *fence);
    void (*search)(struct sink *sink, struct sink_search *search);
    bool (*begin)(struct sink *sink, struct error *error);
    /* Every record must have been delivered. The marker is kept with each of the topics, and goes
     * with them. After an error only the markers can tell whether it committed. */
    void (*commit)(struct sink *sink, struct sink_call *call, const struct list *topics,
                   const char *marker);
    /* Abandons the open transaction. Open calls soon fail, and records come back. */
    void (*leave)(struct sink *sink);
};
