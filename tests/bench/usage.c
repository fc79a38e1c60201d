/* What a run takes of the clock and of the database. */
#include "bench/bench.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* The CPU seconds of a process and of the children that it has reaped, or 0 if it has gone. */
static double cpu_of(long pid)
{
    char line[1024] = "";
    FILE *file = fopen(text("/proc/%ld/stat", pid), "re");
    char *at = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    if (file)
        fclose(file);
    /* They are fields 14 to 17, and the name was the second. */
    for (int field = 2; at && field < 14; field++)
        at = strchr(at + 1, ' ');
    long ticks = 0;
    for (int i = 0; at && i < 4; i++)
        ticks += strtol(at, &at, 10);
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

/* A backend that ended during the count would be missed, so it counts until two agree on who is
 * there. */
static double server_cpu(const struct bench *b)
{
    long postmaster = b->postgres.process.pid;
    const char *path = text("/proc/%ld/task/%ld/children", postmaster, postmaster);
    for (;;) {
        const char *children = file_read(path);
        double seconds = cpu_of(postmaster);
        char *end;
        for (long pid = strtol(children, &end, 10); pid; pid = strtol(end, &end, 10))
            seconds += cpu_of(pid);
        if (strcmp(children, file_read(path)) == 0)
            return seconds;
    }
}

static double reaped_cpu(void)
{
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

static double wal_position(struct bench *b)
{
    return strtod(db_run(b->db, "SELECT pg_current_wal_insert_lsn() - '0/0'"), NULL);
}

struct usage usage_begin(struct bench *b)
{
    struct usage usage = {
        .wal_bytes = wal_position(b), .server_cpu = server_cpu(b), .own_cpu = reaped_cpu()};
    usage.seconds = seconds_now();
    return usage;
}

void usage_end(struct bench *b, struct usage *usage)
{
    usage->seconds = seconds_now() - usage->seconds;
    usage->own_cpu = reaped_cpu() - usage->own_cpu;
    usage->server_cpu = server_cpu(b) - usage->server_cpu;
    usage->wal_bytes = wal_position(b) - usage->wal_bytes;
}
