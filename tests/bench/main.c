#include "bench/peers.h"

#include <signal.h>
#include <stdlib.h>

static long size_from(const char *variable, long otherwise)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    static struct bench b;
    size_t count;
    struct test **measures = test_select(argc - 1, argv + 1, &count);
    signal(SIGPIPE, SIG_IGN);
    b = (struct bench){.folder = folder_temporary(),
                       .program = BINARY_DIR "/pgcrier",
                       .runs = (int)size_from("BENCH_RUNS", 3),
                       .rows = size_from("BENCH_ROWS", 1000000)};
    b.broker = broker_launch(text("%s/kafka", b.folder), 1, BROKER_PLAIN);
    b.postgres = postgres_make(text("%s/pg", b.folder), NULL);
    postgres_configure(
        &b.postgres,
        "shared_buffers = 1GB\nmin_wal_size = 4GB\nmax_wal_size = 8GB\ncheckpoint_timeout = 1h\n"
        "wal_level = logical\nwal_sender_timeout = 0\n"
        "shared_preload_libraries = pg_stat_statements\npg_stat_statements.track = none");
    postgres_start(&b.postgres);
    b.db = db_connect(b.postgres.url);
    broker_await(&b.broker);

    /* Whoever first touches a page of the server's memory pays for it. */
    db_run(b.db, "CREATE UNLOGGED TABLE filler (n int) WITH (fillfactor = 10); INSERT INTO filler "
                 "SELECT generate_series(1, 3000000); DROP TABLE filler");

    /* A server that has been running reuses its WAL files, instead of making each anew. */
    db_run(b.db, "SELECT pg_logical_emit_message(false, '', repeat('x', 16000000)) FROM "
                 "generate_series(1, 256)");
    db_run(b.db, "CHECKPOINT");
    /* The broker's compiler has to warm up too. */
    const char *flags = stage_outbox(&b, "--layout events", 6);
    stage_backlog(&b, (struct backlog){INTO_EVENTS, 200000, 250, 1000});
    pgcrier_run(&b, text("run --drain --batch-size 20 %s", flags), 0);
    check_delivered(&b, b.topic, 200000);

    for (size_t i = 0; i < count; i++) {
        measures[i]->run(&(void *){&b});
        if (i + 1 == count || strcmp(measures[i]->file, measures[i + 1]->file) != 0)
            peers_stop(&b);
        figures_write(&b, BINARY_DIR "/bench");
    }
    fputs(file_read(BINARY_DIR "/bench.md"), stdout);
    PQfinish(b.db);
    postgres_crash(&b.postgres);
    broker_kill(&b.broker);
    folder_remove(b.folder);
    free(measures);
    return 0;
}
