/* A record on its way out. */
#pragma once

#include "runtime/buffer.h"

#include <stdbool.h>

/* What a record needs in a Kafka batch besides its key, value and headers, at most. */
#define RECORD_OVERHEAD 40

enum record_outcome {
    RECORD_DELIVERED,
    RECORD_REFUSED,  /* It failed alone, through its own fault. */
    RECORD_DEFERRED, /* It keeps failing without a refusal, and is in the way of other keys. */
    RECORD_RETURNED, /* It may not have arrived. Send it again, before anything that followed. */
};

/* What a destination would do with a record, as far as it can tell without sending it. */
enum record_forecast {
    RECORD_ACCEPTABLE,
    RECORD_UNDECIDED,    /* It is finding out; ask again after the next change. */
    RECORD_UNACCEPTABLE, /* It is certain to be refused, through its own fault. */
};

/* A record that deletes starts with this many headers that are only for its tombstone. */
#define RECORD_TOMBSTONE_HEADERS 2

struct record;
struct record_schemas;

/* Hears of each record exactly once, possibly from inside the call that sent it. `reason` is set
 * for a refusal or a deferral, and for a returned record if the cause is known. Once one record of
 * a topic has not been delivered, none that was sent after it with the same key is. */
struct record_sender {
    void (*resolved)(struct record *record, enum record_outcome outcome, const char *reason);
};

/* The sender owns it, and all that it points to, and keeps both until it is resolved. */
struct record {
    const char *topic;
    struct slice key;
    struct slice value;
    struct slice headers; /* made by record_add_header() */
    int64_t time_ms;      /* 0: when it is sent */
    /* NULL unless its value, and perhaps its key, lack the id of a schema. */
    const struct record_schemas *schemas;
    struct record_sender *sender;
    /* For whoever has been given it. */
    struct record *next;
    void *route;
    int32_t partition;
    bool deletes;         /* Set by the sender: a tombstone may have to follow it. */
    bool is_of_full_read; /* Set by the sender: rows of other keys may wait behind it, unread. */
};

/* Records in order, linked through `next`. A zeroed queue is an empty one. */
struct record_queue {
    struct record *first, *last;
};

void record_queue_add(struct record_queue *queue, struct record *record);
/* Takes the first record out; NULL if there is none. */
struct record *record_queue_take(struct record_queue *queue);

void record_add_header(struct buffer *headers, struct slice name, struct slice value);
/* Takes the first header off `headers`. False when none is left. */
bool record_next_header(struct slice *headers, struct slice *name, struct slice *value);

static inline size_t record_size(const struct record *record)
{
    return record->key.size + record->value.size + record->headers.size + RECORD_OVERHEAD;
}

/* What a destination says about a topic. */
enum topic_state {
    TOPIC_UNKNOWN, /* finding out; ask again after the next change */
    TOPIC_READY,
    TOPIC_COMPACTED, /* ready too */
    TOPIC_BLOCKED,   /* missing, denied or without a leader; its rows wait in the database */
};

static inline bool topic_state_is_ready(enum topic_state state)
{
    return state == TOPIC_READY || state == TOPIC_COMPACTED;
}

/* Whether Kafka allows this name. */
bool record_topic_is_legal(struct slice name);
