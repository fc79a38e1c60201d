/* pgcrier beside Debezium and the plain loop.
 *
 * Each Debezium stays up, so that its JVM stays warm. Between its turns it is frozen, with its WAL
 * sender, and before each it catches up with the WAL that the others have written. */
#include "bench/bench.h"

#include "support/debezium.h"

#include <signal.h>
#include <stdlib.h>

/* A rate at which pgcrier is measured alone. */
#define ONLY_OURS 100

struct peer {
    const char *name, *table, *connector, *worker, *jvm;
    struct process process;
    pid_t sender;
};

static const struct peer PEERS[] = {
    {"Debezium, tuned", "tuned",
     "poll.interval.ms=1\nmax.batch.size=32768\nmax.queue.size=262144\nmax.queue.size.in.bytes="
     "268435456\nextended.headers.enabled=false",
     "producer.batch.size=524288\nproducer.linger.ms=0\nproducer.compression.type=lz4\nproducer."
     "buffer.memory=134217728",
     "-Xms2g -Xmx2g -XX:+UseParallelGC"},
    {"Debezium, defaults", "plain", "", "", "-Xms256m -Xmx2g -XX:+UseG1GC"},
};

static const char *into(const struct peer *peer)
{
    return text(
        "INSERT INTO %s SELECT gen_random_uuid(), '@T', key, 'Updated', payload::jsonb FROM",
        peer->table);
}

static void peer_signal(const struct peer *peer, int number)
{
    kill(peer->process.pid, number);
    kill(peer->sender, number);
}

static void await_caught_up(struct bench *b, const struct peer *peer)
{
    const char *caught_up =
        text("SELECT 1 FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE pid = %d "
             "AND sent_lsn >= '%s' AND wait_event ILIKE 'WalSenderWaitForWAL'",
             peer->sender, run_sql(b, "SELECT pg_current_wal_flush_lsn()"));
    await(run_sql(b, caught_up));
}

static void peer_rest(struct bench *b, const struct peer *peer)
{
    await_caught_up(b, peer);
    peer_signal(peer, SIGSTOP);
}

static void peer_wake(struct bench *b, const struct peer *peer)
{
    peer_signal(peer, SIGCONT);
    stage_topic(b, 6);
    run_sql(b, text("TRUNCATE %s; CHECKPOINT", peer->table));
    await_caught_up(b, peer);
}

static double peer_drain(struct bench *b, const struct peer *peer, struct backlog backlog)
{
    peer_wake(b, peer);
    peer_rest(b, peer);
    backlog.into = into(peer);
    stage_backlog(b, backlog);
    rd_kafka_t *watcher = watcher_new(b);
    double began = seconds_now();
    peer_signal(peer, SIGCONT);
    await_records(b, watcher, backlog.rows);
    double seconds = seconds_now() - began;
    rd_kafka_destroy(watcher);
    /* Or the next contender would pay for vacuuming and writing its rows. */
    run_sql(b, text("TRUNCATE %s", peer->table));
    peer_rest(b, peer);
    check_delivered(b, b->topic, backlog.rows);
    return seconds;
}

static void peers_start(struct bench *b, struct peer *peers)
{
    for (size_t i = 0; i < COUNT_OF(PEERS); i++) {
        struct peer *peer = &peers[i];
        *peer = PEERS[i];
        run_sql(b, text("CREATE TABLE %s (id uuid PRIMARY KEY, aggregatetype varchar(255), "
                        "aggregateid varchar(255), type varchar(255), payload jsonb)",
                        peer->table));
        peer->process = debezium_start(&(struct debezium){
            text("%s/%s", b->folder, peer->table), &b->postgres, b->broker.address, peer->table,
            text("transforms.outbox.route.topic.replacement=${routedByValue}\n%s", peer->connector),
            peer->worker, peer->jvm});
        peer->sender = (pid_t)strtol(
            run_sql(b, text("SELECT active_pid FROM pg_replication_slots WHERE slot_name = '%s'",
                            peer->table)),
            NULL, 10);
        for (int round = 0; round < 2; round++)
            peer_drain(b, peer, (struct backlog){NULL, 400000, 250, 10000});
    }
}

static void peers_stop(struct bench *b, struct peer *peers)
{
    for (struct peer *peer = peers; peer < peers + COUNT_OF(PEERS); peer++) {
        peer_signal(peer, SIGCONT);
        process_end(&peer->process, SIGKILL);
        folder_remove(text("%s/%s", b->folder, peer->table));
        await(!run_sql(
            b, text("SELECT 1 FROM pg_replication_slots WHERE active_pid = %d", peer->sender)));
        run_sql(b, text("SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION %s; DROP TABLE %s",
                        peer->table, peer->table, peer->table));
    }
}

/* `peers` is NULL to go without Debezium. */
static void compare_drains(struct bench *b, const struct peer *peers, int bytes)
{
    static const char *const OURS[][2] = {{"pgcrier", ""},
                                          {"pgcrier, deleting", "--after-publish delete"},
                                          {"the plain loop"},
                                          {"read and delete, no Kafka"}};
    struct backlog backlog = {INTO_EVENTS, bytes > 1000 ? b->rows / 8 : b->rows, bytes, 10000};
    const char *measure = text("Backlog of %d B events", bytes);
    const char *memory = text("Peak memory on %d B events", bytes);
    for (const struct peer *peer = peers; peers && peer < peers + COUNT_OF(PEERS); peer++) {
        figure_add(b, measure, "events/s", peer->name,
                   (double)backlog.rows / peer_drain(b, peer, backlog));
        figure_add(b, memory, "MiB", peer->name,
                   (double)process_memory(&peer->process, "VmHWM") / 1024);
    }
    for (size_t i = 0; i < COUNT_OF(OURS); i++) {
        const char *flags =
            stage_outbox(b, text("--layout events %s", OURS[i][1] ? OURS[i][1] : ""), 6);
        stage_backlog(b, backlog);
        struct usage usage =
            OURS[i][1] ? pgcrier_run(b, text("run --drain %s", flags), 0)
                       : (struct usage){i == 2 ? plain_publish(b) : plain_read_and_delete(b)};
        figure_add(b, measure, "events/s", OURS[i][0], (double)backlog.rows / usage.seconds);
        if (i == 0)
            figure_add(b, memory, "MiB", OURS[i][0], usage.peak_mib);
        if (i < 3)
            check_delivered(b, b->topic, backlog.rows);
    }
}

static void compare_delays(struct bench *b, const struct peer *peers, int rate)
{
    const char *measure = text("at %d events/s", rate);
    for (const struct peer *peer = peers;
         peers && rate != ONLY_OURS && peer < peers + COUNT_OF(PEERS); peer++) {
        peer_wake(b, peer);
        measure_delay(b, measure, peer->name, into(peer), rate);
        peer_rest(b, peer);
    }
    struct process sidecar =
        pgcrier_start(b, text("run %s", stage_outbox(b, "--layout events", 6)));
    measure_delay(b, measure, "pgcrier", INTO_EVENTS, rate);
    process_end(&sidecar, SIGTERM);
    stage_outbox(b, "--layout events", 6);
    measure_delay(b, measure, DUAL_WRITE, INTO_EVENTS, rate);
}

/* BENCH_ALONE leaves Debezium out, which is quicker while tuning. */
static void compare(struct bench *b, void (*run)(struct bench *, const struct peer *, int),
                    const int *sizes)
{
    struct peer peers[COUNT_OF(PEERS)];
    bool alone = getenv("BENCH_ALONE");
    if (!alone)
        peers_start(b, peers);
    for (int round = 0; round < b->runs; round++)
        for (const int *size = sizes; *size; size++)
            run(b, alone ? NULL : peers, *size);
    if (!alone)
        peers_stop(b, peers);
}

MEASURE(backlog)
{
    compare(b, compare_drains, (const int[]){250, 4000, 0});
}

MEASURE(latency)
{
    compare(b, compare_delays, (const int[]){10, ONLY_OURS, 1000, 5000, 0});
}
