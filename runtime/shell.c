#include "runtime/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A child of the command may keep the pipe open, so its end does not tell when the command's is. */
#define EXIT_CHECK_MS 5
#define CHUNK 4096

uint64_t shell_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* In a process group of its own, and without this thread's blocked and ignored signals. Returns an
 * errno. */
static int spawn(const char *command, int output, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
    char *const words[] = {(char[]){"sh"}, (char[]){"-c"}, (char *)command, NULL};
    int failure = posix_spawn(pid, "/bin/sh", &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

/* Takes what has been written, until that is more than `most`. False once the pipe has ended. */
static bool drain(int pipe, size_t most, struct buffer *output)
{
    ssize_t got = 1;
    while (got > 0 && output->size <= most) {
        got = read(pipe, buffer_room(output, CHUNK), CHUNK);
        output->size += got > 0 ? (size_t)got : 0;
    }
    return got != 0;
}

static bool judge(int status, struct error *error)
{
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_CONNECTION, "it was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 ||
           error_set(error, ERROR_CONNECTION, "it exited with status %d%s", WEXITSTATUS(status),
                     WEXITSTATUS(status) == 127 ? ", as the shell does for a missing program" : "");
}

static bool follow(pid_t pid, int pipe, uint64_t timeout_ms, size_t most, struct buffer *output,
                   struct error *error)
{
    uint64_t deadline = shell_now() + timeout_ms;
    int status = 0;
    pid_t ended = 0;
    for (bool open = true; !ended && output->size <= most && shell_now() < deadline;) {
        poll(&(struct pollfd){open ? pipe : -1, POLLIN}, 1, EXIT_CHECK_MS);
        ended = waitpid(pid, &status, WNOHANG);
        open = drain(pipe, most, output);
    }
    if (!ended) {
        kill(-pid, SIGKILL);
        while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
            continue;
    }
    if (output->size > most)
        return error_set(error, ERROR_CONNECTION, "it printed more than %zu KiB", most / 1024);
    if (!ended)
        return error_set(error, ERROR_CONNECTION, "it did not end within %" PRIu64 " ms",
                         timeout_ms);
    return ended == pid ? judge(status, error)
                        : error_set(error, ERROR_CONNECTION,
                                    "its exit status is lost, since SIGCHLD is ignored");
}

bool shell_read(const char *command, uint64_t timeout_ms, size_t most, struct buffer *output,
                struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, ERROR_CONNECTION, "it cannot be started: %s", strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    pid_t pid;
    int failure = spawn(command, ends[1], &pid);
    close(ends[1]);
    bool fine =
        failure ? error_set(error, ERROR_CONNECTION, "it cannot be started: %s", strerror(failure))
                : follow(pid, ends[0], timeout_ms, most, output, error);
    close(ends[0]);
    return fine;
}
