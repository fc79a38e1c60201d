/* Which statements a session keeps prepared. The plan of one read takes a quarter of a megabyte on
 * the server, so beyond a small number a statement has to earn its place by being used often. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

struct pg_prepared {
    char *sql;
    char name[16];
    bool exists; /* A prepare that an earlier error skipped never happened. */
    UT_hash_handle hh;
};

struct pg_prepared_set {
    struct pg_prepared *statements;
    unsigned names; /* That there have ever been, so that none comes again. */
    uint8_t *uses;  /* Of the statements that are not kept, by their hashes. */
    uint64_t counts_until;
    uint64_t lasts_until; /* 0 while there are few. */
};

/* Notes a use of the statement. Returns NULL if it is to run unprepared. */
struct pg_prepared *pg_prepared_use(struct pg_prepared_set *set, const char *sql, uint64_t now);
/* Whether it is time to drop them all, so that only those come back that are still in use. */
bool pg_prepared_is_stale(const struct pg_prepared_set *set, uint64_t now);
void pg_prepared_clear(struct pg_prepared_set *set);
