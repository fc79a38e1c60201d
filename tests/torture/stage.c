/* What the runs with and without Kafka have in common. */
#include "torture/torture.h"

#include <signal.h>

#define MEMORY_LIMIT_KB (128 * 1024L)

void database_set_up(struct torture *t)
{
    t->postgres = postgres_make(text("%s/pg", t->folder), NULL);
    /* A crash waits for clients that are stalled in the middle of logging in. */
    postgres_configure(
        &t->postgres,
        "authentication_timeout = 5s\nfsync = off\nshared_buffers = 512MB\nmax_wal_size = 128MB");
    postgres_start(&t->postgres);
    t->db = db_connect(t->postgres.url);
    for (int i = 0; i < SIDECARS; i++)
        t->sidecars[i].database = proxy_start(port_take(), t->postgres.port);
}

void database_migrate(struct torture *t)
{
    process_run(
        AS_ME, text("%s/migrate", t->folder),
        text("%s migrate %s --database-url %s", t->program, t->sidecars[0].flags, t->postgres.url));
}

void sidecar_start(struct torture *t, int index)
{
    struct sidecar *sidecar = &t->sidecars[index];
    sidecar->process =
        process_start(AS_ME, text("%s/pgcrier%04u", t->folder, t->started++),
                      text("%s run %s --database-url postgresql://postgres@127.0.0.1:%d/postgres",
                           t->program, sidecar->flags, proxy_port(sidecar->database)));
}

void sidecar_end(struct torture *t, int index, int signal_number)
{
    struct process *process = &t->sidecars[index].process;
    require(process_is_running(process), "%s has ended with %d", process->log, process->status);
    process_end(process, signal_number);
    assert_lacks(file_read(process->log), "Sanitizer");
}

void worker_start(struct torture *t)
{
    t->worker =
        process_start(AS_ME, text("%s/worker", t->folder),
                      text(BINARY_DIR "/tests/inbox_worker %s inbox 3000", t->postgres.url));
}

bool verdict_is_sound(const struct torture *t, const char *title, struct verdict verdict)
{
    printf("%s: %u faults, %zu events: %zu lost, %zu waiting, %zu invented, %zu out of order, %zu "
           "duplicates\n",
           title, t->fault_count, verdict.written, verdict.lost, verdict.waiting, verdict.invented,
           verdict.disordered, verdict.duplicates);
    return !verdict.lost && !verdict.waiting && !verdict.invented && !verdict.disordered;
}

bool memory_is_bounded(const struct torture *t)
{
    long peak = process_memory(&t->sidecars[0].process, "VmHWM");
    printf("the first sidecar's peak was %ld kB\n", peak);
    return SANITIZED || peak < MEMORY_LIMIT_KB;
}
