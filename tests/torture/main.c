/* torture at-least-once|exactly-once|sinks FAULTS EVENTS [SEED [PROGRAM]]
 *
 * The last kind of run is in sinks.c, and those with Kafka are here.
 *
 * Three flows run under the faults. Events go from an outbox to a topic, for the checker. Changes
 * go from a captured table, through a topic, to a mirror and to an inbox whose worker keeps a
 * ledger. And those of another table do so through a topic that is itself deleted, grown and
 * trimmed. The first captured table's outbox is marked, and the other two have receipts. Between
 * bursts of faults the events' outbox is emptied, and its ids start again. */
#include "torture/torture.h"

#include "support/checker.h"
#include "support/test.h"
#include "support/topic.h"
#include "support/writers.h"

#include <signal.h>
#include <stdlib.h>

#define FAULT_EVERY_MS 200
#define LEAST_BURST 10
#define MOST_BURSTS 40
#define HOLD_AFTER_MS 1000
#define CATCH_UP_MS 300000

static void set_up(struct torture *t, const char *delivery)
{
    t->broker = broker_launch(text("%s/kafka", t->folder), MAX_NODES, BROKER_PLAIN);
    database_set_up(t);
    db_run(t->db, "CREATE TABLE accounts (id int PRIMARY KEY, balance int); CREATE TABLE ledger "
                  "(key text, aggregate text, payload jsonb, turn bigserial); CREATE TABLE stock "
                  "(id int PRIMARY KEY, n int)");
    file_write(
        text("%s/pgcrier.yaml", t->folder),
        text("delivery: %s\nlease: 2s\nquery_timeout: 3s\n"
             "outboxes: [{table: outbox, layout: events, topic: events, retention: 1m, progress: "
             "receipts}, "
             "{table: changes, progress: column, compression: gzip, entity: {capture: accounts}}, "
             "{table: stock_changes, topic: stock, progress: receipts, entity: {capture: stock}}]\n"
             "inboxes: [{table: inbox, topics: [changes], lease: 2s, max_attempts: 1000}, "
             "{table: stock_inbox, topics: [stock], lease: 2s}]\n"
             "mirrors: [{table: mirror, topic: changes, lease: 2s}, "
             "{table: stock_mirror, topic: stock, lease: 2s}]",
             delivery));
    for (int i = 0; i < SIDECARS; i++) {
        struct sidecar *sidecar = &t->sidecars[i];
        sidecar->flags = text("-c %s/pgcrier.yaml --brokers ", t->folder);
        for (int n = 0; n < MAX_NODES; n++) {
            const struct node *node = &t->broker.nodes[n];
            sidecar->brokers[n] = proxy_start(node->advertised_ports[i], node->detour_ports[i]);
            sidecar->flags =
                text("%s%s127.0.0.1:%d", sidecar->flags, n ? "," : "", node->advertised_ports[i]);
        }
    }
    database_migrate(t);
    checker_watch(t->db, "outbox", "events", false);
    broker_await(&t->broker);
    topic_create(t->broker.address, "events", 6, "");
    topic_create(t->broker.address, "changes", 3, "");
    stock_set_up(t);
    for (int i = 0; i < SIDECARS; i++)
        sidecar_start(t, i);
    worker_start(t);
}

static long count(struct torture *t, const char *query)
{
    return strtol(db_run(t->db, query), NULL, 10);
}

#define UNPROVED(table)                                                                            \
    "(SELECT count(*) FROM (SELECT uuid_hash_extended(event_id, 0) FROM " table                    \
    " EXCEPT SELECT unnest(prints) FROM pgcrier.receipt) r)"

/* The writers are locked out until every row has its receipt, so none is removed unsent. */
static void reuse_ids(struct torture *t)
{
    static const char *const ACCIDENTS[] = {
        "TRUNCATE outbox RESTART IDENTITY; COMMIT",
        "DELETE FROM outbox; ALTER SEQUENCE outbox_id_seq RESTART; COMMIT",
        "DELETE FROM pgcrier.progress; COMMIT"};
    db_run(t->db, "BEGIN; LOCK outbox IN EXCLUSIVE MODE");
    for (uint64_t began = timer_now(); count(t, "SELECT " UNPROVED("outbox")); uv_sleep(100))
        require(timer_now() < began + CATCH_UP_MS, "rows stay without receipts; see %s", t->folder);
    /* It can lose a deadlock with retention. */
    PGresult *result = PQexec(t->db, ACCIDENTS[t->accidents % COUNT_OF(ACCIDENTS)]);
    if (PQresultStatus(result) == PGRES_COMMAND_OK)
        t->accidents++;
    else
        db_run(t->db, "ROLLBACK");
    PQclear(result);
}

/* Faults must meet a publisher that is at work, so it has to catch up after each burst of them.
 * Returns how many ms that took once all was mended. If it takes long the busiest writers are held,
 * or on a slow machine each backlog would be longer than the last. */
static uint64_t calm_down(struct torture *t, struct writers *busiest)
{
    while (!faults_heal(t, timer_now()))
        uv_sleep(20);
    uint64_t began = timer_now();
    const char *older =
        text("SELECT 1 FROM outbox WHERE NOT %s AND id <= %ld LIMIT 1",
             checker_sent(t->db, "outbox"), count(t, "SELECT coalesce(max(id), 0) FROM outbox"));
    for (; db_run(t->db, older); uv_sleep(100)) {
        watch_progress(t, true);
        writers_hold(busiest, timer_now() > began + HOLD_AFTER_MS);
        require(timer_now() < began + CATCH_UP_MS, "the sidecars do not recover; see %s",
                t->folder);
    }
    writers_hold(busiest, false);
    uint64_t took = timer_now() - began;
    fprintf(stderr, "caught up after %lu ms\n", (unsigned long)took);
    stock_operate(t);
    uv_sleep(800);
    if (t->fault_count && (!t->accidents || draw(&t->seed, 2)))
        reuse_ids(t);
    return took;
}

static void run_faults(struct torture *t, unsigned faults, long events)
{
    struct writing plans[] = {
        {t->postgres.url, 3, WRITE_EVENTS("outbox"), .keys = 200, .most_rows = 100, .pause_ms = 15},
        /* What these commit is visible before it is durable. */
        {t->postgres.url, 1, "SET LOCAL synchronous_commit = off;" WRITE_EVENTS("outbox"),
         .keys = 200, .most_rows = 100, .pause_ms = 15},
        {t->postgres.url, 2,
         "INSERT INTO accounts VALUES (:n, 1) ON CONFLICT (id) DO UPDATE SET balance = "
         "accounts.balance + 1; DELETE FROM accounts WHERE id = :n AND balance > 4",
         .keys = 300, .pause_ms = 30},
        {t->postgres.url, 1,
         "INSERT INTO stock VALUES (:n, 1) ON CONFLICT (id) DO UPDATE SET n = stock.n + 1",
         .keys = 100, .pause_ms = 30}};
    struct writers *writers[COUNT_OF(plans)];
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        plans[i].erratic = true;
        plans[i].seed = draw(&t->seed, 1 << 30);
        writers[i] = writers_start(plans[i]);
    }
    /* A commit has 50 rows on average, and one in twelve is really a rollback. */
    unsigned reported = 0;
    unsigned calmed = 0;
    unsigned burst = faults / MOST_BURSTS > LEAST_BURST ? faults / MOST_BURSTS : LEAST_BURST;
    uint64_t slowest = calm_down(t, writers[0]);
    for (uint64_t next = 0;
         t->fault_count < faults ||
         (long)(writers_commits(writers[0]) + writers_commits(writers[1])) * 45 < events;
         uv_sleep(20)) {
        faults_heal(t, timer_now());
        watch_progress(t, true);
        if (timer_now() < next)
            continue;
        if (t->fault_count == calmed + burst) {
            calmed = t->fault_count;
            uint64_t took = calm_down(t, writers[0]);
            slowest = took > slowest ? took : slowest;
        }
        faults_strike(t);
        next = timer_now() + draw(&t->seed, 2 * (uint64_t)FAULT_EVERY_MS);
        if (t->fault_count > reported + faults / 5)
            printf("after %u faults the first sidecar has %ld kB\n", reported = t->fault_count,
                   process_memory(&t->sidecars[0].process, "VmRSS"));
    }
    faults_heal(t, TIMER_NEVER);
    printf("the slowest recovery took %lu ms; the receipts met %u accidents\n",
           (unsigned long)slowest, t->accidents);
    for (size_t i = 0; i < COUNT_OF(plans); i++) {
        struct written written = writers_stop(writers[i]);
        require(written.failures == 0, "a write has failed: %s", written.error);
    }
}

/* What has not happened in time is for the verdict to name. */
static void catch_up(struct torture *t, const char *left)
{
    for (uint64_t deadline = timer_now() + CATCH_UP_MS; count(t, left) && timer_now() < deadline;) {
        watch_progress(t, false);
        stock_operate(t);
        uv_sleep(300);
    }
}

#define PENDING                                                                                    \
    "SELECT count(*) + " UNPROVED("outbox") " + " UNPROVED(                                        \
        "stock_changes") " FROM changes WHERE NOT published"
#define MIRROR_DIFFERS                                                                             \
    "SELECT count(*) FROM accounts a FULL JOIN mirror m ON m.pgcrier_entity_id = a.id::text "      \
    "WHERE to_jsonb(a) IS DISTINCT FROM to_jsonb(m) - 'pgcrier_entity_id' - 'pgcrier_sequence'"
#define LEDGER_DIFFERS                                                                             \
    "SELECT count(*) FROM changes FULL JOIN (SELECT key, count(*) FROM ledger GROUP BY 1) l ON "   \
    "key = event_id::text WHERE count IS DISTINCT FROM 1 OR id IS NULL"
#define LEDGER_DISORDER                                                                            \
    "SELECT count(*) FROM (SELECT payload -> 'sequence' < lag(payload -> 'sequence') OVER "        \
    "(PARTITION BY aggregate ORDER BY turn) AS late FROM ledger) l WHERE late"

#define STOCK_DIFFERS                                                                              \
    "SELECT count(*) FROM stock s FULL JOIN stock_mirror m USING (id) WHERE s.n IS DISTINCT FROM " \
    "m.n"

/* What was lost with the topic is emitted again, and then the mirror must be whole. */
static bool judge_stock(struct torture *t)
{
    struct process repair =
        process_start(AS_ME, text("%s/repair", t->folder),
                      text("%s verify --repair --table stock_changes -c %s/pgcrier.yaml "
                           "--database-url %s --brokers %s",
                           t->program, t->folder, t->postgres.url, t->broker.address));
    process_wait(&repair);
    catch_up(t, PENDING);
    stock_note_records(t);
    catch_up(t, STOCK_MISSED);
    catch_up(t, STOCK_DIFFERS);
    long wrong[] = {count(t, STOCK_MISSED), count(t, STOCK_DIFFERS)};
    printf("%u faults of a topic, %ld skips: the inbox has missed %ld records without a word, and "
           "%ld rows differ in the mirror\nthe longest that anything waited was %lu ms\n",
           t->topic_faults, count(t, "SELECT count(*) FROM pgcrier.skipped"), wrong[0], wrong[1],
           (unsigned long)t->longest_wait);
    return !wrong[0] && !wrong[1];
}

static bool judge(struct torture *t, const char *delivery)
{
    catch_up(t, PENDING);
    struct verdict verdict = checker_run(t->db, t->broker.address, "events");
    if (!verdict_is_sound(t, delivery, verdict) ||
        (verdict.duplicates && strcmp(delivery, "exactly-once") == 0))
        return false;
    catch_up(t, LEDGER_DIFFERS);
    catch_up(t, MIRROR_DIFFERS);
    long wrong[] = {count(t, MIRROR_DIFFERS), count(t, LEDGER_DIFFERS), count(t, LEDGER_DISORDER)};
    printf("%ld captured changes: %ld rows differ in the mirror; in the ledger %ld are not there "
           "once, and %ld out of order\n",
           count(t, "SELECT count(*) FROM changes"), wrong[0], wrong[1], wrong[2]);
    return memory_is_bounded(t) && !wrong[0] && !wrong[1] && !wrong[2];
}

static bool kafka_torture(struct torture *t, const char *delivery, unsigned faults, long events)
{
    set_up(t, delivery);
    run_faults(t, faults, events);
    return judge(t, delivery) && judge_stock(t);
}

int main(int argc, char **argv)
{
    require(argc >= 4,
            "usage: torture at-least-once|exactly-once|sinks FAULTS EVENTS [SEED [PROGRAM]]");
    static struct torture t;
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdout, NULL, _IOLBF, 0);
    t = (struct torture){.folder = folder_temporary(),
                         .seed = argc > 4 ? strtoull(argv[4], NULL, 10) : 1,
                         .program = argc > 5 ? argv[5] : BINARY_DIR "/pgcrier"};
    unsigned faults = (unsigned)strtoul(argv[2], NULL, 10);
    long events = strtol(argv[3], NULL, 10);
    bool passed = strcmp(argv[1], "sinks") == 0 ? sinks_torture(&t, faults, events)
                                                : kafka_torture(&t, argv[1], faults, events);
    for (int i = 0; i < SIDECARS; i++)
        sidecar_end(&t, i, SIGTERM);
    process_end(&t.worker, SIGTERM);
    PQfinish(t.db);
    postgres_crash(&t.postgres);
    broker_kill(&t.broker);
    for (int i = 0; i < MAX_NODES; i++)
        far_end_close(t.ends[i]);
    if (passed)
        folder_remove(t.folder);
    else
        printf("What it left is in %s\n", t.folder);
    printf("torture: %d passed, %d failed\n", passed, !passed);
    return !passed;
}
