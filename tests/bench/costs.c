/* What pgcrier costs the application and the machine. */
#include "bench/bench.h"
#include "support/writers.h"

#include <signal.h>
#include <stdlib.h>

#define IDLE_S 10

double commit_rate(struct bench *b, const char *statement)
{
    const char *script = text("%s/script.sql", b->folder);
    file_write(script, text("\\set n random(1, 100000)\n%s;\n", statement));
    return strtod(strstr(postgres_tool(&b->postgres, "pgbench",
                                       text("-n -M prepared -c 32 -T 4 -f %s", script)),
                         "tps = ") +
                      6,
                  NULL);
}

/* What the trigger costs by itself, beside the usual one. */
MEASURE(doorbell)
{
    static const struct {
        const char *name, *flags;
        bool notifies;
    } CASES[] = {{"no trigger", "--wake poll"},
                 {"doorbell", ""},
                 {"NOTIFY for each row", "--wake poll", true}};
    for (size_t i = 0; i < 2 * (size_t)b->runs * COUNT_OF(CASES); i++) {
        size_t c = i % COUNT_OF(CASES);
        bool slow = i / COUNT_OF(CASES) % 2;
        stage_outbox(b, text("--layout events %s", CASES[c].flags), 6);
        if (CASES[c].notifies)
            run_sql(
                b,
                "CREATE OR REPLACE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
                "PERFORM pg_notify('rows', NEW.id::text); RETURN NULL; END $$;"
                "CREATE TRIGGER tell AFTER INSERT ON outbox FOR EACH ROW EXECUTE FUNCTION tell()");
        stage_flush(b, slow ? 5000 : 0);
        figure_add(
            b, slow ? "The same with a 5 ms flush" : "32 writers and no sidecar", "commits/s",
            CASES[c].name,
            commit_rate(b, text("INSERT INTO outbox (key, payload) VALUES (:n, '\"%0248d\"')", 0)));
        stage_flush(b, 0);
    }
}

MEASURE(idle)
{
    run_sql(b, "CREATE EXTENSION IF NOT EXISTS pg_stat_statements");
    for (int round = 0; round < b->runs; round++) {
        const char *flags = stage_outbox(b, "--layout events", 6);
        stage_backlog(b, (struct backlog){INTO_EVENTS, 1, 250, 1});
        int partitions;
        rd_kafka_t *consumer = topic_follow(b->broker.address, b->topic, 0, "", &partitions);
        rd_kafka_consumer_poll(consumer, 300);
        double began = seconds_now();
        struct process sidecar = pgcrier_start(
            b, text("run --database-url %s?options=-cpg_stat_statements.track%%3Dtop %s",
                    b->postgres.url, flags));
        rd_kafka_message_t *first = rd_kafka_consumer_poll(consumer, PATIENCE_MS);
        require(first && number_of(first) == 0, "no first event");
        figure_add(b, "From start to first event", "ms", "pgcrier", 1000 * (seconds_now() - began));
        rd_kafka_message_destroy(first);
        rd_kafka_destroy(consumer);
        uv_sleep(2000);
        run_sql(b, "SELECT pg_stat_statements_reset()");
        long cpu = process_cpu(&sidecar);
        uv_sleep(IDLE_S * 1000);
        figure_add(b, "Idle", "statements/s", "pgcrier",
                   strtod(run_sql(b, "SELECT sum(calls) FROM pg_stat_statements"), NULL) / IDLE_S);
        figure_add(b, "Idle CPU", "ms/s", "pgcrier",
                   (double)(process_cpu(&sidecar) - cpu) / IDLE_S);
        figure_add(b, "Idle memory", "MiB", "pgcrier",
                   (double)process_memory(&sidecar, "VmRSS") / 1024);
        process_end(&sidecar, SIGTERM);
    }
}

static double commits_so_far(struct bench *b)
{
    return strtod(run_sql(b, "SELECT sum(xact_commit) FROM pg_stat_database"), NULL);
}

MEASURE(hundreds)
{
    const char *measure = "300 idle outboxes";
    stage_outbox(b, "--layout events", 6);
    const char *flags = "--layout events --topic @T";
    for (int i = 0; i < 300; i++)
        flags = text("%s --table many.t%d", flags, i);
    pgcrier_run(b, text("migrate %s", flags), 0);
    for (int round = 0; round < b->runs; round++) {
        double began = seconds_now();
        struct process sidecar = pgcrier_start(b, text("run %s", flags));
        await(run_sql(b, "SELECT 1 FROM pgcrier.lease HAVING count(owner) = 300"));
        figure_add(b, "Starting 300 outboxes", "ms", "pgcrier", 1000 * (seconds_now() - began));
        /* A backend reports its commits up to 10 s late. */
        uv_sleep(2 * IDLE_S * 1000);
        double commits = commits_so_far(b);
        long cpu = process_cpu(&sidecar);
        uv_sleep(IDLE_S * 1000);
        figure_add(b, measure, "commits/s", "pgcrier", (commits_so_far(b) - commits) / IDLE_S);
        figure_add(b, text("%s, CPU", measure), "ms/s", "pgcrier",
                   (double)(process_cpu(&sidecar) - cpu) / IDLE_S);
        figure_add(b, text("%s, memory", measure), "MiB", "pgcrier",
                   (double)process_memory(&sidecar, "VmRSS") / 1024);
        process_end(&sidecar, SIGTERM);
    }
}

/* An older outbox of 5 million rows gets a column, its index and the doorbell. */
MEASURE(migration)
{
    stage_outbox(b, "--wake poll --progress column", 1);
    run_sql(b, text("INSERT INTO outbox (entity_id, change_type, event_id, correlation_id) SELECT "
                    "n, 'Created', md5('')::uuid, md5('')::uuid FROM generate_series(1, %ld) n",
                    5 * b->rows));
    for (int round = 0; round < b->runs; round++) {
        const char *index = run_sql(b, "SELECT indexrelid::regclass FROM pg_index WHERE indrelid = "
                                       "'outbox'::regclass AND indpred IS NOT NULL");
        run_sql(b, text("DROP TRIGGER IF EXISTS pgcrier_doorbell ON outbox; DROP INDEX %s; ALTER "
                        "TABLE outbox DROP event_id; CHECKPOINT",
                        index));
        struct writers *writers = writers_start((struct writing){
            b->postgres.url, 32,
            "INSERT INTO outbox (entity_id, change_type) VALUES (:n, 'Updated')", .keys = 1000});
        await(writers_commits(writers) > 1000);
        const char *measure = "Migrating 5 million rows under 32 writers";
        figure_add(
            b, measure, "ms", "all of it",
            1000 * pgcrier_run(b, text("migrate --table outbox --entity-state c%d=text", round), 0)
                       .seconds);
        struct written written = writers_stop(writers);
        require(written.failures == 0, "%s", written.error);
        figure_add(b, measure, "ms", "the longest write", (double)written.longest_ms);
    }
}

MEASURE(failover)
{
    static const struct {
        const char *name;
        int number;
    } SIGNALS[] = {{"SIGSTOP", SIGSTOP}, {"SIGKILL", SIGKILL}, {"SIGTERM", SIGTERM}};
    for (size_t i = 0; i < (size_t)b->runs * COUNT_OF(SIGNALS); i++) {
        const char *line = text("run %s", stage_outbox(b, "--layout events", 6));
        struct process owner = pgcrier_start(b, line);
        await(run_sql(b, "SELECT owner FROM pgcrier.lease"));
        const char *same = text("SELECT 1 FROM pgcrier.lease WHERE owner IS NULL OR owner = '%s'",
                                run_sql(b, "SELECT owner FROM pgcrier.lease"));
        struct process standby = pgcrier_start(b, line);
        uv_sleep(1000 + 130 * (unsigned)i);
        double began = seconds_now();
        signal_send(owner.pid, SIGNALS[i % COUNT_OF(SIGNALS)].number);
        await(!run_sql(b, same));
        run_sql(b, "INSERT INTO outbox (payload) VALUES ('1')");
        await(is_drained(b));
        figure_add(b, "From a signal to the standby's first event", "ms",
                   SIGNALS[i % COUNT_OF(SIGNALS)].name, 1000 * (seconds_now() - began));
        process_end(&owner, SIGKILL);
        process_end(&standby, SIGTERM);
    }
}
