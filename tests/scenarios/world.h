/* What a scenario plays in: a PostgreSQL cluster of its own, the shared Kafka, and the real binary.
 *
 * In SQL, command lines and settings, @T stands for the scenario's own topic. Sidecars get the
 * database and the brokers from the environment, so flags can override them. */
#pragma once

#include "support/broker.h"
#include "support/checker.h"
#include "support/proxy.h"
#include "support/topic.h"
#include "support/web.h"
#include "support/writers.h"

/* Enough to await the output of commands several times over, however quickly they end. */
#define MAX_PROCESSES 8192

struct world {
    const char *folder;
    const char *topic;
    const char *topics; /* all that it has created */
    const struct broker *broker;
    const char *brokers;
    int detour; /* of the broker's, this scenario's alone */
    struct postgres postgres;
    PGconn *db;
    const char *environment; /* for the processes that are started from now on */
    struct process processes[MAX_PROCESSES];
    size_t process_count;
    const struct rabbit *rabbit; /* shared */
    struct far_end *far_end;     /* of a sink; see sinking.h */
    struct process helper;       /* a further server */
    struct proxy *proxies[8];
    size_t proxy_count;
};

#define SCENARIO(name)                                                                             \
    static void play_##name(struct world *w);                                                      \
    TEST_WITH_STATE(name)                                                                          \
    static void name(void **state)                                                                 \
    {                                                                                              \
        play_##name(*state);                                                                       \
    }                                                                                              \
    static void play_##name(struct world *w)

void world_open(struct world *w, const char *folder, const char *name,
                const struct postgres *original);
/* Fails if any pgcrier crashed, or a sanitizer spoke. */
void world_close(struct world *w);
/* Restarts PostgreSQL with further lines of configuration. */
void world_reconfigure(struct world *w, const char *lines);
/* After PostgreSQL has been started again. */
void world_reconnect(struct world *w);
const char *expand(const struct world *w, const char *written);

/* The first value of the last statement. In it, @SENT is true for the delivered rows of `outbox`,
 * whether they are marked or have receipts. */
const char *sql(struct world *w, const char *statements);
int64_t number(struct world *w, const char *query);
bool holds(struct world *w, const char *condition);

/* Writes the settings file, which every later process is given. */
void configure(struct world *w, const char *yaml);
struct process *start(struct world *w, const char *arguments);
/* The same, for another build. */
struct process *start_program(struct world *w, const char *program, const char *arguments);
/* Runs pgcrier to its end, which must come with that status. */
struct process *command(struct world *w, int status, const char *arguments);
const char *log_of(const struct process *process);
const char *output_of(const struct process *process);
bool logged(const struct process *process, const char *part);
/* Stops it with SIGTERM, which must end with status 0. */
void stop(struct process *process);

/* Proxies in front of the database and of Kafka. `flag` gets what makes a sidecar use it. */
struct proxy *database_proxy(struct world *w, const char **flag);
struct proxy *kafka_proxy(struct world *w, const char **flag);

void create_topic(struct world *w, const char *name, int partitions, const char *config);
struct received_list records(struct world *w, const char *topic);

/* The usual stage: topic @T, and table `outbox` of layout events, migrated and watched by the
 * checker. `settings` is further top-level YAML. */
void stage_events(struct world *w, const char *topic_config, const char *settings);
/* Inserts small events, with keys k0 to k(keys - 1) in turn. */
void insert(struct world *w, int rows, int keys);
/* SQL for a JSON value of about that size that does not compress. */
const char *noise(int bytes);
int64_t pending(struct world *w);
/* Waits until a sidecar sleeps behind the doorbell. */
void await_asleep(struct world *w);
/* The sidecar that holds the lease, once one of the running ones does. */
struct process *owner(struct world *w);

/* Nothing may be lost, invented or out of order. */
struct verdict require_sound(struct verdict verdict);
/* The same, of the outbox and its topics in Kafka. */
struct verdict judge(struct world *w);
/* Waits until nothing is pending, and judges. Returns the number of duplicates. */
size_t judge_delivered(struct world *w);
void assert_unharmed(struct written written);
