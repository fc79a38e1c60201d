/* When an idle outbox takes its periodic looks. Pure logic; times are in ms.
 *
 * A look costs the database little more than its transaction. So outboxes take theirs in groups, at
 * the same instant, which lets a group share one. The groups are spread over the period, so that a
 * new row never waits behind the looks of all outboxes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ROTA_GROUP_SIZE 30

struct rota {
    uint64_t began_at;
    uint64_t group;
    uint64_t groups;
};

static inline struct rota rota_for(size_t outbox, size_t outboxes, uint64_t now)
{
    return (struct rota){now, outbox / ROTA_GROUP_SIZE, outboxes / ROTA_GROUP_SIZE + 1};
}

/* The time of the first look after `last`, which is at most one period later. */
static inline uint64_t rota_next(const struct rota *rota, uint64_t last, uint64_t period)
{
    uint64_t offset = period * rota->group / rota->groups;
    return last + period - (last - rota->began_at + offset) % period;
}
