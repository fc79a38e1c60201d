/* Arming and disarming outboxes' doorbells. Loop thread only.
 *
 * A writer's trigger tries for a shared advisory lock, and notifies only if it cannot have it. So
 * getting that lock exclusively proves that no silent writer is still open, and makes every later
 * one ring. The locks are held by a connection that listens to nothing: the server never gets stuck
 * writing to it, and so can always evict it if this process freezes. */
#pragma once

#include "runtime/pg/connection.h"

struct doorbell {
    unsigned wanted; /* the oid of the table to arm; 0 for none */
    bool ask;        /* try to arm it now; cleared once that is under way */
    unsigned armed;  /* the oid whose lock is held */
    unsigned asked;
    /* The outcome of each try. Also called, with false, when the lock is lost. */
    void (*answered)(struct doorbell *doorbell, bool armed);
    struct doorbell *next;
};

/* Whether any of the list needs a request. */
bool doorbells_differ(const struct doorbell *first);
/* Sends what is needed on an idle connection. */
void doorbells_update(struct doorbell *first, struct pg_connection *connection);
/* The connection has gone, and the locks with it. */
void doorbells_lost(struct doorbell *first);
