/* What a kind of subscription does with records. It makes statements, and sends nothing. */
#pragma once

#include "consumer/arrival.h"
#include "consumer/marks.h"
#include "runtime/pg/request.h"
#include "schema/feed.h"

/* A record of a batch. */
struct entry {
    const struct arrival *arrival;
    struct marks *marks; /* Its partition's, which are stored with the batch. */
};

struct batch {
    const struct entry *entries;
    size_t count;
    bool careful; /* A write has been rejected lately, so use statements that cope with more. */
};

/* The transaction that writes a batch. */
struct write {
    struct pg_request *request;
    bool exclusive; /* The target sets this if no other write may run beside it. */
    void *memo;     /* The target's own, until `written`. */
};

struct target;

/* Of the functions, only `write` is required. */
struct target_type {
    size_t state_size;
    /* Returns an arrival's `digest`. */
    void *(*digest)(const struct arrival *arrival);
    /* Adds the statements that write the batch. It may stop early: it returns how many records it
     * took, and with 0 sets `error` to what is wrong with the first. */
    size_t (*write)(struct target *target, struct batch batch, struct write *write,
                    struct error *error);
    /* A write that took records has ended. Its request may be read only if it has committed. */
    void (*written)(struct target *target, struct write *write, bool committed);
    /* Takes note of a record that was written before its partition had marks. */
    void (*observe)(const struct arrival *arrival, struct marks *marks);
    /* Adds a statement that is worth running now that no record waits, if there is one. It may
     * fail. `latest` is the latest time in any partition's marks. */
    void (*tidy)(struct target *target, int64_t latest, struct pg_request *request);
    void (*free)(struct target *target);
};

struct target {
    const struct target_type *type;
    const struct feed_settings *settings;
    struct pairs sql; /* The placeholders of its statements. */
    void *state;      /* The type's own; it starts zeroed. */
};

extern const struct target_type TARGET_INBOX;
extern const struct target_type TARGET_MIRROR;

/* `settings` must outlive it. */
struct target target_new(const struct target_type *type, const struct feed_settings *settings);
void target_free(struct target *target);
/* Adds a statement with the target's placeholders filled in. */
void target_add(const struct target *target, struct pg_request *request, const char *pattern);
/* Adds the statement that must come first in a request that touches its tables. */
void target_add_guard(const struct target *target, struct pg_request *request);
/* As arrival_new(), with its digest. */
struct arrival *target_receive(const struct target *target, const rd_kafka_message_t *message);
void target_observe(const struct target *target, const struct arrival *arrival,
                    struct marks *marks);
