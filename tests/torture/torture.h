/* Three sidecars, three brokers and a database, under seeded random faults. Each sidecar reaches
 * the others through proxies of its own. The brokers are Kafka's, or the other sinks' servers. */
#pragma once

#include "support/broker.h"
#include "support/far_end.h"
#include "support/postgres.h"
#include "support/proxy.h"

#define SIDECARS 3
#define WATCHED 10

struct sidecar {
    struct process process;
    const char *flags; /* All but the database. */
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
    struct far_end *ends[MAX_NODES];   /* NULL in a run with Kafka. */
    struct sidecar sidecars[SIDECARS]; /* the first is never ended, to show what memory does */
    struct process worker;
    unsigned started;

    /* One for each thing that can be broken. */
    struct wound {
        const struct fault *fault; /* NULL while it is whole */
        int victim;
        uint64_t heals_at;
    } wounds[4 * SIDECARS];
    unsigned fault_count, topic_faults, server_kills;
    unsigned accidents; /* To the ids or the progress of the events' outbox. */

    int stock_partitions;
    /* For each outbox, inbox and mirror: what has been waiting, since when, and since when it has
     * been reported as ok. */
    struct watch {
        char waiting[32];
        uint64_t since, ok_since;
    } watches[WATCHED];
    uint64_t watched_at, longest_wait;
};

/* Starts the database, and the sidecars' proxies for it. */
void database_set_up(struct torture *t);
/* With the first sidecar's flags. */
void database_migrate(struct torture *t);
void sidecar_start(struct torture *t, int index);
void worker_start(struct torture *t);
/* Fails if it had ended by itself, or a sanitizer has spoken. */
void sidecar_end(struct torture *t, int index, int signal_number);

/* These print what they find. Duplicates are for the caller to judge. */
bool verdict_is_sound(const struct torture *t, const char *title, struct verdict verdict);
bool memory_is_bounded(const struct torture *t);

/* The whole run without Kafka. Returns whether it has passed. */
bool sinks_torture(struct torture *t, unsigned faults, long events);

/* Breaks something, unless what it draws is broken already. */
void faults_strike(struct torture *t);
/* Mends what is due by then. True if nothing is broken any more. */
bool faults_heal(struct torture *t, uint64_t until);

/* Faults of topic `stock`, which feeds a mirror and an inbox. Its records may be lost with it, but
 * none that is still there, and none without a word. Every broker must be up. */
enum topic_fault { TOPIC_CREATED_ANEW, TOPIC_GROWN, TOPIC_TRIMMED, TOPIC_FAULTS };
void stock_set_up(struct torture *t);
void stock_strike(struct torture *t, enum topic_fault how);
/* Skips what status says that retention has removed, as an operator would. */
void stock_operate(struct torture *t);
/* Notes the topic's records in table `seen`. */
void stock_note_records(struct torture *t);
#define STOCK_MISSED                                                                               \
    "SELECT count(*) FROM seen s WHERE NOT EXISTS (SELECT FROM stock_inbox WHERE source = "        \
    "'stock' AND idempotency_key = s.event_id) AND NOT EXISTS (SELECT FROM pgcrier.skipped k "     \
    "WHERE target = 'stock_inbox'::regclass AND k.partition = s.partition AND s.place BETWEEN "    \
    "first_offset AND last_offset AND skipped_at > s.since)"

/* Promise 9. Fails if something has been stuck for a minute and is reported as ok. Call it often.
 * The stock's inbox and mirror are watched only while `writing`: what they wait for may be gone. */
void watch_progress(struct torture *t, bool writing);
