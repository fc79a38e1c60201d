/* The Debeziums that pgcrier is compared with.
 *
 * Each stays up, so that its JVM stays warm. Between its turns it is frozen, with its WAL sender,
 * and before each it catches up with the WAL that the others have written. */
#include "bench/peers.h"

#include "support/debezium.h"

#include <signal.h>
#include <stdlib.h>

static struct peer peers[] = {
    {"Debezium, tuned", "tuned",
     "poll.interval.ms=1\nmax.batch.size=32768\nmax.queue.size=262144\nmax.queue.size.in.bytes="
     "268435456\nextended.headers.enabled=false",
     "producer.batch.size=524288\nproducer.linger.ms=0\nproducer.compression.type=lz4\nproducer."
     "buffer.memory=134217728",
     "-Xms2g -Xmx2g -XX:+UseParallelGC"},
    {"Debezium, defaults", "plain", "", "", "-Xms256m -Xmx2g -XX:+UseG1GC"},
};

const char *peer_into(const struct peer *peer)
{
    return text(
        "INSERT INTO %s SELECT gen_random_uuid(), '@T', key, 'Updated', payload::jsonb FROM",
        peer->table);
}

static void peer_signal(const struct peer *peer, int number)
{
    signal_send(peer->process.pid, number);
    signal_send(peer->sender, number);
}

static void await_caught_up(struct bench *b, const struct peer *peer)
{
    const char *caught_up =
        text("SELECT 1 FROM pg_stat_replication JOIN pg_stat_activity USING (pid) WHERE pid = %d "
             "AND sent_lsn >= '%s' AND wait_event ILIKE 'WalSenderWaitForWAL'",
             peer->sender, run_sql(b, "SELECT pg_current_wal_flush_lsn()"));
    await_within(600000, run_sql(b, caught_up));
}

void peer_rest(struct bench *b, const struct peer *peer)
{
    await_caught_up(b, peer);
    peer_signal(peer, SIGSTOP);
}

void peer_wake(struct bench *b, const struct peer *peer)
{
    peer_signal(peer, SIGCONT);
    stage_topic(b, 6);
    run_sql(b, text("TRUNCATE %s; CHECKPOINT", peer->table));
    await_caught_up(b, peer);
}

struct usage peer_drain(struct bench *b, const struct peer *peer, struct backlog backlog)
{
    peer_wake(b, peer);
    peer_rest(b, peer);
    backlog.into = peer_into(peer);
    stage_backlog(b, backlog);
    rd_kafka_t *watcher = watcher_new(b);
    struct usage usage = usage_begin(b);
    long cpu = process_cpu(&peer->process);
    peer_signal(peer, SIGCONT);
    await_records(b, watcher, backlog.rows);
    usage_end(b, &usage);
    usage.own_cpu = (double)(process_cpu(&peer->process) - cpu) / 1000;
    usage.peak_mib = (double)process_memory(&peer->process, "VmHWM") / 1024;
    rd_kafka_destroy(watcher);
    /* Or the next contender would pay for vacuuming and writing its rows. */
    run_sql(b, text("TRUNCATE %s", peer->table));
    peer_rest(b, peer);
    check_delivered(b, b->topic, backlog.rows);
    return usage;
}

const struct peer *peers_get(struct bench *b, size_t *count)
{
    *count = getenv("BENCH_ALONE") ? 0 : COUNT_OF(peers);
    for (struct peer *peer = peers; peer < peers + *count && !peer->sender; peer++) {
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
    return peers;
}

void peers_stop(struct bench *b)
{
    for (struct peer *peer = peers; peer < peers + COUNT_OF(peers) && peer->sender; peer++) {
        peer_signal(peer, SIGCONT);
        process_end(&peer->process, SIGKILL);
        folder_remove(text("%s/%s", b->folder, peer->table));
        await(!run_sql(
            b, text("SELECT 1 FROM pg_replication_slots WHERE active_pid = %d", peer->sender)));
        run_sql(b, text("SELECT pg_drop_replication_slot('%s'); DROP PUBLICATION %s; DROP TABLE %s",
                        peer->table, peer->table, peer->table));
        peer->sender = 0;
    }
}
