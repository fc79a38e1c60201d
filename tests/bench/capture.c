/* What a capture costs the application's writes, and how fast a gap is repaired. */
#include "bench/bench.h"

#define ROWS 100000
#define SINGLE_WRITES 20000
#define UPDATE "UPDATE orders SET total = total + 1"
#define BY_HAND(update)                                                                            \
    "WITH changed AS (" update " RETURNING *) INSERT INTO outbox (entity_id, change_type, state) " \
    "SELECT id, 'Updated', to_json(changed) FROM changed"

static const char *stage_orders(struct bench *b, bool captured)
{
    const char *flags = stage_outbox(b, "--entity-capture orders", 1);
    run_sql(b, text("ALTER TABLE orders DISABLE TRIGGER USER; INSERT INTO orders SELECT n, n, "
                    "md5(n::text), n / 7.0, now(), repeat(md5(n::text), 4) FROM generate_series(1, "
                    "%d) n",
                    ROWS));
    if (captured)
        pgcrier_run(b, text("migrate %s", flags), 0);
    return flags;
}

/* The microseconds of the backend's CPU for each write and its commit. */
static double single_write_cpu(struct bench *b, const char *statement)
{
    PGconn *db = db_connect(b->postgres.url);
    db_run(db, text("PREPARE write (bigint) AS %s", replace_all(statement, ":n", "$1")));
    struct process backend = {.pid = PQbackendPID(db)};
    long began = process_cpu(&backend);
    uint64_t seed = 1;
    for (int i = 0; i < SINGLE_WRITES; i++) {
        const char *id = text("%d", 1 + (int)draw(&seed, ROWS));
        PGresult *result = PQexecPrepared(db, "write", 1, &id, NULL, NULL, 0);
        require(PQresultStatus(result) == PGRES_COMMAND_OK, "%s", PQerrorMessage(db));
        PQclear(result);
    }
    double cpu = (double)(process_cpu(&backend) - began) * 1000 / SINGLE_WRITES;
    PQfinish(db);
    return cpu;
}

MEASURE(capture)
{
    static const struct {
        const char *name, *one, *all;
        bool captured;
    } CASES[] = {
        {"not captured", UPDATE " WHERE id = :n", UPDATE},
        {"event inserted by hand", BY_HAND(UPDATE " WHERE id = :n"), BY_HAND(UPDATE)},
        {"captured", UPDATE " WHERE id = :n", UPDATE, true},
    };
    for (size_t i = 0; i < (size_t)b->runs * COUNT_OF(CASES); i++) {
        size_t c = i % COUNT_OF(CASES);
        stage_orders(b, CASES[c].captured);
        double began = seconds_now();
        run_sql(b, CASES[c].all);
        figure_add(b, "One UPDATE of 100,000 rows", "ms", CASES[c].name,
                   1000 * (seconds_now() - began));
        figure_add(b, "Server CPU for a single-row UPDATE and its commit", "µs", CASES[c].name,
                   single_write_cpu(b, CASES[c].one));
        figure_add(b, "32 writers, one UPDATE a commit", "commits/s", CASES[c].name,
                   commit_rate(b, CASES[c].one));
    }
}

MEASURE(repair)
{
    const char *measure = "verify --repair of 100,000 rows";
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_orders(b, true);
        const char *repair = text("verify --repair %s", flags);
        figure_add(b, measure, "ms", "all are missing", 1000 * pgcrier_run(b, repair, 0).seconds);
        pgcrier_run(b, text("run --drain %s", flags), 0);
        figure_add(b, measure, "ms", "none differs", 1000 * pgcrier_run(b, repair, 0).seconds);
        run_sql(b, "ALTER TABLE orders DISABLE TRIGGER USER; TRUNCATE orders");
        figure_add(b, measure, "ms", "all are gone", 1000 * pgcrier_run(b, repair, 0).seconds);
        require(strtol(run_sql(b, "SELECT count(*) FROM outbox"), NULL, 10) == 2L * ROWS,
                "the repairs have emitted other events");
    }
}
