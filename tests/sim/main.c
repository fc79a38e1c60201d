/* Runs the publisher's core against a model of the database and the broker, in virtual time.
 *
 *     sim [COUNT [FIRST_SEED [LINES]]]
 *
 * On the first seed that breaks a promise it prints the last lines of that run's trace. */
#include "sim/run.h"
#include "sim/world.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A sidecar that is killed leaves its memory behind, so each child runs only so many seeds. */
#define SEEDS_PER_CHILD 250

struct progress {
    uint64_t seed;
    struct tally tally;
};

/* Runs the seeds from the current one on, in a child. Returns whether all of them passed. */
static bool run_child(struct progress *progress, uint64_t end, bool tracing)
{
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        for (; progress->seed < end; progress->seed++)
            run_seed(progress->seed, tracing, &progress->tally);
        _exit(0);
    }
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char **argv)
{
    uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 5000;
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    world_show_lines(argc > 3 ? strtoull(argv[3], NULL, 10) : 60);
    struct progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED || count == 0) {
        fputs("usage: sim [COUNT [FIRST_SEED [LINES]]]\n", stderr);
        return 2;
    }
    progress->seed = first;
    for (uint64_t end = first + count; progress->seed < end;) {
        uint64_t next = progress->seed + SEEDS_PER_CHILD;
        if (run_child(progress, next < end ? next : end, false))
            continue;
        uint64_t seed = progress->seed;
        run_child(progress, seed + 1, true);
        printf("sim: seed %" PRIu64 " failed; for more of its trace, run: %s 1 %" PRIu64 " 5000\n",
               seed, argv[0], seed);
        return 1;
    }
    const struct tally *tally = &progress->tally;
    printf("sim: %" PRIu64 " seeds passed, with %" PRIu64 " events and %" PRIu64
           " sidecars in %" PRIu64 " virtual seconds\n",
           tally->runs, tally->events, tally->sidecars, tally->virtual_seconds);
    return 0;
}
