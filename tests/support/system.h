/* Processes, files, ports and time for tests. Whatever goes wrong here fails the test. */
#pragma once

#include "support/test.h"

#include "runtime/timer.h"

#include <signal.h>
#include <sys/types.h>

/* How long anything that should happen may take. It bounds waiting, and is no measure of speed. */
#define PATIENCE_MS 40000

/* How long a row may take whose own table, key and topic are healthy, whatever else is not. The
 * promise is 2000, which TEST_HEALTHY_ROW_MS can ask for; the default allows for a busy machine. */
#define HEALTHY_ROW_MS healthy_row_ms()
uint64_t healthy_row_ms(void);

/* Waits until `condition` holds. */
#define await(condition) await_within(PATIENCE_MS, condition)
#define await_within(ms, condition)                                                                \
    for (uint64_t deadline = timer_now() + (ms); !(condition); uv_sleep(20))                       \
    require(timer_now() < deadline, "%s:%d: waited in vain for %s", __FILE__, __LINE__, #condition)

struct process {
    pid_t pid;       /* 0 once it has been waited for */
    int status;      /* its exit status, or 128 and the signal */
    const char *out; /* the files that its output goes to */
    const char *log;
};

enum process_user { AS_ME, AS_NOT_ROOT };

/* Starts a line of words, quoted as in a shell and perhaps led by NAME=value. The process does not
 * outlive this thread. Its output goes to `stem`.out and `stem`.log. */
struct process process_start(enum process_user user, const char *stem, const char *line);
bool process_is_running(struct process *process);
/* A frozen process is thawed. */
int process_wait(struct process *process);
/* Like kill(), but refuses the id 0 of an ended process, which would mean the whole group. */
void signal_send(pid_t pid, int signal_number);
/* Sends a signal, and waits. */
int process_end(struct process *process, int signal_number);
/* Runs a line to its end, which must be a success. Returns its output. */
const char *process_run(enum process_user user, const char *stem, const char *line);
/* A figure from /proc/PID/status, such as VmHWM, in kB. */
long process_memory(const struct process *process, const char *name);
/* CPU time used so far, in ms. */
long process_cpu(const struct process *process);

const char *file_read(const char *path);
void file_write(const char *path, const char *content);
/* Makes a folder that servers which refuse to run as root can use too. */
const char *folder_make(const char *path);
/* A new one under $TMPDIR. */
const char *folder_temporary(void);
void folder_remove(const char *path);

/* A variable that tests/environment sets. */
const char *setting(const char *name);
/* A free port on loopback, below the ephemeral range, so it stays free while its server is down. */
int port_take(void);
/* Call before forking, so that parent and children never take the same one. */
void port_share(void);
/* A socket on loopback; -1 if that fails. */
int port_listen(int port);
int port_connect(int port);
bool port_is_open(int port);
