/* What a thousand tenant schemas cost, captured into one outbox. */
#include "bench/bench.h"

#include <signal.h>

#define TENANTS 1000
#define ROWS_EACH 10
#define FLAGS                                                                                      \
    "--table outbox --topic @T --entity-capture 'tenant_*.orders' --entity-snapshot initial"

static void for_tenants(struct bench *b, const char *statements)
{
    run_sql(b, text("DO $$ BEGIN FOR n IN 1..%d LOOP EXECUTE format('%s', 'tenant_' || n); COMMIT; "
                    "END LOOP; END $$",
                    TENANTS, statements));
}

/* The milliseconds of the backend's CPU for one look at tables that have not changed. */
static double watch_cpu(struct bench *b)
{
    const int looks = 3;
    const char *look = "SELECT pgcrier.capture_watch('outbox')";
    struct process backend = {.pid = PQbackendPID(b->db)};
    run_sql(b, look);
    long began = process_cpu(&backend);
    for (int i = 0; i < looks; i++)
        run_sql(b, look);
    return (double)(process_cpu(&backend) - began) / looks;
}

MEASURE(tenants)
{
    const char *measure = "A thousand tenants in one outbox";
    stage_outbox(b, "", 6);
    for_tenants(b, text("CREATE SCHEMA %%1$I; CREATE TABLE %%1$I.orders (id bigint PRIMARY KEY, n "
                        "bigint, total numeric(12,2)); INSERT INTO %%1$I.orders SELECT n, n, n "
                        "FROM generate_series(1, %d) n",
                        ROWS_EACH));
    figure_add(b, measure, "s", "migrate", pgcrier_run(b, "migrate " FLAGS, 0).seconds);

    rd_kafka_t *watcher = watcher_new(b);
    double began = seconds_now();
    struct process sidecar = pgcrier_start(b, "run " FLAGS);
    await_records(b, watcher, (long)TENANTS * ROWS_EACH);
    figure_add(b, measure, "s", "initial snapshots", seconds_now() - began);
    began = seconds_now();
    run_sql(b, "CREATE SCHEMA tenant_new; CREATE TABLE tenant_new.orders AS SELECT 1 AS id;"
               "ALTER TABLE tenant_new.orders ADD PRIMARY KEY (id)");
    await_records(b, watcher, (long)TENANTS * ROWS_EACH + 1);
    figure_add(b, measure, "s", "a new tenant's first event", seconds_now() - began);
    figure_add(b, "Its sidecar's peak memory", "MiB", "pgcrier",
               (double)process_memory(&sidecar, "VmHWM") / 1024);
    process_end(&sidecar, SIGTERM);
    rd_kafka_destroy(watcher);

    figure_add(b, measure, "s", "status", pgcrier_run(b, "status " FLAGS, 0).seconds);
    figure_add(b, "Server CPU for one look at its captures", "ms", "pgcrier", watch_cpu(b));
    for_tenants(b, "DROP SCHEMA %I CASCADE");
    run_sql(b, "DROP SCHEMA tenant_new CASCADE");
}
