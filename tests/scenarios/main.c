/* Plays the scenarios whose name or file holds one of the arguments. Most of them wait a lot, so a
 * few run at once, each in a process of its own, and more while the machine has time to spare. */
#include "scenarios/world.h"
#include "support/rabbit.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_SCENARIO_S 300
#define USUAL_PLAYERS 4
#define LOAD_PERIOD_MS 250

struct stage {
    const char *folder;
    struct broker broker;
    struct rabbit rabbit; /* Only if a scenario has rabbitmq in its name. */
    struct postgres original;
    struct {
        pid_t pid;
        const struct test *test;
        uint64_t began;
    } players[MAX_DETOURS];
    size_t passed, failed;
};

static int close_world(void **state)
{
    world_close(*state);
    return 0;
}

static _Noreturn void play(const struct stage *stage, const struct test *test, int detour)
{
    static struct world world;
    const char *folder = text("%s/%d", stage->folder, getpid());
    int output = open(text("%s.txt", folder), O_WRONLY | O_CREAT | O_APPEND, 0644);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(LONGEST_SCENARIO_S);
    world = (struct world){.broker = &stage->broker, .rabbit = &stage->rabbit, .detour = detour};
    world_open(&world, folder, test->name, &stage->original);
    const struct CMUnitTest tests[] = {{test->name, test->run, NULL, close_world, &world}};
    int failures = cmocka_run_group_tests_name(test->name, tests, NULL, NULL);
    fflush(NULL);
    _exit(failures != 0);
}

static void print_logs(const char *folder)
{
    glob_t logs;
    fputs(file_read(text("%s.txt", folder)), stdout);
    if (glob(text("%s/pg*.log", folder), 0, NULL, &logs) == 0) {
        for (size_t i = logs.gl_pathc > 8 ? logs.gl_pathc - 8 : 0; i < logs.gl_pathc; i++) {
            const char *log = file_read(logs.gl_pathv[i]);
            printf("--- %s\n%s", logs.gl_pathv[i],
                   log + (strlen(log) > 2500 ? strlen(log) - 2500 : 0));
        }
    }
    globfree(&logs);
}

/* Returns whether that place is free. */
static bool collect(struct stage *stage, int place)
{
    int status;
    pid_t pid = stage->players[place].pid;
    if (!pid || waitpid(pid, &status, WNOHANG) != pid)
        return !pid;
    const char *folder = text("%s/%d", stage->folder, pid);
    printf("%s %s (%.1fs)\n", status ? "[  FAILED  ]" : "[       OK ]",
           stage->players[place].test->name,
           (double)(timer_now() - stage->players[place].began) / 1000);
    if (status)
        print_logs(folder);
    else
        folder_remove(folder);
    fflush(stdout);
    *(status ? &stage->failed : &stage->passed) += 1;
    stage->players[place].pid = 0;
    return true;
}

/* Whether half a core has been idle, or at a low priority, since the last look. It looks once in
 * each period, and says no between. */
static bool has_spare_time(void)
{
    static uint64_t looked_at;
    static long spare_before;
    uint64_t elapsed = timer_now() - looked_at;
    if (elapsed < LOAD_PERIOD_MS)
        return false;
    enum { USER, NICE, SYSTEM, IDLE, FIELDS };
    long ticks[FIELDS];
    char line[256];
    FILE *file = fopen("/proc/stat", "re");
    require(file && fgets(line, sizeof line, file), "cannot read /proc/stat");
    fclose(file);
    char *at = line + strlen("cpu");
    for (int i = 0; i < FIELDS; i++)
        ticks[i] = strtol(at, &at, 10);
    long spare = (ticks[NICE] + ticks[IDLE]) * 1000 / sysconf(_SC_CLK_TCK);
    bool is_enough = (uint64_t)(spare - spare_before) >= elapsed / 2;
    looked_at += elapsed;
    spare_before = spare;
    return is_enough;
}

int main(int argc, char **argv)
{
    static struct stage stage;
    size_t count;
    struct test **tests = test_select(argc - 1, argv + 1, &count);
    signal(SIGPIPE, SIG_IGN);
    stage.folder = folder_temporary();
    stage.broker = broker_launch(text("%s/kafka", stage.folder), 1, BROKER_SECURE);
    for (size_t i = 0; i < count && !stage.rabbit.folder; i++)
        if (strstr(tests[i]->name, "rabbitmq"))
            stage.rabbit = rabbit_launch(text("%s/rabbitmq", stage.folder));
    stage.original = postgres_make(text("%s/original", stage.folder), NULL);
    /* The machine never crashes, only the server. */
    postgres_configure(&stage.original, "fsync = off\nmax_connections = 200");
    broker_await(&stage.broker);

    for (size_t next = 0; stage.passed + stage.failed < count; uv_sleep(20)) {
        bool takes_another = has_spare_time();
        for (int place = 0; place < MAX_DETOURS; place++) {
            if (!collect(&stage, place) || next == count)
                continue;
            if (next - stage.passed - stage.failed >= USUAL_PLAYERS && !takes_another)
                continue;
            takes_another = false;
            stage.players[place].test = tests[next];
            stage.players[place].began = timer_now();
            stage.players[place].pid = fork();
            if (stage.players[place].pid == 0)
                play(&stage, tests[next], place);
            next++;
        }
    }
    broker_kill(&stage.broker);
    rabbit_kill(&stage.rabbit);
    if (stage.failed)
        printf("What they left is in %s\n", stage.folder);
    else
        folder_remove(stage.folder);
    printf("scenarios: %zu passed, %zu failed\n", stage.passed, stage.failed);
    free(tests);
    return stage.failed != 0;
}
