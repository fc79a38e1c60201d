/* Publishing from a table that carries a burden. Each has a database of its own, so that their runs
 * can take turns and an open snapshot burdens no other. */
#include "bench/bench.h"

#include <signal.h>

enum burden { NONE, SNAPSHOT, HELD, KEPT, BURDEN_COUNT };

static const char *const NAMES[BURDEN_COUNT] = {"none", "a snapshot from 2 million rows ago",
                                                "100,000 rows held",
                                                "20 million delivered rows kept"};

static void enter(struct bench *b, const char *database)
{
    PQfinish(b->db);
    b->postgres.url = text("postgresql://postgres@127.0.0.1:%d/%s", b->postgres.port, database);
    b->db = db_connect(b->postgres.url);
}

static void lay(struct bench *b, enum burden burden, const char *flags)
{
    if (burden == SNAPSHOT) {
        stage_backlog(b, (struct backlog){INTO_EVENTS, 2 * b->rows, 250, 10000});
        pgcrier_run(b, text("run --drain %s", flags), 0);
    } else if (burden == HELD) {
        run_sql(b, "INSERT INTO outbox (key, headers) SELECT 'held', CASE n WHEN 1 THEN "
                   "'[]'::jsonb END FROM generate_series(1, 100001) n");
        pgcrier_run(b, text("run --drain %s", flags), 1);
    } else if (burden == KEPT) {
        run_sql(b, text("INSERT INTO outbox (event_id, published, published_at) SELECT "
                        "md5('')::uuid, true, now() FROM generate_series(1, %ld)",
                        20 * b->rows));
        run_sql(b, "VACUUM ANALYZE outbox");
    }
}

static void publish(struct bench *b, enum burden burden, const char *flags)
{
    stage_topic(b, 6);
    run_sql(b, "CHECKPOINT");
    stage_backlog(b, (struct backlog){INTO_EVENTS, b->rows, 250, 10000});
    struct usage usage = pgcrier_run(b, text("run --drain %s", flags), burden == HELD);
    figure_add(b, "Burdens", "events/s", NAMES[burden], (double)b->rows / usage.seconds);
    check_delivered(b, b->topic, b->rows);
    struct process sidecar = pgcrier_start(b, text("run %s", flags));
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
