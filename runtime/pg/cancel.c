#include "runtime/pg/cancel.h"

#include "runtime/memory.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#define TIMEOUT_MS 300

struct errand {
    PGcancel *cancel;
    int finished; /* a socket, closed when it is */
};

/* libpq has no timeout for this before version 17, so the thread may have to be left behind. */
static void *send_cancel(void *data)
{
    struct errand *errand = data;
    char reason[256];
    PQcancel(errand->cancel, reason, sizeof reason);
    PQfreeCancel(errand->cancel);
    close(errand->finished);
    free(errand);
    return NULL;
}

bool pg_cancel(PGconn *connection)
{
    int ends[2];
    PGcancel *cancel = PQgetCancel(connection);
    if (!cancel || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        PQfreeCancel(cancel);
        return false;
    }
    struct errand *errand = memory_copy(&(struct errand){cancel, ends[1]}, sizeof *errand);
    pthread_t thread;
    if (pthread_create(&thread, NULL, send_cancel, errand) != 0)
        abort();
    pthread_detach(thread);
    bool finished = poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, TIMEOUT_MS) == 1;
    close(ends[0]);
    return finished;
}
