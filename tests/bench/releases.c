/* This build beside an earlier one, in turn, to show whether a change has cost any speed. */
#include "bench/bench.h"

#include <signal.h>
#include <stdio.h>

static void publish(struct bench *b, const char *name)
{
    static const struct {
        const char *measure, *flags;
        int bytes, divisor;
    } BACKLOGS[] = {{"250 B events", "", 250, 2},
                    {"250 B events, exactly-once", "--delivery exactly-once", 250, 2},
                    {"4 kB events", "", 4000, 16}};
    for (size_t i = 0; i < COUNT_OF(BACKLOGS); i++) {
        long rows = b->rows / BACKLOGS[i].divisor;
        const char *flags = stage_outbox(b, text("--layout events %s", BACKLOGS[i].flags), 6);
        stage_backlog(b, (struct backlog){INTO_EVENTS, rows, BACKLOGS[i].bytes, 10000});
        add_rate(b, BACKLOGS[i].measure, name, rows, text("run --drain %s", flags));
        check_delivered(b, b->topic, rows);
    }
    for (int rate = 1000; rate <= 5000; rate += 4000) {
        struct process sidecar =
            pgcrier_start(b, text("run %s", stage_outbox(b, "--layout events", 6)));
        await(run_sql(b, "SELECT wake FROM pgcrier.lease"));
        measure_delay(b, text("at %d events/s", rate), name, INTO_EVENTS, rate);
        process_end(&sidecar, SIGTERM);
    }
}

static void consume(struct bench *b, const char *name)
{
    long rows = b->rows / 4;
    const char *flags = stage_outbox(b, "--entity-capture orders", 6);
    const char *config = stage_consumers(b, rows);
    add_rate(b, "Snapshot", name, rows, "snapshot");
    add_rate(b, "Captured rows", name, rows, text("run --drain %s", flags));
    add_rate(b, "Inbox", name, rows, text("run --drain -c %s --table many.inbox", config));
    add_rate(b, "Mirror", name, rows, text("run --drain -c %s --table many.mirror", config));
    add_rate(b, "Verifying the mirror", name, rows,
             text("verify -c %s --table many.mirror --source orders", config));
}

MEASURE(releases)
{
    const char *own = b->program;
    const char *earlier = getenv("BENCH_EARLIER");
    if (!earlier)
        puts("The measure `releases` is left out, since BENCH_EARLIER is not set.");
    for (int i = 0; earlier && i < 2 * b->runs; i++) {
        b->program = i % 2 ? own : earlier;
        publish(b, i % 2 ? "this build" : "earlier");
        consume(b, i % 2 ? "this build" : "earlier");
    }
    b->program = own;
}
