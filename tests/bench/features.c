/* The commands, and the consuming side. */
#include "bench/bench.h"

#include <pgcrier_inbox.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

void add_rate(struct bench *b, const char *measure, const char *name, long rows,
              const char *arguments)
{
    struct usage usage = pgcrier_run(b, arguments, 0);
    figure_add(b, measure, "rows/s", name, (double)rows / usage.seconds);
    figure_add(b, text("%s, peak memory", measure), "MiB", name, usage.peak_mib);
}

static void add_time(struct bench *b, const char *measure, const char *name, const char *statement,
                     int times)
{
    double began = seconds_now();
    for (int i = 0; i < times; i++)
        run_sql(b, statement);
    figure_add(b, measure, "ms", name, 1000 * (seconds_now() - began) / times);
}

static void expect(struct bench *b, const char *query, long value)
{
    require(strtol(run_sql(b, query), NULL, 10) == value, "%s gives %s, not %ld", query,
            run_sql(b, query), value);
}

MEASURE(commands)
{
    long rows = b->rows / 2;
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_outbox(b, "--layout events", 6);
        figure_add(b, "status", "ms", "no backlog", 1000 * pgcrier_run(b, "status", 0).seconds);
        stage_backlog(b, (struct backlog){INTO_EVENTS, rows, 250, 10000});
        figure_add(b, "status", "ms", "a backlog", 1000 * pgcrier_run(b, "status", 0).seconds);
        add_rate(b, "Commands", "run --drain", rows, text("run --drain %s", flags));
        add_rate(b, "Commands", "verify", rows, text("verify %s", flags));
        stage_topic(b, 6);
        run_sql(b, "INSERT INTO outbox (payload) VALUES ('{\"n\": 0}')");
        pgcrier_run(b, text("run --drain %s", flags), 0);
        add_rate(b, "Commands", "replay", rows, text("replay --all %s", flags));
        check_delivered(b, b->topic, rows);

        double began = seconds_now();
        struct process sidecar = pgcrier_start(b, text("run --retention 1ms %s", flags));
        await(!run_sql(b, text("SELECT 1 FROM outbox WHERE id = %ld", rows)));
        figure_add(b, "Commands", "rows/s", "retention", (double)rows / (seconds_now() - began));
        process_end(&sidecar, SIGTERM);
    }
}

static enum pgcrier_outcome count_message(PGconn *db, const struct pgcrier_message *message,
                                          void *data)
{
    (void)db;
    (void)message;
    ++*(atomic_long *)data;
    return PGCRIER_DONE;
}

static void work_on_inbox(struct bench *b)
{
    char error[256];
    atomic_long handled = 0;
    struct pgcrier_worker *worker =
        pgcrier_worker_start(&(struct pgcrier_worker_options){.database_url = b->postgres.url,
                                                              .inbox = "many.inbox",
                                                              .handler = count_message,
                                                              .data = &handled},
                             error, sizeof error);
    require(worker, "%s", error);
    uv_sleep(3000);
    figure_add(b, "A worker with an empty handler", "messages/s", "concurrency 1",
               (double)handled / 3);
    pgcrier_worker_stop(worker);
}

const char *stage_consumers(struct bench *b, long rows)
{
    const char *config = text("%s/feeds.yaml", b->folder);
    file_write(config, text("inboxes: [{table: many.inbox, topics: [%s]}]\nmirrors: [{table: "
                            "many.mirror, topic: %s}]",
                            b->topic, b->topic));
    run_sql(b, text("ALTER TABLE orders DISABLE TRIGGER USER; INSERT INTO orders SELECT n, n, "
                    "md5(n::text), n / 7.0, now(), md5(n::text) FROM generate_series(0, %ld) n;"
                    "ALTER TABLE orders ENABLE TRIGGER USER",
                    rows - 1));
    pgcrier_run(b, text("migrate -c %s", config), 0);
    return config;
}

MEASURE(feeds)
{
    const char *claim = "SELECT count(*) FROM pgcrier.inbox_claim('many.inbox'); SELECT "
                        "pgcrier.inbox_complete('many.inbox', id, claim_token) FROM many.inbox "
                        "WHERE state = 'processing'";
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_outbox(b, "--entity-capture orders", 6);
        const char *config = stage_consumers(b, b->rows);
        const char *measure = "From table to table";
        add_rate(b, measure, "snapshot", b->rows, "snapshot");
        add_rate(b, measure, "publishing", b->rows, text("run --drain %s", flags));
        figure_add(b, measure, "rows/s", "a commit for each record",
                   10000 / plain_consume(b, 10000));
        add_time(b, "Claiming and completing 10", "10,000 waiting", claim, 100);
        run_sql(b, "TRUNCATE many.inbox");
        add_rate(b, measure, "inbox", b->rows,
                 text("run --drain -c %s --table many.inbox", config));
        expect(b, "SELECT count(*) FROM many.inbox", b->rows);
        add_time(b, "Claiming and completing 10", "a million waiting", claim, 100);
        work_on_inbox(b);
        add_rate(b, measure, "mirror", b->rows,
                 text("run --drain -c %s --table many.mirror", config));
        add_rate(b, measure, "verify of the mirror", b->rows,
                 text("verify -c %s --table many.mirror --source orders", config));
    }
}

MEASURE(schedules)
{
    long count = b->rows / 10;
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_outbox(b, "--layout events", 6);
        add_time(b, "An idle tick", "no schedule", "SELECT pgcrier.schedule_fire('outbox')", 1000);
        double began = seconds_now();
        for (long first = 0; first < count; first += 50)
            run_sql(b, text("SELECT count(pgcrier.schedule_add(n::text, '0 0 1 1 *', 'outbox', "
                            "json_build_object('payload', format('{\"n\": %%s}', n)::json))) FROM "
                            "generate_series(%ld, %ld) n",
                            first, first + 49));
        figure_add(b, "Schedules", "schedules/s", "adding",
                   (double)count / (seconds_now() - began));
        add_time(b, "An idle tick", "100,000 schedules", "SELECT pgcrier.schedule_fire('outbox')",
                 1000);
        run_sql(b, "UPDATE pgcrier.schedule SET next_at = now(), try_at = now()");
        began = seconds_now();
        struct process sidecar = pgcrier_start(b, text("run %s", flags));
        const char *is_out = "SELECT 1 FROM pgcrier.schedule HAVING min(next_at) > now() AND "
                             "pgcrier.is_delivered('outbox', (SELECT max(id) FROM outbox))";
        while (!run_sql(b, is_out) && seconds_now() < began + 300)
            uv_sleep(50);
        figure_add(b, "Schedules", "schedules/s", "firing and publishing",
                   (double)count / (seconds_now() - began));
        process_end(&sidecar, SIGTERM);
        check_delivered(b, b->topic, count);
    }
}
