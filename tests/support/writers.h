/* An application at work: threads that each repeat a transaction on a connection of their own. */
#pragma once

#include "support/postgres.h"

struct writing {
    const char *url;
    int threads;
    /* Statements, in which :n is a number below `keys`, and :rows one from 1 to `most_rows`. */
    const char *sql;
    unsigned keys;
    unsigned most_rows;
    unsigned pause_ms;
    bool erratic; /* some transactions commit late, and some roll back */
    uint64_t seed;
};

struct written {
    uint64_t commits;
    uint64_t failures; /* with the connection still up */
    uint64_t outages;
    uint64_t longest_ms;
    char error[256];
};

/* For layout events. The lock makes writers take turns on a key, as a business row would. */
#define WRITE_EVENTS(table)                                                                        \
    "SELECT pg_advisory_xact_lock(:n); INSERT INTO " table " (key, payload) "                      \
    "SELECT 'k:n', json_build_object('n', random()) FROM generate_series(1, :rows)"

struct writers;

struct writers *writers_start(struct writing writing);
/* Held writers end their transactions, and begin no other. */
void writers_hold(struct writers *writers, bool held);
uint64_t writers_commits(struct writers *writers);
struct written writers_stop(struct writers *writers);
