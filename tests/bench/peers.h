#pragma once

#include "bench/bench.h"

struct peer {
    const char *name, *table, *connector, *worker, *jvm;
    struct process process;
    pid_t sender; /* 0 until it has been started. */
};

/* Starts and warms them at the first call. The tuned one comes first. There are none if BENCH_ALONE
 * is set, which is quicker while tuning. */
const struct peer *peers_get(struct bench *b, size_t *count);
void peers_stop(struct bench *b);

/* Like INTO_EVENTS, for its table. */
const char *peer_into(const struct peer *peer);
/* Gives it a new topic and an empty table, and lets it run until peer_rest(). */
void peer_wake(struct bench *b, const struct peer *peer);
void peer_rest(struct bench *b, const struct peer *peer);
struct usage peer_drain(struct bench *b, const struct peer *peer, struct backlog backlog);
