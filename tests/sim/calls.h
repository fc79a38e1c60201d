/* The functions of the simulated store. */
#pragma once

#include "sim/request.h"

/* leases.c */
void sim_open(struct store *store, struct store_open *open);
void sim_acquire(struct store *store, struct store_acquire *acquire);
void sim_release(struct store *store, struct store_call *call);
void sim_beat(struct roster *roster, struct roster_beat *beat);
void sim_leave(struct roster *roster, struct store_call *call);

/* reads.c */
void sim_read(struct store *store, struct store_read *read);
void sim_find(struct store *store, struct store_find *find);
void sim_locate(struct store *store, struct store_locate *locate);
void sim_encode(struct store *store, struct store_call *call, struct store_rows *rows,
                struct encoded *encoded);
void sim_backlog(struct store *store, struct store_backlog *backlog);
void sim_letters(struct store *store, struct store_letters *letters);

/* claims.c */
void sim_claim(struct store *store, struct store_claim *claim);
void sim_flush(struct store *store, struct store_call *call);
/* What a read notes for the claim of its rows. */
int64_t claim_position(void);
/* Claims the rows that a read has found, if it asks for that and may. */
enum store_fault claim_in_read(struct request *request, struct store_read *read);

/* receipts.c */
void sim_tend(struct store *store, struct store_tend *tend);

/* writes.c */
void sim_vouch(struct store *store, struct store_call *call, int64_t claim);
void sim_settle(struct store *store, struct store_settle *settle);
void sim_review(struct store *store, struct store_call *call, enum store_review review);
void sim_purge(struct store *store, struct store_purge *purge);
void sim_announced(struct store *store, struct store_call *call, const struct store_rows *rows);
void sim_fire(struct store *store, struct store_fire *fire);

static inline struct request *send_to(struct store *base, enum operation operation,
                                      struct store_call *call, request_fn *execute)
{
    struct sim_store *store = (struct sim_store *)base;
    return request_send(operation, store->sidecar, store, call, execute);
}

static inline struct sidecar *sidecar_with(struct roster *roster)
{
    return (struct sidecar *)((char *)roster - offsetof(struct sidecar, roster));
}

/* Whether the caller still holds the lease in the epoch in which it made the call. */
static inline bool holds_lease(const struct request *request)
{
    const struct model_table *table = request->table;
    return table->owner == request->sidecar && table->epoch == request->epoch &&
           table->incarnation == request->epoch;
}

/* An event's id is its number. */
static inline int event_in(const char event_id[UUID_SIZE])
{
    int event;
    memcpy(&event, event_id, sizeof event);
    return event;
}

static inline struct store_row row_for(int64_t id, int event)
{
    struct store_row row = {.id = id};
    memcpy(row.event_id, &event, sizeof event);
    return row;
}

static inline uint64_t ms_until(uint64_t when)
{
    return when == NEVER ? NEVER : when > world_now() ? (when - world_now() + MS - 1) / MS : 0;
}
