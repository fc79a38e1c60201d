#include "cli/run/hangup.h"

#include "runtime/invariant.h"
#include "runtime/memory.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct hangup {
    uv_poll_t poll; /* It comes first, so that its callbacks find the rest. */
    int descriptor;
    callback_fn *heard;
    void *data;
};

static sigset_t only_sighup(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    return signals;
}

void hangup_block(void)
{
    sigset_t signals = only_sighup();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    struct hangup *hangup = (struct hangup *)poll;
    struct signalfd_siginfo signal;
    (void)status;
    (void)events;
    if (read(hangup->descriptor, &signal, sizeof signal) > 0)
        hangup->heard(hangup->data);
}

struct hangup *hangup_listen(uv_loop_t *loop, callback_fn *heard, void *data)
{
    sigset_t signals = only_sighup();
    struct hangup *hangup = memory_zeroed(1, sizeof *hangup);
    *hangup = (struct hangup){.descriptor = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
                              .heard = heard,
                              .data = data};
    int failure = uv_poll_init(loop, &hangup->poll, hangup->descriptor);
    INVARIANT(!failure);
    uv_poll_start(&hangup->poll, UV_READABLE, on_readable);
    return hangup;
}

static void on_closed(uv_handle_t *poll)
{
    close(((struct hangup *)poll)->descriptor);
    free(poll);
}

void hangup_free(struct hangup *hangup)
{
    uv_close((uv_handle_t *)&hangup->poll, on_closed);
}
