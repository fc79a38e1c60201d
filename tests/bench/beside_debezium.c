/* pgcrier beside Debezium, the plain loop and a dual write. */
#include "bench/peers.h"
#include "support/writers.h"

#include <signal.h>

#define EVENTS "--layout events"
#define SLOW_FLUSH_US 5000

static void add_drain(struct bench *b, struct backlog backlog, const char *name, struct usage usage)
{
    double rows = (double)backlog.rows;
    const char *events = text("%d B events", backlog.bytes);
    figure_add(b, text("Backlog of %s", events), "events/s", name, rows / usage.seconds);
    figure_add(b, text("PostgreSQL's CPU to publish %s", events), "µs each", name,
               1e6 * usage.server_cpu / rows);
    figure_add(b, text("WAL to publish %s", events), "bytes each", name, usage.wal_bytes / rows);
    if (usage.peak_mib == 0)
        return;
    figure_add(b, text("The relay's CPU to publish %s", events), "µs each", name,
               1e6 * usage.own_cpu / rows);
    figure_add(b, text("Peak memory on %s", events), "MiB", name, usage.peak_mib);
}

static void compare_drains(struct bench *b, int bytes)
{
    static const struct {
        const char *name, *flags;
        bool plain;
    } OURS[] = {{"pgcrier", EVENTS},
                {"pgcrier, marking", EVENTS " --progress column"},
                {"the plain loop", EVENTS " --progress column", true}};
    struct backlog backlog = {INTO_EVENTS, bytes > 1000 ? b->rows / 8 : b->rows, bytes, 10000};
    size_t count;
    const struct peer *peers = peers_get(b, &count);
    for (size_t i = 0; i < count; i++)
        add_drain(b, backlog, peers[i].name, peer_drain(b, &peers[i], backlog));
    for (size_t i = 0; i < COUNT_OF(OURS); i++) {
        const char *flags = stage_outbox(b, OURS[i].flags, 6);
        stage_backlog(b, backlog);
        add_drain(b, backlog, OURS[i].name,
                  OURS[i].plain ? plain_publish(b)
                                : pgcrier_run(b, text("run --drain %s", flags), 0));
        check_delivered(b, b->topic, backlog.rows);
    }
    stage_outbox(b, EVENTS, 6);
}

MEASURE(backlog)
{
    for (int round = 0; round < b->runs; round++) {
        compare_drains(b, 250);
        compare_drains(b, 4000);
    }
}

/* Amid that many writers of another table. */
static void delay_amid(struct bench *b, int others, const char *measure, const char *contender,
                       const char *into, int rate)
{
    struct writers *writers =
        writers_start((struct writing){b->postgres.url, others, "INSERT INTO other VALUES (1)"});
    measure_delay(b, measure, contender, into, rate);
    struct written written = writers_stop(writers);
    require(written.failures == 0, "%s", written.error);
}

/* With its defaults Debezium takes hundreds of milliseconds, which one rate is enough to show. */
static void compare_delays(struct bench *b, const char *measure, int rate, int others)
{
    size_t count;
    const struct peer *peers = peers_get(b, &count);
    run_sql(b, "CREATE TABLE other (n int)");
    for (size_t i = 0; i < count && (i == 0 || rate == 1000); i++) {
        peer_wake(b, &peers[i]);
        delay_amid(b, others, measure, peers[i].name, peer_into(&peers[i]), rate);
        peer_rest(b, &peers[i]);
    }
    struct process sidecar = pgcrier_start(b, text("run %s", stage_outbox(b, EVENTS, 6)));
    delay_amid(b, others, measure, "pgcrier", INTO_EVENTS, rate);
    process_end(&sidecar, SIGTERM);
    stage_outbox(b, EVENTS, 6);
    delay_amid(b, others, measure, DUAL_WRITE, INTO_EVENTS, rate);
    run_sql(b, "DROP TABLE other");
}

MEASURE(latency)
{
    static const int RATES[] = {10, 1000, 5000, 20000};
    for (int round = 0; round < b->runs; round++)
        for (size_t i = 0; i < COUNT_OF(RATES); i++)
            compare_delays(b, text("at %d events/s", RATES[i]), RATES[i], 0);
}

MEASURE(slow_flush)
{
    peers_get(b, &(size_t){0});
    stage_flush(b, SLOW_FLUSH_US);
    for (int round = 0; round < b->runs; round++) {
        compare_delays(b, "where a flush takes 5 ms", 20, 0);
        compare_delays(b, "with that flush and 32 other writers", 100, 32);
    }
    stage_flush(b, 0);
}

static void add_commits(struct bench *b, const char *measure, const char *name, const char *into)
{
    const char *statement = text("%s (SELECT :n::text AS key, '\"%0248d\"' AS payload) event",
                                 replace_all(into, "@T", b->topic), 0);
    figure_add(b, measure, "commits/s", name, commit_rate(b, statement));
}

/* Each is compared with the same writes to its own table while it does not run. */
static void compare_writers(struct bench *b, const char *writers)
{
    size_t count;
    const struct peer *peers = peers_get(b, &count);
    const char *measure = text("%s, to Debezium's table", writers);
    if (count) {
        peer_wake(b, peers);
        peer_rest(b, peers);
        add_commits(b, measure, "undisturbed", peer_into(peers));
    }
    for (size_t i = 0; i < count; i++) {
        peer_wake(b, &peers[i]);
        add_commits(b, measure, peers[i].name, peer_into(&peers[i]));
        peer_rest(b, &peers[i]);
    }
    measure = text("%s, to pgcrier's table", writers);
    stage_outbox(b, EVENTS " --wake poll", 6);
    add_commits(b, measure, "undisturbed", INTO_EVENTS);
    struct process sidecar = pgcrier_start(b, text("run %s", stage_outbox(b, EVENTS, 6)));
    await(run_sql(b, "SELECT wake FROM pgcrier.lease"));
    add_commits(b, measure, "pgcrier", INTO_EVENTS);
    process_end(&sidecar, SIGTERM);
    require(is_drained(b), "it has not kept up");
}

MEASURE(writers)
{
    for (int round = 0; round < b->runs; round++) {
        compare_writers(b, "32 writers");
        stage_flush(b, SLOW_FLUSH_US);
        compare_writers(b, "32 writers with a 5 ms flush");
        stage_flush(b, 0);
    }
}
