/* One thread of the inbox worker, a message at a time and in batches. */
#include "bench/bench.h"

#include <pgcrier_inbox.h>
#include <stdlib.h>

static enum pgcrier_outcome ignore_one(PGconn *db, const struct pgcrier_message *message,
                                       void *data)
{
    (void)db, (void)message, (void)data;
    return PGCRIER_DONE;
}

static enum pgcrier_outcome ignore_all(PGconn *db, const struct pgcrier_message *const *messages,
                                       size_t count, void *data)
{
    (void)db, (void)messages, (void)count, (void)data;
    return PGCRIER_DONE;
}

static void stage_inbox(struct bench *b, long rows, long aggregates)
{
    const char *config = text("%s/worker.yaml", b->folder);
    file_write(config, "inboxes: [{table: many.inbox, topics: [none]}]");
    run_sql(b, "DROP SCHEMA IF EXISTS pgcrier, many CASCADE");
    pgcrier_run(b, text("migrate -c %s", config), 0);
    run_sql(b,
            text("INSERT INTO many.inbox (source, idempotency_key, aggregate_id, payload) SELECT "
                 "'none', gen_random_uuid(), n %% %ld, jsonb_build_object('n', n, 'note', "
                 "repeat(md5(n::text), 7)) FROM generate_series(1, %ld) n",
                 aggregates, rows));
    run_sql(b, "CHECKPOINT");
}

/* It counts what has been committed. */
static double work(struct bench *b, bool in_batches)
{
    char error[256];
    struct pgcrier_worker_options options = {.database_url = b->postgres.url,
                                             .inbox = "many.inbox",
                                             .handler = in_batches ? NULL : ignore_one};
    double began = seconds_now();
    struct pgcrier_worker *worker =
        in_batches ? pgcrier_worker_start_batches(&options, ignore_all, error, sizeof error)
                   : pgcrier_worker_start(&options, error, sizeof error);
    require(worker, "%s", error);
    uv_sleep(3000);
    pgcrier_worker_stop(worker);
    double seconds = seconds_now() - began;
    return strtod(run_sql(b, "SELECT count(*) FROM many.inbox WHERE state = 'processed'"), NULL) /
           seconds;
}

MEASURE(inbox_workers)
{
    long rows = b->rows / 5;
    const long aggregates[] = {rows, 100};
    for (int round = 0; round < b->runs; round++) {
        for (size_t i = 0; i < 2 * COUNT_OF(aggregates); i++) {
            stage_inbox(b, rows, aggregates[i / 2]);
            figure_add(b, text("One worker thread, %ld aggregates", aggregates[i / 2]),
                       "messages/s", i % 2 ? "batch handler" : "a message at a time",
                       work(b, i % 2));
        }
    }
}
