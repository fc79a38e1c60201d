/* A call's way to the simulated database and back, on which anything can go wrong. It may be slow,
 * or fail with any class of error: before it takes effect, after that, or while it is still on its
 * way, so that it takes effect later. */
#pragma once

#include "sim/sidecar.h"

enum operation {
    OPEN,
    ACQUIRE,
    RELEASE,
    LOCATE,
    READ,
    FIND,
    CLAIM,
    FLUSH,
    VOUCH,
    SETTLE,
    REVIEW,
    TEND,
    PURGE,
    LETTERS,
    ANNOUNCE,
    FIRE,
    BACKLOG,
    BEAT,
    LEAVE,
    OPERATION_COUNT
};

extern const char *const OPERATION_NAMES[OPERATION_COUNT];
extern const char *const FAULT_NAMES[STORE_BROKEN + 1];

struct request;
typedef enum store_fault request_fn(struct request *request);

struct request {
    enum operation operation;
    struct sidecar *sidecar;
    struct sim_store *store; /* NULL for the roster's. */
    struct model_table *table;
    int64_t epoch; /* The store's, when the call was made. */
    /* NULL while it takes effect, if the caller is not going to hear the results. */
    struct store_call *results;
    void *copy;     /* Of what it needs from a call that may be gone by then. */
    int64_t number; /* The same. */
    bool claims;    /* It is a read that may claim its rows. */

    request_fn *execute;
    struct store_call *call;
    enum store_fault fault;
    uint64_t made_at;
};

/* Returns the request, for the caller to fill in `copy` and `number`. */
struct request *request_send(enum operation operation, struct sidecar *sidecar,
                             struct sim_store *store, struct store_call *call, request_fn *execute);
/* Any fault but those that end a sidecar. */
enum store_fault draw_fault(void);
bool database_is_away_for(const struct sidecar *sidecar);
