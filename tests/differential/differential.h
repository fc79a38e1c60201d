/* The differential test of capture. Each seed has a captured schema, and a twin that is not
 * captured; both get the same statements. Seeds are played in batches, which share a database and
 * the runs of pgcrier. */
#pragma once

#include "support/broker.h"
#include "support/postgres.h"

#define BATCH_SEEDS 20
#define SESSIONS 3

/* What a seed does besides writing. Only the last may lead to a gap. */
enum temper { TEMPER_TRUNCATES, TEMPER_HARMLESS_DDL, TEMPER_ANY_DDL };

struct play {
    uint64_t seed;
    uint64_t random; /* The state of its generator. */
    enum temper temper;
    char home[24]; /* The captured schema. */
    char twin[24];
    struct buffer trace;
};

struct session {
    PGconn *captured;
    PGconn *twin;
    bool reads_committed; /* Of its open transaction. */
};

struct batch {
    const char *url;
    PGconn *db; /* Generates and judges. */
    struct session sessions[SESSIONS];
    struct play plays[BATCH_SEEDS];
    uint64_t statements, refused; /* Of the application; the latter fail in the twin too. */
};

/* Ends the program with the seed and its trace. */
_Noreturn void play_fail(const struct play *play, const char *what);
/* A query's value, for the caller to free; NULL for null. */
char *play_ask(const struct batch *batch, const struct play *play, const char *format, ...)
    PRINTF_LIKE(3, 4);
void play_begin(struct batch *batch, struct play *play, uint64_t seed);
/* Interleaves transactions and DDL, and leaves no transaction open. */
void play_round(struct batch *batch, struct play *play);
