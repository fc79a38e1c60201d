/* The database that a sidecar's stores share: its roster of leases, and the way in which a call of
 * the core becomes a request. Loop thread only. */
#pragma once

#include "publisher/core/store.h"
#include "schema/declared.h"

struct database {
    struct roster roster;
    const struct surroundings *surroundings;
    /* Whether the sidecar has a session of its own outside the pool, which shows that it lives. */
    bool (*has_own_session)(void *data);
    void *data;
    struct errand *errands;
};

/* Reads the results of a request that has committed into the call. It may still set an error in the
 * request, which then fails the call. */
typedef void database_take_fn(void *subject, struct store_call *call, struct pg_request *request);

void database_init(struct database *database, const struct surroundings *surroundings,
                   bool (*has_own_session)(void *data), void *data);
/* After the pool has been freed. */
void database_free(struct database *database);
/* Whether the sidecar's sessions show that it lives. Behind a pooler they do not. */
bool database_is_watched(const struct database *database);

/* A request that answers the call. `take` may be NULL. An error's message is put after `doing`,
 * unless that is NULL. */
struct pg_request *database_request(struct database *database, struct store_call *call,
                                    database_take_fn *take, void *subject, const char *doing);
/* Says which grant to suggest if the request is denied. Both must outlive it. */
void database_name_grant(struct pg_request *request, const char *privilege, const char *table);
/* Adds a statement that lets the request commit without waiting for the disk. */
void database_add_haste(struct pg_request *request);
void database_send(struct database *database, struct pg_request *request);
/* A column of milliseconds from now. Null is UINT64_MAX, and the past is 0. */
uint64_t database_delay(const PGresult *result, const char *column);
