/* The run without Kafka. Three outboxes publish to a webhook, to NATS and to RabbitMQ, whose
 * servers take the places of the three brokers. */
#include "torture/torture.h"

#include "support/writers.h"

#define FAULT_EVERY_MS 150
#define BURST 10
#define CATCH_UP_MS 120000

static const char *settings_of(struct torture *t, struct sidecar *sidecar)
{
    const char *yaml = "lease: 2s\nquery_timeout: 3s\nlayout: events\nmax_attempts: 1\noutboxes:\n";
    for (int i = 0; i < MAX_NODES; i++) {
        const struct far_end *end = t->ends[i];
        sidecar->brokers[i] = proxy_start(port_take(), end->port);
        yaml = text("%s- {%s%s.timeout: 2s, table: %s, progress: %s}\n", yaml,
                    replace_all(far_end_settings(end, proxy_port(sidecar->brokers[i])), "\n", ", "),
                    end->type->sink, end->type->sink, i == 1 ? "column" : "receipts");
    }
    return yaml;
}

static void set_up(struct torture *t)
{
    t->ends[0] = far_webhook(t->folder);
    t->ends[1] = far_nats(t->folder);
    t->ends[2] = far_rabbitmq(NULL, t->folder);
    database_set_up(t);
    for (int i = 0; i < SIDECARS; i++) {
        const char *file = text("%s/pgcrier%d.yaml", t->folder, i);
        file_write(file, settings_of(t, &t->sidecars[i]));
        t->sidecars[i].flags = text("-c %s", file);
    }
    database_migrate(t);
    for (int i = 0; i < MAX_NODES; i++) {
        const char *name = t->ends[i]->type->sink;
        far_end_add_topic(t->ends[i], name, 0);
        checker_watch(t->db, name, name, false);
    }
    for (int i = 0; i < SIDECARS; i++)
        sidecar_start(t, i);
}

/* Mends everything, and waits for the rows that have been written so far. Returns how many ms that
 * took. The writers are held if it takes long, or on a slow machine it might never end. */
static uint64_t calm_down(struct torture *t, struct writers **writers)
{
    while (!faults_heal(t, timer_now()))
        uv_sleep(20);
    uint64_t began = timer_now();
    for (int i = 0; i < MAX_NODES; i++) {
        const char *table = t->ends[i]->type->sink;
        const char *older = text("SELECT 1 FROM %s WHERE NOT %s AND id <= %s LIMIT 1", table,
                                 checker_sent(t->db, table),
                                 db_run(t->db, text("SELECT coalesce(max(id), 0) FROM %s", table)));
        for (; db_run(t->db, older); uv_sleep(100)) {
            watch_progress(t, true);
            for (int w = 0; writers && w < MAX_NODES; w++)
                writers_hold(writers[w], timer_now() > began + 1000);
            require(!db_run(t->db, "SELECT 1 FROM pgcrier.failure WHERE attempts > 0"),
                    "an outage has cost an attempt; see %s", t->folder);
            require(timer_now() < began + CATCH_UP_MS, "sink %s does not recover; see %s", table,
                    t->folder);
        }
    }
    for (int w = 0; writers && w < MAX_NODES; w++)
        writers_hold(writers[w], false);
    fprintf(stderr, "caught up after %lu ms\n", (unsigned long)(timer_now() - began));
    return timer_now() - began;
}

/* A commit has about ten rows. */
static long rows_written(struct writers **writers)
{
    uint64_t commits = 0;
    for (int i = 0; i < MAX_NODES; i++)
        commits += writers_commits(writers[i]);
    return 9 * (long)commits;
}

static void run_faults(struct torture *t, unsigned faults, long events)
{
    struct writers *writers[MAX_NODES];
    for (int i = 0; i < MAX_NODES; i++)
        writers[i] = writers_start((struct writing){
            t->postgres.url, 2, replace_all(WRITE_EVENTS("@"), "@", t->ends[i]->type->sink),
            .keys = 50, .most_rows = 20, .pause_ms = 30, .erratic = true,
            .seed = draw(&t->seed, 1 << 30)});
    uint64_t slowest = 0;
    while (t->fault_count < faults || rows_written(writers) < events) {
        uv_sleep(500);
        uint64_t took = calm_down(t, writers);
        slowest = took > slowest ? took : slowest;
        /* A long queue would make each start of RabbitMQ slower. */
        far_end_collect(t->ends[2]);
        unsigned last = t->fault_count + BURST;
        for (uint64_t next = 0; t->fault_count < last; uv_sleep(20)) {
            faults_heal(t, timer_now());
            if (timer_now() < next)
                continue;
            faults_strike(t);
            next = timer_now() + draw(&t->seed, 2 * (uint64_t)FAULT_EVERY_MS);
        }
    }
    faults_heal(t, TIMER_NEVER);
    for (int i = 0; i < MAX_NODES; i++) {
        struct written written = writers_stop(writers[i]);
        require(written.failures == 0, "a write has failed: %s", written.error);
    }
    uint64_t took = calm_down(t, NULL);
    printf("the slowest recovery took %lu ms\n", (unsigned long)(took > slowest ? took : slowest));
}

static void show_arrivals(struct events *seen, void *data)
{
    const struct torture *t = data;
    for (int i = 0; i < MAX_NODES; i++) {
        far_end_show(seen, t->ends[i]);
        printf("%zu arrivals through sink %s\n", t->ends[i]->arrival_count, t->ends[i]->type->sink);
        require(t->ends[i]->arrival_count, "nothing has arrived");
    }
}

bool sinks_torture(struct torture *t, unsigned faults, long events)
{
    set_up(t);
    run_faults(t, faults, events);
    return verdict_is_sound(t, "sinks", checker_run_with(t->db, show_arrivals, t)) &&
           memory_is_bounded(t);
}
