#include "torture/torture.h"

#include "support/test.h"

#include <signal.h>
#include <stdlib.h>

/* What a fault breaks: a part of one sidecar, or something that all share. */
enum part { PROCESS, DATABASE_LINK, BROKER_LINKS, SHARED };
enum { BROKERS, DATABASE, WORKER };
/* Every so many faults one is the stock topic's, so that a short run has one of each kind. */
#define TOPIC_FAULT_EVERY 6
/* The same for the kills of the other sinks' servers, which take turns. */
#define SERVER_KILL_EVERY 8
/* Only heartbeats end a swallowed connection to NATS or RabbitMQ, which a short run cannot wait
 * for.
 */
#define SHORT_RUN 50

struct fault {
    const char *name;
    unsigned weight;
    enum part part;
    void (*strike)(struct torture *t, int victim, int how);
    void (*heal)(struct torture *t, int victim);
    int how;
    unsigned longest_ms;
    enum { ANY_RUN, WITH_KAFKA, LONG_WITHOUT_KAFKA } run;
};

static void end_sidecar(struct torture *t, int victim, int signal_number)
{
    if (signal_number == SIGKILL)
        sidecar_end(t, victim, SIGKILL);
    else
        signal_send(t->sidecars[victim].process.pid, signal_number);
}

/* A stop that has not finished by now is cut short, as an orchestrator would. */
static void restart_sidecar(struct torture *t, int victim)
{
    if (process_is_running(&t->sidecars[victim].process))
        sidecar_end(t, victim, SIGKILL);
    const struct process *ended = &t->sidecars[victim].process;
    require(ended->status <= 1 || ended->status == 128 + SIGKILL || ended->status == 128 + SIGTERM,
            "%s has ended with %d", ended->log, ended->status);
    sidecar_start(t, victim);
}

static void thaw(struct torture *t, int victim)
{
    signal_send(t->sidecars[victim].process.pid, SIGCONT);
}

#define SWALLOW (-1)

static void spoil(struct proxy *proxy, int how)
{
    if (how == SWALLOW)
        proxy_swallow(proxy);
    else
        proxy_set(proxy, (enum proxy_mode)how);
}

/* Half of the time, what was held back is lost. */
static void mend(struct torture *t, struct proxy *proxy)
{
    if (draw(&t->seed, 2))
        proxy_cut(proxy);
    proxy_set(proxy, PROXY_PASS);
}

static void spoil_database(struct torture *t, int victim, int how)
{
    spoil(t->sidecars[victim].database, how);
}

static void mend_database(struct torture *t, int victim)
{
    mend(t, t->sidecars[victim].database);
}

static void spoil_brokers(struct torture *t, int victim, int how)
{
    uint64_t chosen = 1 + draw(&t->seed, (1 << MAX_NODES) - 1);
    for (int i = 0; i < MAX_NODES; i++)
        if (chosen >> i & 1)
            spoil(t->sidecars[victim].brokers[i], how);
}

static void mend_brokers(struct torture *t, int victim)
{
    for (int i = 0; i < MAX_NODES; i++)
        mend(t, t->sidecars[victim].brokers[i]);
}

static bool brokers_are_up(struct torture *t)
{
    for (int i = 0; i < MAX_NODES; i++)
        if (!strstr(file_read(t->broker.nodes[i].process.out), "Kafka Server started"))
            return false;
    return true;
}

static void kill_shared(struct torture *t, int victim, int how)
{
    if (how == BROKERS)
        process_end(&t->broker.nodes[victim].process, SIGKILL);
    else if (how == DATABASE)
        postgres_crash(&t->postgres);
    else
        process_end(&t->worker, SIGKILL);
}

static void restart_broker(struct torture *t, int victim)
{
    broker_start_node(&t->broker, victim);
}

static void kill_server(struct torture *t, int victim, int how)
{
    (void)how;
    t->ends[victim]->type->kill(t->ends[victim]);
}

static void restart_server(struct torture *t, int victim)
{
    t->ends[victim]->type->start(t->ends[victim]);
}

static void restart_database(struct torture *t, int victim)
{
    (void)victim;
    postgres_start(&t->postgres);
    PQreset(t->db);
}

static void restart_worker(struct torture *t, int victim)
{
    (void)victim;
    worker_start(t);
}

/* The lease is 2 s, so some of these outlast it and some do not. */
static const struct fault FAULTS[] = {
    {"SIGKILL", 14, PROCESS, end_sidecar, restart_sidecar, SIGKILL, 1000},
    {"SIGTERM", 4, PROCESS, end_sidecar, restart_sidecar, SIGTERM, 3000},
    {"SIGSTOP", 14, PROCESS, end_sidecar, thaw, SIGSTOP, 4500},
    {"database cut", 7, DATABASE_LINK, spoil_database, mend_database, PROXY_DOWN, 1000},
    {"database stalled", 7, DATABASE_LINK, spoil_database, mend_database, PROXY_STALL, 4000},
    {"database replies held", 7, DATABASE_LINK, spoil_database, mend_database, PROXY_HOLD_REPLIES,
     1500},
    {"database swallowed", 2, DATABASE_LINK, spoil_database, mend_database, SWALLOW, 1000},
    {"brokers cut", 7, BROKER_LINKS, spoil_brokers, mend_brokers, PROXY_DOWN, 1000},
    {"brokers stalled", 7, BROKER_LINKS, spoil_brokers, mend_brokers, PROXY_STALL, 4000},
    {"broker replies held", 7, BROKER_LINKS, spoil_brokers, mend_brokers, PROXY_HOLD_REPLIES, 1500},
    {"broker killed", 3, SHARED, kill_shared, restart_broker, BROKERS, 5000, WITH_KAFKA},
    {"database crashed", 3, SHARED, kill_shared, restart_database, DATABASE, 500},
    {"worker killed", 2, SHARED, kill_shared, restart_worker, WORKER, 500, WITH_KAFKA},
    {"brokers swallowed", 2, BROKER_LINKS, spoil_brokers, mend_brokers, SWALLOW, 1000,
     LONG_WITHOUT_KAFKA},
};

static unsigned weight_of(const struct torture *t, const struct fault *fault)
{
    if (fault->run == ANY_RUN)
        return fault->weight;
    bool fits = fault->run == WITH_KAFKA ? !t->ends[0] : t->ends[0] && t->fault_count > SHORT_RUN;
    return fits ? fault->weight : 0;
}

static const struct fault *draw_fault(struct torture *t)
{
    unsigned total = 0;
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++)
        total += weight_of(t, &FAULTS[i]);
    const struct fault *fault = FAULTS;
    for (uint64_t left = draw(&t->seed, total); left >= weight_of(t, fault); fault++)
        left -= weight_of(t, fault);
    return fault;
}

/* Half of the faults go for the owner of the events. */
static int draw_victim(struct torture *t)
{
    int victim = (int)draw(&t->seed, SIDECARS);
    if (draw(&t->seed, 2) || !process_is_running(&t->postgres.process))
        return victim;
    const char *pid =
        db_run(t->db, text("SELECT split_part(owner, ':', 2) FROM pgcrier.lease WHERE outbox = "
                           "'%s'::regclass",
                           t->ends[0] ? t->ends[victim]->type->sink : "outbox"));
    for (int i = 0; pid && i < SIDECARS; i++)
        victim = t->sidecars[i].process.pid == strtol(pid, NULL, 10) ? i : victim;
    return victim;
}

/* They need every broker, and there is nothing to heal. */
static bool strike_topic(struct torture *t)
{
    static const char *const NAMES[] = {"topic created anew", "partition added", "records expired"};
    if (t->fault_count / TOPIC_FAULT_EVERY <= t->topic_faults ||
        t->wounds[SHARED * SIDECARS + BROKERS].fault ||
        t->wounds[SHARED * SIDECARS + DATABASE].fault || !brokers_are_up(t))
        return false;
    enum topic_fault how = (enum topic_fault)(t->topic_faults++ % TOPIC_FAULTS);
    fprintf(stderr, "fault %u: %s\n", ++t->fault_count, NAMES[how]);
    stock_strike(t, how);
    return true;
}

static void inflict(struct torture *t, struct wound *wound, const struct fault *fault, int victim)
{
    *wound = (struct wound){fault, victim, timer_now() + draw(&t->seed, fault->longest_ms)};
    fprintf(stderr, "fault %u: %s (%d)\n", ++t->fault_count, fault->name, victim);
    fault->strike(t, victim, fault->how);
}

static bool strike_server(struct torture *t)
{
    static const struct fault KILL = {"server killed", .strike = kill_server,
                                      .heal = restart_server, .longest_ms = 1000};
    struct wound *wound = &t->wounds[SHARED * SIDECARS + BROKERS];
    if (t->fault_count / SERVER_KILL_EVERY <= t->server_kills || wound->fault)
        return false;
    inflict(t, wound, &KILL, (int)(t->server_kills++ % MAX_NODES));
    return true;
}

void faults_strike(struct torture *t)
{
    if (t->ends[0] ? strike_server(t) : strike_topic(t))
        return;
    const struct fault *fault = draw_fault(t);
    int victim = draw_victim(t);
    struct wound *wound =
        &t->wounds[(int)fault->part * SIDECARS + (fault->part == SHARED ? fault->how : victim)];
    if (wound->fault || (victim == 0 && fault->heal == restart_sidecar) ||
        (fault->heal == restart_broker && !brokers_are_up(t)))
        return;
    inflict(t, wound, fault, victim);
}

bool faults_heal(struct torture *t, uint64_t until)
{
    bool whole = true;
    for (struct wound *wound = t->wounds; wound < t->wounds + COUNT_OF(t->wounds); wound++) {
        if (wound->fault && wound->heals_at <= until) {
            wound->fault->heal(t, wound->victim);
            wound->fault = NULL;
        }
        whole = whole && !wound->fault;
    }
    return whole;
}
