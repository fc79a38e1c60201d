/* Three sidecars, three brokers and a database, under seeded random faults. Each sidecar reaches
 * the others through proxies of its own. */
#pragma once

#include "support/broker.h"
#include "support/postgres.h"
#include "support/proxy.h"

#define SIDECARS 3

struct sidecar {
    struct process process;
    struct proxy *database;
    struct proxy *brokers[MAX_NODES];
};

struct torture {
    const char *folder;
    const char *program;
    uint64_t seed;
    struct postgres postgres;
    PGconn *db;
    struct broker broker;
    struct sidecar sidecars[SIDECARS]; /* the first is never ended, to show what memory does */
    struct process worker;
    unsigned started;

    /* One for each thing that can be broken. */
    struct wound {
        const struct fault *fault; /* NULL while it is whole */
        int victim;
        uint64_t heals_at;
    } wounds[4 * SIDECARS];
    unsigned fault_count;
};

void sidecar_start(struct torture *t, int index);
void worker_start(struct torture *t);
/* Fails if it had ended by itself, or a sanitizer has spoken. */
void sidecar_end(struct torture *t, int index, int signal_number);

/* Breaks something, unless what it draws is broken already. */
void faults_strike(struct torture *t);
/* Mends what is due by then. True if nothing is broken any more. */
bool faults_heal(struct torture *t, uint64_t until);
