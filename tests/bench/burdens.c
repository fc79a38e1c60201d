/* Publishing from a table that carries a burden. Each has a database of its own, so that their runs
 * can take turns and an open snapshot burdens no other. */
#include "bench/bench.h"

#include <signal.h>

enum burden { NONE, SNAPSHOT, HELD, KEPT, BURDEN_COUNT };

static const char *const NAMES[BURDEN_COUNT] = {"none", "a snapshot from two backlogs ago",
                                                "100,000 rows held", "20 delivered backlogs kept"};

static void enter(struct bench *b, const char *database)
{
    PQfinish(b->db);
    b->postgres.url = text("postgresql://postgres@127.0.0.1:%d/%s", b->postgres.port, database);
    b->db = db_connect(b->postgres.url);
}

static void lay(struct bench *b, enum burden burden, const char *flags)
{
    run_sql(b, "CREATE UNLOGGED TABLE staged (key text, payload json)");
    stage_backlog(b, (struct backlog){"INSERT INTO staged SELECT key, payload::json FROM", b->rows,
                                      250, 10000});
    if (burden == SNAPSHOT) {
        run_sql(b, "INSERT INTO outbox (key, payload) TABLE staged UNION ALL TABLE staged");
        pgcrier_run(b, text("run --drain %s", flags), 0);
    } else if (burden == HELD) {
        run_sql(b, "INSERT INTO outbox (key, headers) SELECT 'held', CASE n WHEN 1 THEN "
                   "'[]'::jsonb END FROM generate_series(1, 100001) n");
        pgcrier_run(b, text("run --drain %s", flags), 1);
    } else if (burden == KEPT) {
        run_sql(b, text("INSERT INTO outbox (event_id) SELECT md5(n::text)::uuid FROM "
                        "generate_series(1, %ld) n",
                        20 * b->rows));
        pgcrier_run(b, text("run --drain %s", flags), 0);
        run_sql(b, "VACUUM ANALYZE outbox");
    }
}

/* The backlog commits at once, under a sidecar that has had its first look at the table. */
static void publish(struct bench *b, enum burden burden, const char *flags)
{
    stage_topic(b, 6);
    run_sql(b, "CHECKPOINT");
    rd_kafka_t *watcher = watcher_new(b);
    double began = seconds_now();
    struct process sidecar = pgcrier_start(b, text("run %s", flags));
    run_sql(b, "INSERT INTO outbox (payload) VALUES ('{\"n\": 0}')");
    await_records(b, watcher, 1);
    figure_add(b, "From start to first event under burdens", "ms", NAMES[burden],
               1000 * (seconds_now() - began));
    run_sql(b, "BEGIN; INSERT INTO outbox (key, payload) TABLE staged");
    began = seconds_now();
    run_sql(b, "COMMIT");
    await_records(b, watcher, b->rows + 1);
    figure_add(b, "Burdens", "events/s", NAMES[burden], (double)b->rows / (seconds_now() - began));
    rd_kafka_destroy(watcher);
    check_delivered(b, b->topic, b->rows);
    measure_delay(b, "under burdens, at 1000 events/s", NAMES[burden], INTO_EVENTS, 1000);
    process_end(&sidecar, SIGTERM);
}

MEASURE(burdens)
{
    const char *flags = NULL;
    PGconn *old = NULL;
    for (enum burden burden = NONE; burden < BURDEN_COUNT; burden++) {
        run_sql(b, text("CREATE DATABASE burden%d", burden));
        enter(b, text("burden%d", burden));
        flags = stage_outbox(b, "--layout events", 6);
        if (burden == SNAPSHOT) {
            old = db_connect(b->postgres.url);
            db_run(old, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
        }
        lay(b, burden, flags);
    }
    for (int i = 0; i < b->runs * BURDEN_COUNT; i++) {
        enter(b, text("burden%d", i % BURDEN_COUNT));
        publish(b, (enum burden)(i % BURDEN_COUNT), flags);
    }
    PQfinish(old);
    enter(b, "postgres");
    for (enum burden burden = NONE; burden < BURDEN_COUNT; burden++)
        run_sql(b, text("DROP DATABASE burden%d (FORCE)", burden));
}
