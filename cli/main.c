#include "cli/command.h"

#include <malloc.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    /* A reader that hangs up is an error to handle, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
#ifdef M_ARENA_MAX
    /* Batches are large and short-lived: keep their memory for the next one, and in few arenas. */
    mallopt(M_ARENA_MAX, 2);
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
#endif
    bool abandoned = false;
    enum status status = command_main(argc, argv, environ, &abandoned);
    if (abandoned)
        _exit((int)status);
    /* A long text is written past the buffer, and its failure shows only in the error flag. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == STATUS_FINE) {
        fputs("pgcrier: cannot write to standard output\n", stderr);
        status = STATUS_FAILED;
    }
    return (int)status;
}
