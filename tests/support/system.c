#include "support/system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <grp.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#define FIRST_PORT 12000
#define PORT_COUNT 18000

static atomic_uint *next_port;

static const struct passwd *stand_in(void)
{
    return geteuid() == 0 ? getpwnam("nobody") : NULL;
}

struct process process_start(enum process_user user, const char *stem, const char *line)
{
    struct process process = {.out = text("%s.out", stem), .log = text("%s.log", stem)};
    wordexp_t words;
    require(wordexp(text("/usr/bin/env %s", line), &words, WRDE_NOCMD) == 0, "cannot split: %s",
            line);
    const struct passwd *other = user == AS_NOT_ROOT ? stand_in() : NULL;
    int files[] = {open("/dev/null", O_RDONLY | O_CLOEXEC),
                   open(process.out, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644),
                   open(process.log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0644)};
    process.pid = fork();
    if (process.pid == 0) {
        for (int i = 0; i < 3; i++)
            dup2(files[i], i);
        closefrom(3);
        if (other &&
            (chdir("/") || setgroups(0, NULL) || setgid(other->pw_gid) || setuid(other->pw_uid)))
            _exit(126);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execv(words.we_wordv[0], words.we_wordv);
        _exit(127);
    }
    for (int i = 0; i < 3; i++)
        close(files[i]);
    wordfree(&words);
    require(process.pid > 0, "cannot start: %s", line);
    return process;
}

bool process_is_running(struct process *process)
{
    int status;
    if (process->pid && waitpid(process->pid, &status, WNOHANG) == process->pid) {
        process->pid = 0;
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return process->pid != 0;
}

/* No other process may get SIGCONT. At exit, LeakSanitizer stops each thread with SIGSTOP, and it
 * waits for ever if a SIGCONT cancels that. */
static void thaw_if_frozen(pid_t pid)
{
    siginfo_t change = {0};
    if (waitid(P_PID, (id_t)pid, &change, WSTOPPED | WNOHANG) == 0 && change.si_pid == pid)
        kill(pid, SIGCONT);
}

int process_wait(struct process *process)
{
    for (uint64_t deadline = timer_now() + PATIENCE_MS; process_is_running(process); uv_sleep(2)) {
        require(timer_now() < deadline, "the process behind %s does not end", process->log);
        thaw_if_frozen(process->pid);
    }
    return process->status;
}

void signal_send(pid_t pid, int signal_number)
{
    require(pid > 0, "signal %d is for a process that has ended", signal_number);
    kill(pid, signal_number);
}

int process_end(struct process *process, int signal_number)
{
    if (process_is_running(process))
        kill(process->pid, signal_number);
    return process_wait(process);
}

const char *process_run(enum process_user user, const char *stem, const char *line)
{
    struct process process = process_start(user, stem, line);
    require(process_wait(&process) == 0, "%s\nended with %d:\n%s%s", line, process.status,
            file_read(process.out), file_read(process.log));
    return file_read(process.out);
}

long process_memory(const struct process *process, const char *name)
{
    const char *found = strstr(file_read(text("/proc/%d/status", process->pid)), name);
    return found ? strtol(found + strlen(name) + 1, NULL, 10) : 0;
}

long process_cpu(const struct process *process)
{
    clockid_t clock;
    struct timespec used;
    require(clock_getcpuclockid(process->pid, &clock) == 0 && clock_gettime(clock, &used) == 0,
            "no such process");
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

const char *file_read(const char *path)
{
    FILE *file = fopen(path, "re");
    require(file, "%s: %s", path, strerror(errno));
    struct buffer content = {0};
    for (size_t size; (size = fread(buffer_room(&content, 4096), 1, 4096, file));)
        content.size += size;
    fclose(file);
    return keep(buffer_take(&content));
}

void file_write(const char *path, const char *content)
{
    FILE *file = fopen(path, "we");
    require(file && fputs(content, file) >= 0 && fclose(file) == 0, "%s: %s", path,
            strerror(errno));
}

const char *folder_make(const char *path)
{
    const struct passwd *other = stand_in();
    require((mkdir(path, 0755) == 0 || errno == EEXIST) &&
                (!other || chown(path, other->pw_uid, other->pw_gid) == 0),
            "%s: %s", path, strerror(errno));
    return path;
}

const char *folder_temporary(void)
{
    char *path = memory_format("%s/pgcrier-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    require(mkdtemp(path), "%s: %s", path, strerror(errno));
    return folder_make(keep(path));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *setting(const char *name)
{
    require(getenv(name), "%s is not set; use tests/run, or source tests/environment", name);
    return getenv(name);
}

void port_share(void)
{
    if (next_port)
        return;
    next_port =
        mmap(NULL, sizeof *next_port, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *next_port = (unsigned)getpid() * 997;
}

static int open_socket(int port, bool listens)
{
    struct sockaddr_in address;
    uv_ip4_addr("127.0.0.1", port, &address);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (listens ? bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 128) == 0
                : connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

int port_listen(int port)
{
    return open_socket(port, true);
}

int port_connect(int port)
{
    return open_socket(port, false);
}

bool port_is_open(int port)
{
    int fd = port_connect(port);
    return fd >= 0 && close(fd) == 0;
}

int port_take(void)
{
    port_share();
    for (int tries = 0; tries < 100; tries++) {
        int port = FIRST_PORT + (int)(atomic_fetch_add(next_port, 1) % PORT_COUNT);
        int fd = port_listen(port);
        if (fd >= 0 && close(fd) == 0)
            return port;
    }
    give_up("no free port");
}

uint64_t healthy_row_ms(void)
{
    const char *chosen = getenv("TEST_HEALTHY_ROW_MS");
    return chosen ? strtoull(chosen, NULL, 10) : 8000;
}
