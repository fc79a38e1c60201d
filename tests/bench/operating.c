/* What an operator waits for, at a usual size and at ten times that. */
#include "bench/bench.h"
#include "support/web.h"

#include <signal.h>
#include <stdlib.h>

/* Declares that many outboxes, the first `changed` with another setting. Returns the file's flag.
 */
static const char *declare_outboxes(struct bench *b, int count, int changed)
{
    struct buffer yaml = {0};
    buffer_add_text(&yaml, "outboxes:\n");
    for (int i = 0; i < count; i++)
        buffer_format(&yaml, "  - {table: many.t%d, layout: events, topic: %s, max_attempts: %d}\n",
                      i, b->topic, i < changed ? 3 : 5);
    file_write(text("%s/many.yaml", b->folder), keep(buffer_take(&yaml)));
    return text("-c %s/many.yaml", b->folder);
}

static void await_slowly(struct bench *b, const char *query)
{
    for (double began = seconds_now(); !run_sql(b, query); uv_sleep(20))
        require(seconds_now() < began + 600, "waited in vain for %s", query);
}

/* The seconds until the first `changed` outboxes run with their new settings. */
static double time_reload(struct bench *b, const struct process *sidecar, int count, int changed)
{
    const char *done = "reloaded the settings";
    size_t reloads = count_of(file_read(sidecar->log), done);
    declare_outboxes(b, count, changed);
    double began = seconds_now();
    signal_send(sidecar->pid, SIGHUP);
    await_within(600000, count_of(file_read(sidecar->log), done) > reloads);
    await_slowly(b, text("SELECT 1 FROM pgcrier.lease HAVING count(owner) = %d", count));
    return seconds_now() - began;
}

static double backends_mib(struct bench *b)
{
    char *rest = memory_text(run_sql(b, "SELECT string_agg(pid::text, ' ') FROM pg_stat_activity "
                                        "WHERE application_name LIKE 'pgcrier%'"));
    double mib = 0;
    keep(rest);
    for (long pid; (pid = strtol(rest, &rest, 10));)
        mib += (double)process_memory(&(struct process){.pid = (pid_t)pid}, "RssAnon") / 1024;
    return mib;
}

static void operate_outboxes(struct bench *b, int count)
{
    const char *size = text("%d outboxes", count);
    stage_outbox(b, "--layout events", 6);
    const char *file = declare_outboxes(b, count, 0);
    figure_add(b, "migrate", "s", size, pgcrier_run(b, text("migrate %s", file), 0).seconds);
    run_sql(b,
            text("DO $$ BEGIN FOR i IN 0..%d LOOP EXECUTE format('INSERT INTO many.t%%s (payload) "
                 "VALUES (''{\"n\": %%1$s}'')', i); END LOOP; END $$",
                 count - 1));

    int port = port_take();
    rd_kafka_t *watcher = watcher_new(b);
    double began = seconds_now();
    struct process sidecar = pgcrier_start(b, text("run --http 127.0.0.1:%d %s", port, file));
    await_records(b, watcher, count);
    figure_add(b, "From start to an event of each", "s", size, seconds_now() - began);
    rd_kafka_destroy(watcher);
    check_delivered(b, b->topic, count);

    began = seconds_now();
    await_within(600000, strstr(http_get(port, "/metrics").body, "pgcrier_oldest_pending"));
    figure_add(b, "/metrics", "s", size, seconds_now() - began);
    /* Every outbox takes its periodic looks meanwhile. */
    long cpu = process_cpu(&sidecar);
    uv_sleep(10000);
    figure_add(b, "The sidecar's CPU when idle", "ms/s", size,
               (double)(process_cpu(&sidecar) - cpu) / 10);
    figure_add(b, "The sidecar's memory", "MiB", size,
               (double)process_memory(&sidecar, "VmRSS") / 1024);
    figure_add(b, "The private memory of all its backends", "MiB", size, backends_mib(b));

    figure_add(b, "status", "s", size, pgcrier_run(b, text("status %s", file), 0).seconds);
    figure_add(b, "check", "s", size, pgcrier_run(b, text("check %s", file), 0).seconds);
    figure_add(b, "A reload that changes one", "s", size, time_reload(b, &sidecar, count, 1));
    figure_add(b, "A reload that changes all", "s", size, time_reload(b, &sidecar, count, count));
    began = seconds_now();
    require(process_end(&sidecar, SIGTERM) == 0, "%s", file_read(sidecar.log));
    figure_add(b, "Stopping", "s", size, seconds_now() - began);

    declare_outboxes(b, count / 2, count);
    figure_add(b, "migrate --prune of half", "s", size,
               pgcrier_run(b, text("migrate --prune %s", file), 0).seconds);
    figure_add(b, "uninstall", "s", size, pgcrier_run(b, "uninstall", 0).seconds);
    run_sql(b, text("DO $$ BEGIN FOR i IN 0..%d LOOP EXECUTE 'DROP TABLE many.t' || i; COMMIT; END "
                    "LOOP; END $$",
                    count - 1));
}

MEASURE(many_outboxes)
{
    for (int round = 0; round < b->runs; round++) {
        operate_outboxes(b, 100);
        operate_outboxes(b, 1000);
    }
}

static void add_pace(struct bench *b, const char *measure, long rows, double seconds)
{
    figure_add(b, measure, "rows/s", text("%ld rows", rows), (double)rows / seconds);
}

static void adopt_uuid_keys(struct bench *b, long rows)
{
    const char *flags = "--layout custom --table orders --topic @T --custom-id id --custom-key key "
                        "--custom-payload body --custom-created-at made --custom-pending 'sent IS "
                        "NULL' --custom-mark 'sent = now()'";
    stage_outbox(b, "--layout events", 6);
    run_sql(b, "CREATE TABLE orders (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), key text, body "
               "text, made timestamptz DEFAULT clock_timestamp(), sent timestamptz)");
    stage_backlog(b, (struct backlog){"INSERT INTO orders (key, body) SELECT key, payload FROM",
                                      rows, 250, 10000});
    add_pace(b, "Adopting a table with a uuid key", rows,
             pgcrier_run(b, text("migrate %s", flags), 0).seconds);
    add_pace(b, "Publishing and marking its rows", rows,
             pgcrier_run(b, text("run --drain %s", flags), 0).seconds);
    check_delivered(b, b->topic, rows);
}

static void switch_progress(struct bench *b, long rows)
{
    const char *marking = stage_outbox(b, "--layout events --progress column", 6);
    const char *receipts = replace_all(marking, "column", "receipts");
    stage_backlog(b, (struct backlog){INTO_EVENTS, rows, 250, 10000});
    pgcrier_run(b, text("run --drain %s", marking), 0);
    double began = seconds_now();
    pgcrier_run(b, text("migrate %s", receipts), 0);
    run_sql(b, "SELECT pgcrier.adopt_marks('outbox'); ALTER TABLE outbox DROP published, DROP "
               "published_at");
    pgcrier_run(b, text("migrate %s", receipts), 0);
    add_pace(b, "Switching from marks to receipts", rows, seconds_now() - began);
    add_pace(b, "Auditing the receipts", rows,
             pgcrier_run(b, text("run --drain %s", receipts), 0).seconds);
    add_pace(b, "Switching back", rows, pgcrier_run(b, text("run --drain %s", marking), 0).seconds);
    require(!run_sql(b, "SELECT 1 FROM outbox WHERE NOT published"), "rows are not marked");
}

static void snapshot_and_repair(struct bench *b, long rows)
{
    const char *flags = stage_outbox(b, "--entity-capture orders", 6);
    stage_consumers(b, rows);
    add_pace(b, "snapshot", rows, pgcrier_run(b, "snapshot", 0).seconds);
    pgcrier_run(b, text("run --drain %s", flags), 0);
    run_sql(b,
            "ALTER TABLE orders DISABLE TRIGGER USER; UPDATE orders SET total = -1 WHERE id % 100 "
            "= 0; DELETE FROM orders WHERE id % 100 = 1");
    add_pace(b, "verify --repair, where 2 % differ", rows,
             pgcrier_run(b, text("verify --repair %s", flags), 0).seconds);
    require(strtol(run_sql(b, "SELECT count(*) FROM outbox"), NULL, 10) == rows + rows / 50,
            "the repair has emitted other events");
}

MEASURE(long_tables)
{
    for (int i = 0; i < 2 * b->runs; i++) {
        long rows = i % 2 ? b->rows : b->rows / 10;
        adopt_uuid_keys(b, rows);
        switch_progress(b, rows);
        snapshot_and_repair(b, rows);
    }
}
