#include "runtime/pg/prepared.h"

#include "runtime/memory.h"

#include <stdio.h>

#define FEW 100
#define MOST 2048
/* Beyond the first few, a statement is prepared once it has been used so often in one period. */
#define OFTEN 3
#define PERIOD_MS 30000
#define COUNTERS 65536
#define LIFETIME_MS 600000

/* Statements that share a counter are only prepared sooner. */
static bool is_used_often(struct pg_prepared_set *set, unsigned hash, uint64_t now)
{
    if (!set->uses || now >= set->counts_until) {
        free(set->uses);
        set->uses = memory_zeroed(COUNTERS, sizeof *set->uses);
        set->counts_until = now + PERIOD_MS;
    }
    uint8_t *uses = &set->uses[hash % COUNTERS];
    if (*uses < OFTEN)
        ++*uses;
    return *uses == OFTEN;
}

struct pg_prepared *pg_prepared_use(struct pg_prepared_set *set, const char *sql, uint64_t now)
{
    struct pg_prepared *prepared;
    unsigned size = (unsigned)strlen(sql);
    unsigned hash;
    HASH_VALUE(sql, size, hash);
    HASH_FIND_BYHASHVALUE(hh, set->statements, sql, size, hash, prepared);
    if (prepared)
        return prepared;
    unsigned count = HASH_COUNT(set->statements);
    if (count >= MOST || (count >= FEW && !is_used_often(set, hash, now)))
        return NULL;
    if (count == FEW)
        set->lasts_until = now + LIFETIME_MS;
    prepared = memory_zeroed(1, sizeof *prepared);
    prepared->sql = memory_text(sql);
    snprintf(prepared->name, sizeof prepared->name, "p%u", set->names++);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, set->statements, prepared->sql, size, hash, prepared);
    return prepared;
}

bool pg_prepared_is_stale(const struct pg_prepared_set *set, uint64_t now)
{
    return set->lasts_until && now >= set->lasts_until;
}

void pg_prepared_clear(struct pg_prepared_set *set)
{
    struct pg_prepared *prepared = set->statements;
    HASH_CLEAR(hh, set->statements);
    while (prepared) {
        struct pg_prepared *next = prepared->hh.next;
        free(prepared->sql);
        free(prepared);
        prepared = next;
    }
    free(set->uses);
    *set = (struct pg_prepared_set){.names = set->names};
}
